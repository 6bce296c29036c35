// Package trainer takes jobs from a queue, trains a network on the features of a run, and stores checkpoints.
//
// A job (job.go) reads its features into a dataset, and splits that at one time. The earlier bars are "fitted": the
// weights learn from them. The later ones are "validated": they score the weights, and only the online stage learns
// from them. The features end at the job's cut-off. The job then goes through the stages that its settings name, in
// this order. Each starts from the checkpoint that the one before has stored.
//
//   - encoder (encoder.go): a network learns to forecast, one part after another (parts.go) unless its recipe is the
//     published one. What it makes of a bar, before its heads, is the "latent".
//   - offline (offline.go): a trading agent learns from that latent, on sampled accounts or on stored trajectories.
//   - online (online.go): the agent trades the validated bars one by one, and learns from each.
//   - collect (trajectories.go): the agent trades the fitted bars with noise, and its steps are stored.
//
// The first two share a loop (loop.go), which scores the weights as they learn, keeps the best, and saves its
// progress. A job that was interrupted skips the stages that are done. It goes on from the last save of either of those
// two, and does either of the others again. On the same kind of device it ends with the same bytes as one that was not.
//
// A job for a live run ends with a trial (trial.go), which scores its result beside the checkpoint in use.
//
// A job claims memory before it allocates it (programs.go), and fails if there is too little. The queue, cancelling,
// and the count of a job's crashes are in shared/runner.
package trainer

import (
	"context"
	"errors"
	"fmt"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/runner"
)

// Service is the trainer.
type Service struct {
	*runner.Host
	// Device opens the device for networks, given how many samples can be worked on side by side.
	Device func(samples int) (backend.Device, error)
}

// Serve runs the service until the context ends.
func (s *Service) Serve(ctx context.Context) error {
	do := func(ctx context.Context, run bus.Run, progress *runner.Progress) error {
		job := &trainingJob{service: s, run: run, progress: progress}
		return explainShortage(job.train(ctx))
	}
	return s.ServeJobs(ctx, runner.Trainer{SideBySide: s.sideBySide, Do: do})
}

// sideBySide lets a GPU take many of a sweep's trainings at once, so that those of one shape share its launches.
func (s *Service) sideBySide(run bus.Run) int {
	if run.FeaturesFrom == "" {
		return 1
	}
	device, err := s.Device(manySamples)
	if err != nil {
		return 1 // The job opens the device too, and reports the error.
	}
	return device.SideBySide()
}

// explainShortage makes a shortage of memory the end of a job, which would otherwise hold up the queue for ever.
func explainShortage(err error) error {
	shortage, found := errors.AsType[*memory.Shortage](err)
	if !found {
		return err
	}
	if shortage.Passing {
		err = crowded{err}
	}
	const advice = "lower --batch or --size (for an agent, also --agent-size or --rollouts), or train on fewer bars"
	return fault.Permanent(fmt.Errorf("training refused: %w; %s", err, advice))
}

// crowded is an error that matches runner.ErrCrowded, and says only what its cause does.
type crowded struct{ error }

func (c crowded) Unwrap() []error { return []error{c.error, runner.ErrCrowded} }
