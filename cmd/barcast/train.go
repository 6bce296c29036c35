package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func trainCommand() *cobra.Command {
	var s trainSettings
	return bind(&cobra.Command{
		Use:   "train SERIES|FILE...",
		Short: "Have a running system train one network on some series",
		Long: "Queue a training job, wait for it, and print the id of its checkpoint, and of any roll-outs that it " +
			"collected.\nFiles are ingested first.",
		Example: "  barcast train EURUSD:H1 GBPUSD:H1 --model timefound --train-until 2025-01-01\n" +
			"  barcast train EURUSD:H1 --checkpoint timefound-3f9a1c20b7de --stages offline --train-until 2025-01-01",
		Args: needs("a series such as EURUSD:H1, or a file"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, args []string) error {
			job, err := sys.trainOn(c.Context(), args, s)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(c.OutOrStdout(), strings.TrimSpace(job.Checkpoint+"\n"+job.Rollouts))
			return err
		}),
	}, &s)
}

// trainOn resolves the settings and the series, which may be named by their files, and waits for their training.
func (sys system) trainOn(ctx context.Context, names []string, s trainSettings) (bus.Job, error) {
	r, err := newRecipe(ctx, sys.store, s.Run, s.Reading)
	if err != nil {
		return bus.Job{}, err
	}
	if !r.trains() {
		return bus.Job{}, errors.New("train needs a network as --model, or a --checkpoint with --steps or --stages")
	}
	series, err := sys.gather(ctx, names, s.Span, s.Reading, s.S3Settings)
	if err != nil {
		return bus.Job{}, err
	}
	r, err = sys.resolveInputs(ctx, series, r)
	if err != nil {
		return bus.Job{}, err
	}
	return sys.train(ctx, series, r.Run)
}

// train has a trainer take some series through the stages that the settings name.
func (sys system) train(ctx context.Context, series []archive.History, s settings.Run) (bus.Job, error) {
	run, err := sys.bus.Submit(ctx, bus.Training(series, s))
	if err != nil {
		return bus.Job{}, err
	}
	title := "Training " + s.Name + " until " + market.Stamp(int64(s.TrainUntil))
	meter := sys.meter(title, "steps", 1, "the ingest, features and trainer services")
	defer meter.close()
	return sys.bus.AwaitJob(ctx, run, func(status bus.Status, job bus.Job) {
		meter.trouble(status)
		if status.Key == run.JobKey() && status.Total > 0 {
			meter.resize(status.Total)
			meter.set(status.Count, fmt.Sprintf("(%s) on %s", job.Stage, job.Device))
		}
	})
}

type trainSettings struct {
	settings.Run
	settings.Reading
	settings.Connection
}
