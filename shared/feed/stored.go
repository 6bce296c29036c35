package feed

import (
	"context"
	"iter"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// Stored is the Sink that writes straight to a store.
type Stored struct{ Store store.Store }

// Latest implements Sink.
func (s Stored) Latest(ctx context.Context, series market.Series, count int) (market.Listing, []market.Bar, error) {
	history, err := archive.ReadHistory(ctx, s.Store, series)
	if err != nil {
		return market.Listing{Series: series}, nil, store.UnlessMissing(err)
	}
	bars, err := history.Latest(ctx, s.Store, history.Last(), count)
	return history.Listing, bars, err
}

// Add implements Sink.
func (s Stored) Add(ctx context.Context, batch Batch) (archive.Outcome, error) {
	if len(batch.Bars) == 0 {
		return archive.Outcome{}, nil
	}
	return batch.Addition().Merge(ctx, s.Store, Whole(batch.Bars))
}

// Whole gives bars as a sequence of one batch.
func Whole(bars []market.Bar) iter.Seq2[[]market.Bar, error] {
	return func(yield func([]market.Bar, error) bool) { yield(bars, nil) }
}
