// Package ingest keeps each series' history, and publishes it to the runs that ask for it.
package ingest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// pacePeriod is the time that a message of a paced replay covers, unless one bar takes longer.
const pacePeriod = 20 * time.Millisecond

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	standing, err := feeds(h)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveInbox(ctx, h) })
	group.Go(func() error { return serveUploads(ctx, h) })
	group.Go(func() error {
		return h.Serve(ctx, "ingest", func(run bus.Run) (work []runner.Work) {
			for _, history := range run.Series {
				work = append(work, runner.Work{Key: run.Topic(bus.Bars, history.Series).Key(), Do: func(ctx context.Context, p *runner.Progress) error {
					return publish(ctx, h, run, history, p)
				}})
			}
			return work
		}, standing...)
	})
	return group.Wait()
}

// publish needs no snapshot: each message names the time of its last bar, so the log's tail says where to go on.
func publish(ctx context.Context, h *runner.Host, run bus.Run, history archive.History, progress *runner.Progress) error {
	w, err := bus.Claim(ctx, h.Bus, run.Topic(bus.Bars, history.Series), wire.Bars)
	if err != nil {
		return err
	}
	awaitNews, err := h.Bus.News(ctx, history.Series)
	if err == nil && run.Follows {
		history, err = archive.ReadHistory(ctx, h.Store, history.Series)
	}
	if err != nil {
		return err
	}
	last, size := append(w.Tail.Inputs, cmp.Or(int64(run.Settings.From), math.MinInt64+1)-1)[0], min(run.Flow().BatchRows, h.Bus.MaxRows(wire.Bars.RowBytes()))
	began, sent, pace := time.Now(), 0, run.Settings.Pace
	if pace > 0 {
		size = min(size, int(math.Ceil(pace*pacePeriod.Seconds())))
	}
	for !w.Tail.End {
		for bars, err := range history.After(ctx, h.Store, last) {
			if err != nil {
				return err
			}
			wanted := bars
			if run.Trains {
				wanted = slices.DeleteFunc(bars, func(bar market.Bar) bool { return history.Closes(bar.Time) > int64(run.Settings.TrainUntil) })
			}
			for batch := range slices.Chunk(wanted, size) {
				last = batch[len(batch)-1].Time
				if err := w.Append(ctx, batch, bus.Mark{Inputs: []int64{last}}); err != nil {
					return err
				}
				if progress.Count(w.Tail.Next()); pace > 0 {
					sent += len(batch)
					if err := bus.Sleep(ctx, time.Until(began.Add(time.Duration(float64(sent)/pace*float64(time.Second))))); err != nil {
						return err
					}
				}
			}
			if len(wanted) < len(bars) {
				break
			}
		}
		if !run.Follows {
			err = w.Append(ctx, nil, bus.Mark{Inputs: []int64{last}, End: true})
		} else if err = awaitNews(); err == nil {
			history, err = archive.ReadHistory(ctx, h.Store, history.Series)
		}
		if err != nil {
			return err
		}
	}
	progress.Count(w.Tail.Next())
	return nil
}
