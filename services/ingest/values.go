package ingest

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// addNewValues stores those of a series' values that are new, and gives the function that stores the changed ones.
// The new must be there before their bars, which a live run sends at once. The changed must wait for the bars to be
// accepted, so that a file which is refused changes nothing.
func (c Client) addNewValues(ctx context.Context, series market.Series, values market.Values) (func() error, error) {
	if len(values) == 0 {
		return func() error { return nil }, nil
	}
	folder := extra.OfSeries(c.Store, series)
	stored, err := folder.Read(ctx)
	if err != nil {
		return nil, err
	}
	added := market.Values{}
	changed := market.Values{}
	for column, points := range values {
		for _, point := range points {
			switch was := stored[column].Last(point.Time, point.Time+1); {
			case math.IsNaN(was):
				added[column] = append(added[column], point)
			case was != point.Value:
				changed[column] = append(changed[column], point)
			}
		}
	}
	return func() error { return folder.Add(ctx, changed) }, folder.Add(ctx, added)
}

// addValues stores the values that came with a feed's bars. A feed cannot change those of bars that are stored.
func (r *recorder) addValues(ctx context.Context, batch feed.Batch) error {
	if len(batch.Values) == 0 {
		return nil
	}
	history, err := archive.ReadHistory(ctx, r.Store, batch.Listing.Series)
	if store.UnlessMissing(err) != nil {
		return err
	}
	values := batch.Values
	if history.Count() > 0 {
		values = values.Within(history.Last()+1, math.MaxInt64)
	}
	return extra.OfSeries(r.Store, batch.Listing.Series).Add(ctx, values)
}

// readOutside brings the outside values up to date, for some bars that are about to be sent. If the last is a new
// one, it waits up to the deadline for the bars of other series that close by then.
func (p *publisher) readOutside(ctx context.Context, bars []market.Bar) error {
	if len(bars) == 0 || len(p.run.Settings.Sources) == 0 {
		return nil
	}
	closes := p.pinned.Closes(bars[len(bars)-1].Time)
	if err := p.outside.Refresh(ctx); err != nil || closes <= p.pinned.Closes(p.pinned.Last()) {
		return err
	}
	patience := min(p.run.Settings.Deadline, float64(p.pinned.Timeframe)/2)
	waiting, stop := context.WithTimeout(ctx, time.Duration(patience*float64(time.Second)))
	defer stop()
	for other, awaited := p.outside.Awaited(closes); awaited; other, awaited = p.outside.Awaited(closes) {
		err := p.awaitOther(ctx, waiting, other, closes)
		if errors.Is(err, context.DeadlineExceeded) && waiting.Err() != nil {
			return p.outside.Refresh(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitOther reads another series until it is no longer the awaited one. Only its waits end with the second context.
func (p *publisher) awaitOther(ctx, waiting context.Context, other market.Series, closes int64) error {
	news, err := p.Bus.News(other)
	if err != nil {
		return err
	}
	defer news.Close()
	for {
		if err := p.outside.Refresh(ctx); err != nil {
			return err
		}
		if awaited, _ := p.outside.Awaited(closes); awaited != other {
			return nil
		}
		if err := news.Wait(waiting); err != nil {
			return err
		}
	}
}
