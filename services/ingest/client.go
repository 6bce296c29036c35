package ingest

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/feed/inbox"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

// postsAtOnce is how many small series a client has on their way. It leaves the service room for live bars.
const postsAtOnce = 16

// Client asks the ingest service to change the stored histories. It is a feed.Sink for a feed in another process.
type Client struct {
	Bus *bus.Bus
	// Stored gives the latest bars. It is only read.
	feed.Stored
}

// Uploaded is what became of one series of some files. Err is set if none of its bars were stored.
type Uploaded struct {
	archive.Outcome
	Err error
}

// Upload stores each series whole or not at all, and waits for them. One that is refused does not stop the others.
func (c Client) Upload(ctx context.Context, all []*barfile.Series, replace bool) ([]Uploaded, error) {
	results := make([]Uploaded, len(all))
	group, working := fault.WithContext(ctx)
	group.SetLimit(postsAtOnce)
	for i, series := range all {
		// The series of a set share a spool, so only this goroutine reads them.
		finish, err := c.startWithValues(working, series, replace)
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		group.Go(func() error {
			outcome, err := finish()
			results[i] = Uploaded{Outcome: outcome, Err: err}
			if fault.IsPermanent(err) {
				return nil
			}
			return err
		})
	}
	return results, group.Wait()
}

// startWithValues is start for the series' further columns too.
func (c Client) startWithValues(
	ctx context.Context, series *barfile.Series, replace bool,
) (finish func() (archive.Outcome, error), err error) {
	addChanged, err := c.addNewValues(ctx, series.Series, series.Values)
	if err != nil {
		return nil, err
	}
	finishBars, err := c.start(ctx, series, replace)
	return func() (archive.Outcome, error) {
		outcome, err := finishBars()
		if err != nil {
			return outcome, err
		}
		return outcome, addChanged()
	}, err
}

// start reads a series, and gives the rest of its upload.
func (c Client) start(
	ctx context.Context, series *barfile.Series, replace bool,
) (finish func() (archive.Outcome, error), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if replace || series.Bars > c.Bus.MaxRows(wire.Bars.RowBytes()) {
		j := newJob(series.StoredListing())
		j.Replace = replace
		if err := c.stage(ctx, j, series.Batches()); err != nil {
			return nil, err
		}
		return func() (archive.Outcome, error) { return c.submit(ctx, j) }, nil
	}
	batch := feed.Batch{Listing: series.StoredListing(), Source: archive.File}
	for bars, err := range series.Batches() {
		if err != nil {
			return nil, err
		}
		batch.Bars = append(batch.Bars, bars...)
	}
	return func() (archive.Outcome, error) { return inbox.Post(ctx, c.Bus, batch) }, nil
}

// Add implements feed.Sink. Each message's worth of a long batch is stored or refused by itself.
func (c Client) Add(ctx context.Context, batch feed.Batch) (archive.Outcome, error) {
	var total archive.Outcome
	addChanged, err := c.addNewValues(ctx, batch.Listing.Series, batch.Values)
	if err != nil {
		return total, err
	}
	for bars := range slices.Chunk(batch.Bars, c.Bus.MaxRows(wire.Bars.RowBytes())) {
		batch.Bars = bars
		outcome, err := inbox.Post(ctx, c.Bus, batch)
		if err != nil {
			return total, err
		}
		total.Added += outcome.Added
		total.Late += outcome.Late
	}
	return total, addChanged()
}

// Delete removes a series from the store. It refuses while a run has yet to read some of its bars.
func (c Client) Delete(ctx context.Context, series market.Series) error {
	for run, err := range c.Bus.Runs.Watch(ctx, "*", false) {
		if err != nil {
			return err
		}
		isWanted := func(history archive.History) bool { return history.Series == series }
		if run.Cancelled || !slices.ContainsFunc(run.Series, isWanted) {
			continue
		}
		status, _, err := c.Bus.Statuses.Get(ctx, run.Topic(bus.Bars, series).Key())
		if err != nil {
			return err
		}
		if !status.Done {
			return fmt.Errorf("run %s still reads %s: let it end, or first do `barcast runs cancel %[1]s`",
				run.Name, series)
		}
	}
	j := newJob(market.Listing{Series: series})
	j.Delete = true
	_, err := c.submit(ctx, j)
	return err
}

func newJob(listing market.Listing) job { return job{Name: "upload-" + rand.Text(), Listing: listing} }

// stage puts a job's bars in its log, or leaves none there.
func (c Client) stage(ctx context.Context, j job, batches iter.Seq2[[]market.Bar, error]) error {
	err := c.writeLog(ctx, bus.Upload(j.Name), batches)
	if err != nil {
		tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = c.Bus.Drop(tidying, bus.Upload(j.Name)) // Otherwise it goes when it is old.
	}
	return err
}

func (c Client) writeLog(ctx context.Context, topic bus.Topic, batches iter.Seq2[[]market.Bar, error]) error {
	w, err := bus.Claim(ctx, c.Bus, topic, wire.Bars)
	if err != nil {
		return err
	}
	for bars, err := range batches {
		if err != nil {
			_ = w.Flush() // The log is about to be dropped.
			return err
		}
		for batch := range slices.Chunk(bars, c.Bus.MaxRows(wire.Bars.RowBytes())) {
			if err := w.Start(ctx, batch, bus.Header{}); err != nil {
				return err
			}
		}
	}
	return w.Append(ctx, nil, bus.Header{End: true})
}

// submit queues a job, and waits for its receipt.
func (c Client) submit(ctx context.Context, j job) (archive.Outcome, error) {
	if err := jobs.Submit(ctx, c.Bus, j.Name, j); err != nil {
		return archive.Outcome{}, err
	}
	statuses, err := c.Bus.Await(ctx, j.Name, []string{j.statusKey()}, func(bus.Status) {})
	if err != nil {
		return archive.Outcome{}, err
	}
	_ = c.Bus.Statuses.Erase(ctx, j.statusKey()) // One that is left only takes room.
	return inbox.ParseReceipt(statuses[j.statusKey()].Detail)
}
