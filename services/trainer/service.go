// Package trainer takes jobs from a queue, trains a network on the features of a run, and stores a checkpoint.
package trainer

import (
	"context"
	"fmt"
	"math"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/wire"
)

var queue = bus.Queue[bus.Run]{Name: "train"}

// Detail is what a job's status says beside its step.
type Detail struct {
	Device string           `json:"device"`
	Best   checkpoint.Score `json:"best"`
	// Checkpoint is set when the job is done.
	Checkpoint string `json:"checkpoint,omitempty"`
}

// StatusKey names the status of a training run's job.
func StatusKey(run bus.Run) string { return run.Account(bus.Checkpoint).Key() }

// Submit starts a run that trains, and queues its job. It is safe to repeat.
func Submit(ctx context.Context, b *bus.Bus, run bus.Run) error {
	if err := b.Start(ctx, run); err != nil {
		return err
	}
	return queue.Submit(ctx, b, run.Name, run)
}

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.Persevere(ctx, queue.Name, func() error {
		return queue.Work(ctx, h.Bus, func(ctx context.Context, run bus.Run) error {
			key := run.Account(bus.Checkpoint).Folder("progress")
			err := h.Attempt(ctx, runner.Work{Key: StatusKey(run), Do: func(ctx context.Context, progress *runner.Progress) error {
				return train(ctx, h, run, key, progress)
			}})
			if err == nil {
				err = h.Store.Delete(ctx, key)
			}
			if err != nil {
				return err
			}
			return h.Bus.DropStreams(ctx, run)
		})
	})
}

func train(ctx context.Context, h *runner.Host, run bus.Run, key string, progress *runner.Progress) error {
	s := run.Settings
	spec, err := network.Named(s.Name, s.Size, s.Horizons)
	if err != nil {
		return fault.Permanent(err)
	}
	data, err := gather(ctx, h.Bus, run, spec)
	if err != nil {
		return err
	}
	device, err := h.Device(math.MaxInt)
	if err != nil {
		return err
	}
	result := checkpoint.Checkpoint{Manifest: checkpoint.Manifest{
		Model: s.Name, Network: spec, Training: s.Training, Device: device.Name(), Parent: s.Checkpoint, Series: data.spans,
		ValidFrom: settings.Time(data.validFrom), SeenUntil: settings.Time(data.seenUntil),
	}}
	j := job{Training: s.Training, data: data, device: device, store: h.Store, key: key}
	j.report = func(step int, best checkpoint.Score) error {
		return runner.Report(progress, int64(step), int64(s.Steps), Detail{device.Name(), best, result.ID})
	}
	if s.Checkpoint != "" {
		parent, err := checkpoint.Load(ctx, h.Store, checkpoint.Folder(s.Checkpoint))
		if err != nil {
			return err
		}
		// What the parent saw, the child has seen.
		j.start, result.ValidFrom, result.SeenUntil = parent.Weights, max(result.ValidFrom, parent.ValidFrom), max(result.SeenUntil, parent.SeenUntil)
	}
	if err := j.run(ctx); err != nil {
		return err
	}
	result.Weights, result.Best, result.Curve = j.Weights, j.Best, j.Curve
	if err := result.Seal(); err != nil {
		return err
	}
	if err := result.Save(ctx, h.Store, checkpoint.Folder(result.ID)); err != nil {
		return err
	}
	return j.report(j.Step, j.Best)
}

// gather reads a run's features from the bus. It first waits for their writers to finish, since the
// streams go when the job ends.
func gather(ctx context.Context, b *bus.Bus, run bus.Run, spec network.Spec) (*dataset, error) {
	if _, err := b.Await(ctx, run.Name, bus.Keys(run.Topics()), func(bus.Status) {}); err != nil {
		return nil, err
	}
	data, from := &dataset{spec: spec}, int64(math.MinInt64)
	if s := run.Settings; s.TrainWindow > 0 {
		from = int64(s.TrainUntil) - int64(s.TrainWindow)
	}
	for _, history := range run.Series {
		data.begin(history.Listing, from)
		for rows, err := range bus.Read(ctx, b, run.Topic(bus.Features, history.Series), wire.Features(run.Settings.Forecaster()), bus.Cursor{}, 0) {
			if err != nil {
				return nil, fmt.Errorf("reading features: %w", err)
			}
			data.add(rows)
		}
	}
	return data, data.split()
}
