// Package inferencer connects the models of shared/forecast to the stream. It reads each series' features, and passes
// on every bar with its forecast, if it has one.
//
// For a trained model it also changes checkpoint between two bars (promote.go). The scheduler of trainings,
// shared/schedule, runs here too.
package inferencer

import (
	"context"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/schedule"
)

// Service is the inferencer.
type Service struct {
	*runner.Host
	// Device opens the device for networks, given how many samples can be worked on side by side.
	Device func(samples int) (backend.Device, error)
}

// Detail is what a series' status says beside its count.
type Detail struct {
	Device     string `json:"device"`
	Checkpoint string `json:"checkpoint,omitempty"`
	// Refused says why the promoted checkpoint is not the one in use.
	Refused string `json:"refused,omitempty"`
}

// Serve runs the service until the context ends.
func (s *Service) Serve(ctx context.Context) error {
	return s.ServeWithPlans(ctx, "inferencer", func(run bus.Run) (work []runner.Work) {
		if run.Trains {
			return nil
		}
		if run.Planned {
			return schedule.Work(s.Host, run)
		}
		for _, history := range run.Series {
			work = append(work, s.forecast(run, history.Series))
		}
		return append(work, schedule.Work(s.Host, run)...)
	})
}
