package client

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// RecentBars are the latest that have passed a run's calibrator.
type RecentBars struct {
	RowRange
	Bars []BandedBar `json:"bars"`
}

// A BandedBar is a closed bar, with the forecast that was made at its close.
type BandedBar struct {
	Time  settings.Time `json:"time"`
	Open  float64       `json:"open"`
	High  float64       `json:"high"`
	Low   float64       `json:"low"`
	Close float64       `json:"close"`
	// Bands are prices at the shortest horizon: the lower ends of the 95% and 68% bands, and their upper ends.
	Bands []float64 `json:"bands,omitempty"`
}

func bandedBar(row *market.Calibrated) BandedBar {
	bar := BandedBar{Time: settings.Time(row.Time), Open: row.Open, High: row.High, Low: row.Low, Close: row.Close}
	if !row.Usable() || row.Horizons[0].Variance == 0 {
		return bar
	}
	for _, price := range report.BandPrices(row.Close, &row.Horizons[0]) {
		bar.Bands = append(bar.Bands, min(price, math.MaxFloat64)) // JSON has no infinity.
	}
	return bar
}

// findWithAccount refuses a run that has no bars, forecasts or ledger to show.
func (c *Client) findWithAccount(ctx context.Context, name string) (bus.Run, error) {
	run, err := c.bus.Find(ctx, name)
	if err != nil {
		return run, err
	}
	if !hasAccount(run) {
		return run, fmt.Errorf("run %s has no account: it is a training or a sweep, or has not started", name)
	}
	return run, nil
}

// RecentBars gives those of one of a run's series, such as EURUSD:H1. An empty name stands for its first.
func (c *Client) RecentBars(ctx context.Context, runName, series string, q RowQuery) (RecentBars, error) {
	run, err := c.findWithAccount(ctx, runName)
	if err != nil {
		return RecentBars{}, err
	}
	at := slices.IndexFunc(run.Series, func(h archive.History) bool { return series == "" || h.String() == series })
	if at < 0 {
		return RecentBars{}, fmt.Errorf("run %s has no series %q", runName, series)
	}
	bars := []BandedBar{}
	see := func(row *market.Calibrated) { bars = append(bars, bandedBar(row)) }
	rows, err := c.readCalibrated(ctx, run, run.Series[at].Series, q, see)
	return RecentBars{rows, bars}, err
}

// readCalibrated shows the latest rows of a series to see, which must not keep them.
func (c *Client) readCalibrated(
	ctx context.Context, run bus.Run, series market.Series, q RowQuery, see func(*market.Calibrated),
) (RowRange, error) {
	reader := rowReader[market.Calibrated]{
		Client: c,
		topic:  run.Topic(bus.Calibrated, series),
		schema: wire.Calibrated(forecast.Describe(run.Settings.Model, 0)),
		see:    see,
	}
	err := reader.read(ctx, q)
	return reader.RowRange, err
}

// RecentEntries are the latest of a run's ledger.
type RecentEntries struct {
	RowRange
	Entries []LedgerEntry `json:"entries"`
}

// A LedgerEntry is a trading.Entry in plain numbers. Fields that do not apply to its kind are left out.
type LedgerEntry struct {
	Time      settings.Time     `json:"time"`
	Kind      trading.EntryKind `json:"kind"`
	Series    string            `json:"series,omitempty"`
	Reason    string            `json:"reason,omitempty"`
	Side      string            `json:"side,omitempty"`
	Lots      float64           `json:"lots,omitempty"`
	Price     float64           `json:"price,omitempty"`
	OpenTime  settings.Time     `json:"open_time,omitempty"`
	OpenPrice float64           `json:"open_price,omitempty"`
	Profit    trading.Money     `json:"profit,omitempty"`
	Balance   trading.Money     `json:"balance,omitempty"`
	Equity    trading.Money     `json:"equity,omitempty"`
}

func ledgerEntry(e *trading.Entry) LedgerEntry {
	entry := LedgerEntry{
		Time:      settings.Time(e.Time),
		Kind:      e.Kind,
		Reason:    e.Reason,
		Lots:      e.Scale.LotsFloat(e.Lots),
		Price:     e.Scale.PriceFloat(e.Price),
		OpenTime:  settings.Time(e.OpenTime),
		OpenPrice: e.Scale.PriceFloat(e.OpenPrice),
		Profit:    e.Profit,
		Balance:   e.Balance,
		Equity:    e.Equity,
	}
	if e.Symbol != "" {
		entry.Series = e.Symbol + ":" + e.Timeframe
	}
	if e.Side != 0 {
		entry.Side = e.Side.String()
	}
	return entry
}

// RecentEntries gives those of a run's ledger.
func (c *Client) RecentEntries(ctx context.Context, runName string, q RowQuery) (RecentEntries, error) {
	run, err := c.findWithAccount(ctx, runName)
	if err != nil {
		return RecentEntries{}, err
	}
	entries := []LedgerEntry{}
	reader := rowReader[trading.Entry]{
		Client: c,
		topic:  run.Account(bus.Ledger),
		schema: trading.LedgerSchema,
		see:    func(e *trading.Entry) { entries = append(entries, ledgerEntry(e)) },
	}
	err = reader.read(ctx, q)
	return RecentEntries{reader.RowRange, entries}, err
}
