package ingest

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/lull"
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
	// adding bounds the feeds' merges at one time, and live puts them off while bars are on their way to orders.
	adding *semaphore.Weighted
	live   lull.Gate
}

// addsAtOnce is the weight of a recorder's adding.
const addsAtOnce = 32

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
	if err := r.addValues(ctx, batch); err != nil {
		return archive.Outcome{}, err
	}
	if err := r.preview(ctx, batch); err != nil {
		return archive.Outcome{}, err
	}
	if err := r.adding.Acquire(ctx, 1); err != nil {
		return archive.Outcome{}, err
	}
	defer r.adding.Release(1)
	return r.merge(ctx, batch.Addition(), feed.Whole(batch.Bars))
}

// preview hands live bars to the runs that follow their series, and lets them reach their orders before it returns.
// The feed still answers for them until they are stored, so a kill in between loses nothing.
func (r *recorder) preview(ctx context.Context, batch feed.Batch) error {
	preview, appends := batch.Addition().Preview(ctx, r.Store, batch.Bars)
	if !appends {
		return nil
	}
	if err := r.bus.AnnouncePreview(batch.Listing.Series, preview); err != nil {
		return err
	}
	r.live.Pass()
	r.live.Wait(ctx)
	return nil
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
	if err := archive.DeleteHistory(ctx, r.Store, series); err != nil {
		return err
	}
	return extra.OfSeries(r.Store, series).Delete(ctx)
}
