// Package trainer takes jobs from a queue, trains a network on the features of a run, and stores a checkpoint.
package trainer

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
)

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.Persevere(ctx, bus.Trainings.Name, func() error {
		return bus.Trainings.Work(ctx, h.Bus, func(ctx context.Context, run bus.Run) error {
			c := &course{host: h, run: run, folder: run.Account(bus.Checkpoint).Folder("progress")}
			err := h.Attempt(ctx, runner.Work{Key: run.JobKey(), Do: c.take})
			if err == nil {
				err = store.DeleteAll(ctx, h.Store, c.folder)
			}
			if err != nil {
				return err
			}
			return h.Bus.DropStreams(ctx, run)
		})
	})
}
