package schedule

import (
	"context"
	"slices"

	"github.com/barcast/barcast/shared/bus"
)

// Extend takes a trained replay whose series have gained later bars, and trains it at the cut-offs that those add.
func Extend(ctx context.Context, b *bus.Bus, run bus.Run, see Observer) (bus.Run, error) {
	asked := run
	asked.Settings.Checkpoint = run.Origin
	asked.Schedule = nil
	later, err := LaterTrainings(asked)
	if err != nil {
		return run, err
	}
	latest := run.Settings.Checkpoint
	if len(run.Schedule) > 0 {
		latest = run.Schedule[len(run.Schedule)-1].Checkpoint
	}
	added, err := directly(b).walkForward(ctx, run.Series, latest, later[len(run.Schedule):], see)
	run.Schedule = slices.Concat(run.Schedule, added)
	return run, err
}
