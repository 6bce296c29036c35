package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func replayCommand() *cobra.Command {
	var s struct {
		settings.Output
		settings.Run
		settings.Reading
		settings.Connection
	}
	var run bus.Run
	c := bind(&cobra.Command{
		Use:   "replay SERIES|FILE...",
		Short: "Send stored bars through a running system",
		Long: "Start a run on one account, training its network first unless it is given a checkpoint. " +
			"Files are ingested first.\n" +
			"With --out, wait for the run and write its results. The same command finds the same run again.",
		Example: "  barcast replay EURUSD:H1 --model gp --out out/gp\n" +
			"  barcast replay EURUSD:H1 --checkpoint ginar-3f9a1c20b7de --name watch --follow",
		Args: needs("a series such as EURUSD:H1, or a file"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, args []string) error {
			ctx := c.Context()
			r, err := sys.propose(ctx, &run, args, s.Run, s.Reading, s.S3Settings, s.Output)
			if err != nil {
				return err
			}
			if s.Out != "" {
				return sys.replaySeeds(ctx, s.Output, run, r, c.OutOrStdout())
			}
			started, err := sys.start(ctx, run, r)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(c.OutOrStdout(), "Run", started.Name)
			return err
		}),
	}, &s)
	c.Flags().StringVar(&run.Name, "name", "", "name of the run (default: from its bars and settings)")
	c.Flags().BoolVar(&run.Follows, "follow", false,
		"never end, and go on with bars as they are ingested, whatever their age; barcast trade goes by the clock")
	return c
}

// replaySeeds queues every seed's training at once, for the trainers to share, and then takes the runs in turn.
func (sys system) replaySeeds(ctx context.Context, output settings.Output, run bus.Run, r recipe, w io.Writer) error {
	if output.Seeds > 1 {
		var err error
		r, err = sys.queueSeeds(ctx, run, r, output.Seeds)
		if err != nil {
			return err
		}
	}
	return eachSeed(ctx, output, r, w, func(own settings.Output, r recipe) (report.Summary, error) {
		seeded := run
		if output.Seeds > 1 && run.Name != "" {
			seeded.Name = fmt.Sprint(run.Name, "-", r.Seed)
		}
		return sys.replayInto(ctx, own, seeded, r, w)
	})
}

func (sys system) queueSeeds(ctx context.Context, run bus.Run, r recipe, seeds int) (recipe, error) {
	if err := r.validate(run); err != nil {
		return r, err
	}
	r, err := sys.resolveInputs(ctx, run.Series, r)
	if err != nil {
		return r, err
	}
	for _, seeded := range r.withSeeds(seeds) {
		if _, err := sys.bus.Submit(ctx, bus.Training(run.Series, seeded.Run)); err != nil {
			return r, err
		}
	}
	return r, nil
}

// replayInto starts a run, waits for it, and writes its results.
func (sys system) replayInto(
	ctx context.Context, output settings.Output, run bus.Run, r recipe, w io.Writer,
) (report.Summary, error) {
	if err := refuseResults(output.Out); err != nil {
		return report.Summary{}, err
	}
	run, err := sys.start(ctx, run, r)
	if err != nil {
		return report.Summary{}, err
	}
	fmt.Fprintln(w, "Run", run.Name)
	summary, err := sys.replay(ctx, run)
	if err != nil {
		return report.Summary{}, err
	}
	// The tables wait for the end, so that a client that is killed while it waits leaves nothing in the folder.
	tables, err := report.WriteTables(ctx, report.Source{Store: sys.store}, run, output)
	if err != nil {
		return report.Summary{}, err
	}
	return sys.write(ctx, output, replayed{run: run, summary: summary, tables: tables})
}

// propose checks a client's settings, and only then gives a run the series that its arguments name.
func (sys system) propose(
	ctx context.Context, run *bus.Run, args []string,
	s settings.Run, reading settings.Reading, s3 store.S3Settings, output settings.Output,
) (recipe, error) {
	r, err := newRecipe(ctx, sys.store, s, reading)
	if err != nil {
		return r, err
	}
	if run.Name != "" {
		if err := bus.CheckName(run.Name); err != nil {
			return r, err
		}
	}
	if run.Follows && (output.Out != "" || r.Until != 0) {
		return r, errors.New("a run that follows never ends, so it cannot have --out or --until")
	}
	if err := checkOutput(output, r); err != nil {
		return r, err
	}
	run.Series, err = sys.gather(ctx, args, s.Span, reading, s3)
	return r, err
}
