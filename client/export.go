package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// An Export asks for a run's orders as files for MetaTrader's Strategy Tester, one for each series.
type Export struct {
	// Out is the folder for them.
	Out string
	// Timezone is the clock of the terminal. By default it is the one that each series' bars were read with.
	Timezone string
}

// Exported is one of those files.
type Exported struct {
	Path   string
	Orders int
	// Timezone is the clock of its times. It is empty if they stand as the bars' file had them.
	Timezone string
}

// ExportOrders writes the orders of the finished run in a folder.
func ExportOrders(ctx context.Context, folder string, export Export) ([]Exported, error) {
	data, err := report.ReadData(ctx, folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not the folder of a finished run; for one of several seeds, name its own", folder)
	}
	if err != nil {
		return nil, err
	}
	var listings []market.Listing
	for _, instrument := range data.Summary.Series {
		listings = append(listings, instrument.Listing)
	}
	run := bus.Run{Name: data.Name}
	// The folder of a seed lies in the one that has the store.
	for _, holder := range []string{folder, filepath.Join(folder, "..")} {
		kept := filepath.Join(holder, StateFolder, storeName)
		if exists(filepath.Join(kept, run.Account(bus.Ledger).Folder("rows"))) {
			return export.write(ctx, report.Source{Store: store.Directory(kept)}.Entries(ctx, run), listings)
		}
	}
	return nil, fmt.Errorf("%s does not hold the run's ledger: if a running system made it, give its name, %s",
		folder, data.Name)
}

// ExportOrders writes the orders of one of the system's runs, as far as it has come.
func (c *Client) ExportOrders(ctx context.Context, name string, export Export) ([]Exported, error) {
	run, err := c.bus.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	ledger, err := c.bus.Status(ctx, run.Account(bus.Ledger).Key())
	if err != nil {
		return nil, err
	}
	source := report.Source{Store: c.store}
	if !ledger.Done {
		source.Bus = c.bus
	}
	return export.write(ctx, source.Entries(ctx, run), run.Listings())
}

func (e Export) write(
	ctx context.Context, ledger iter.Seq[bus.Batch[trading.Entry]], listings []market.Listing,
) ([]Exported, error) {
	files := make([]Exported, len(listings))
	scripts := map[string]*metatrader.Script{}
	for i, listing := range listings {
		name, err := e.zoneOf(listing)
		if err != nil {
			return nil, err
		}
		zone, err := trading.ParseZone(cmp.Or(name, "UTC"))
		if err != nil {
			return nil, err
		}
		files[i] = Exported{Path: filepath.Join(e.Out, listing.Key()+".orders.csv"), Timezone: name}
		scripts[listing.String()] = metatrader.NewScript(zone)
	}
	for batch := range ledger {
		if batch.Err != nil {
			return nil, batch.Err
		}
		for i := range batch.Rows {
			entry := &batch.Rows[i]
			if script := scripts[entry.Symbol+":"+entry.Timeframe]; script != nil {
				script.Add(entry)
			}
		}
	}
	for i, listing := range listings {
		text, orders := scripts[listing.String()].Text()
		files[i].Orders = orders
		if err := store.Directory(e.Out).Put(ctx, filepath.Base(files[i].Path), text); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// zoneOf names the clock for a series' file. Bars in UTC say nothing of the terminal's, so that must then be given.
func (e Export) zoneOf(listing market.Listing) (string, error) {
	switch {
	case listing.Zone == "" && e.Timezone != "":
		return "", fmt.Errorf("the bars of %s were read with no time zone, so their times cannot be moved to another "+
			"clock: leave out --timezone, or run again with it", listing.Series)
	case e.Timezone != "":
		return e.Timezone, nil
	case listing.Zone == "UTC" || listing.Zone == market.Labelled:
		return "", fmt.Errorf("the bars of %s are not on a broker's clock: give the terminal's as --timezone, "+
			"which at most brokers is mt5", listing.Series)
	}
	return listing.Zone, nil
}
