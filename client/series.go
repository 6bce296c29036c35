package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// historiesAtOnce is how many manifests are read at a time.
const historiesAtOnce = 16

func (c *Client) ingest() ingest.Client {
	return ingest.Client{Bus: c.bus, Stored: feed.Stored{Store: c.store}}
}

func (c *Client) upload(ctx context.Context, set *barfile.Set, replace bool) ([]ingest.Uploaded, error) {
	defer c.hint("the ingest service")()
	return c.ingest().Upload(ctx, set.Series, replace)
}

func errNotStored(series market.Series) error {
	return fmt.Errorf("the store has no bars of %s: `barcast series` lists those that it has", series)
}

// histories pins the stored bars of some series, in order.
func (c *Client) histories(ctx context.Context, all []market.Series, span settings.Span) ([]archive.History, error) {
	slices.SortFunc(all, market.Series.Compare)
	all = slices.Compact(all)
	histories := make([]archive.History, len(all))
	group, ctx := fault.WithContext(ctx)
	group.SetLimit(historiesAtOnce)
	for i, series := range all {
		group.Go(func() error {
			history, err := archive.ReadHistory(ctx, c.store, series)
			if errors.Is(err, fs.ErrNotExist) {
				return errNotStored(series)
			}
			if err != nil {
				return err
			}
			histories[i], err = history.Within(ctx, c.store, int64(span.From), int64(span.Until))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return histories, nil
}

// gather takes arguments that are files, or stored series such as EURUSD:H1.
func (c *Client) gather(
	ctx context.Context, args []string, r spec, reading settings.Reading,
) ([]archive.History, error) {
	files, stored := splitSources(args)
	options := barfile.Options{Reading: reading, Span: r.Span, S3: c.s3, Inputs: r.Columns}
	set, err := barfile.OpenNamed(ctx, files, options)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	results, err := c.upload(ctx, set, false)
	if err != nil {
		return nil, err
	}
	if err := refusals(results); err != nil {
		return nil, err
	}
	return c.histories(ctx, append(stored, seriesOf(set)...), r.Span)
}

// NamesStoredSeries reports whether any of some arguments is a stored series such as EURUSD:H1, and no file.
func NamesStoredSeries(args []string) bool {
	_, stored := splitSources(args)
	return len(stored) > 0
}

// StoredSeries is a series in the store, in short.
type StoredSeries struct {
	market.Listing
	Bars  int    `json:"bars"`
	First string `json:"first"`
	Last  string `json:"last"`
	Late  int    `json:"late_bars"`
}

// Series lists the stored series.
func (c *Client) Series(ctx context.Context) ([]StoredSeries, error) {
	all, err := archive.StoredSeries(ctx, c.store)
	if err != nil {
		return nil, err
	}
	histories, err := c.histories(ctx, all, settings.Span{})
	if err != nil {
		return nil, err
	}
	rows := []StoredSeries{}
	for _, h := range histories {
		rows = append(rows, StoredSeries{
			Listing: h.Listing,
			Bars:    h.Count(),
			First:   market.Stamp(h.First()),
			Last:    market.Stamp(h.Last()),
			Late:    h.Late,
		})
	}
	return rows, nil
}

// DeleteSeries deletes the stored bars of some series. If one is not in the store, it deletes none.
func (c *Client) DeleteSeries(ctx context.Context, all ...market.Series) error {
	for _, series := range all {
		// A series whose manifest is damaged can be deleted too.
		if _, err := archive.ReadHistory(ctx, c.store, series); errors.Is(err, fs.ErrNotExist) {
			return errNotStored(series)
		}
	}
	defer c.hint("the ingest service")()
	for _, series := range all {
		if err := c.ingest().Delete(ctx, series); err != nil {
			return fmt.Errorf("%s: %w", series, err)
		}
	}
	return nil
}
