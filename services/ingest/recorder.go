package ingest

import (
	"context"
	"iter"
	"sync"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
)

// recorder makes every change to the stored histories, and announces it. It is the feeds' sink.
//
// A merge writes its manifest conditionally, so replicas may race and lose nothing. Within a process the merges of a
// series take turns, so that a long one is not beaten again and again by live bars.
type recorder struct {
	feed.Stored
	bus *bus.Bus
	// turns holds a *sync.Mutex for each series.
	turns sync.Map
}

func (r *recorder) lock(series market.Series) (unlock func()) {
	found, _ := r.turns.LoadOrStore(series, new(sync.Mutex))
	mutex := found.(*sync.Mutex)
	mutex.Lock()
	return mutex.Unlock
}

// Add implements feed.Sink.
func (r *recorder) Add(ctx context.Context, batch feed.Batch) (archive.Outcome, error) {
	if len(batch.Bars) == 0 {
		return archive.Outcome{}, nil
	}
	return r.merge(ctx, batch.Addition(), feed.Whole(batch.Bars))
}

func (r *recorder) merge(
	ctx context.Context, addition archive.Addition, batches iter.Seq2[[]market.Bar, error],
) (archive.Outcome, error) {
	series := addition.Listing.Series
	defer r.lock(series)()
	outcome, err := addition.Merge(ctx, r.Store, batches)
	if outcome != (archive.Outcome{}) {
		r.bus.Announce(series)
	}
	if outcome.Late > 0 {
		metrics.LateBars.WithLabelValues(series.Key()).Add(float64(outcome.Late))
	}
	return outcome, err
}

func (r *recorder) delete(ctx context.Context, series market.Series) error {
	defer r.lock(series)()
	return archive.DeleteHistory(ctx, r.Store, series)
}
