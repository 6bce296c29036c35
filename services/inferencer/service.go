// Package inferencer connects the models of shared/forecast to the stream. It reads each series' features, and passes
// on every bar with its forecast, if it has one. A joint run's series are first joined by closing time (joint.go).
//
// For a trained model it also changes checkpoint between two bars (promote.go). The scheduler of trainings,
// shared/schedule, runs here too.
package inferencer

import (
	"context"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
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
	// Refused says why the promoted checkpoint is not the one in use, or why a plug-in gave no answer.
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
		if model, err := forecast.Find(run.Settings.Name); err == nil && run.Settings.Joint {
			return append(schedule.Work(s.Host, run), s.forecastJointly(run, model))
		}
		for _, history := range run.Series {
			work = append(work, s.forecast(run, history.Listing))
		}
		return append(work, schedule.Work(s.Host, run)...)
	})
}

// setup is what any forecaster of a run is opened with.
func (s *Service) setup(run bus.Run, saved []byte) forecast.Setup {
	return forecast.Setup{
		Settings: run.Settings.Run,
		Saved:    saved,
		Run:      run,
		Bus:      s.Bus,
		Latent:   run.Latent,
		Series:   len(run.Series),
		Store:    s.Store,
		Device:   s.Device,
	}
}
