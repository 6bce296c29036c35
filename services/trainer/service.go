// Package trainer takes jobs from a queue, trains a network on the features of a run, and stores a checkpoint.
package trainer

import (
	"context"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
)

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.Persevere(ctx, bus.Trainings.Name, func() error {
		return bus.Trainings.Work(ctx, h.Bus, func(ctx context.Context, run bus.Run) error {
			wanted, stop := whileWanted(ctx, h.Bus, run)
			defer stop()
			c := &course{host: h, run: run, folder: run.Account(bus.Checkpoint).Folder("progress")}
			err := h.Attempt(wanted, runner.Work{Key: run.JobKey(), Do: c.take})
			if metrics.Forget(run.JobKey()); err == nil || wanted.Err() != nil && ctx.Err() == nil {
				err = store.DeleteAll(ctx, h.Store, c.folder)
			}
			if err != nil {
				return err
			}
			return h.Bus.DropStreams(ctx, run)
		})
	})
}

// whileWanted gives a context that also ends when a run is cancelled or deleted.
func whileWanted(ctx context.Context, b *bus.Bus, run bus.Run) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		for ; ctx.Err() == nil; _ = bus.Sleep(ctx, time.Second) {
			for change, err := range b.Runs.Changes(ctx, run.Name, true) {
				if err == nil && (change.Deleted || change.Value.Cancelled) {
					stop()
				}
			}
		}
	}()
	return ctx, stop
}
