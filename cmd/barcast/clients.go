package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
)

func ingestCommand() *cobra.Command {
	var s struct {
		settings.Reading
		settings.Connection
	}
	return bind(&cobra.Command{
		Use: "ingest FILE...", Short: "Add bars to a running system's history",
		Long:    "Send bars to the ingest service, which stores them. Bars that it already has are not added twice.",
		Example: "  barcast ingest EURUSD_H1.csv --timezone mt5", Args: needs("a file of bars"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, files []string) error {
			set, err := readNamed(c.Context(), files, s.Reading, s.S3Settings)
			if err != nil {
				return err
			}
			defer set.Close()
			for _, note := range readingNotes(set) {
				fmt.Fprintln(sys.log, "Note:", note)
			}
			for _, series := range set.Series {
				added, err := sys.upload(c.Context(), series)
				if err != nil {
					return err
				}
				fmt.Fprintf(c.OutOrStdout(), "%s: %d bars, %d of them new\n", series.Series, series.Bars, added)
			}
			return nil
		}),
	}, &s)
}

func trainCommand() *cobra.Command {
	var s struct {
		settings.Model
		settings.Training
		settings.Reading
		settings.Connection
	}
	return bind(&cobra.Command{
		Use: "train SERIES|FILE...", Short: "Have a running system train one network on some series",
		Long:    "Queue a training job, wait for it, and print its checkpoint's id. Files are ingested first.",
		Example: "  barcast train EURUSD:H1 GBPUSD:H1 --model timefound --train-until 2025-01-01", Args: needs("a series such as EURUSD:H1, or a file"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, args []string) error {
			all := settings.Defaults[settings.Run]()
			all.Model, all.Training = s.Model, s.Training
			r, err := newRecipe(c.Context(), sys.store, all)
			if err != nil {
				return err
			}
			if !r.trains() {
				return errors.New("train needs a network as --model, or a --checkpoint with --steps")
			}
			series, err := sys.gather(c.Context(), args, s.Reading, s.S3Settings)
			if err != nil {
				return err
			}
			if all, err = sys.fit(c.Context(), series, r); err == nil {
				_, err = fmt.Fprintln(c.OutOrStdout(), all.Checkpoint)
			}
			return err
		}),
	}, &s)
}

func replayCommand() *cobra.Command {
	var s struct {
		settings.Output
		settings.Run
		settings.Reading
		settings.Connection
	}
	var run bus.Run
	c := bind(&cobra.Command{
		Use: "replay SERIES|FILE...", Short: "Send stored bars through a running system",
		Long: "Start a run on one account, training its network first unless it is given a checkpoint. Files are ingested first.\n" +
			"With --out, wait for the run and write its results. The same command finds the same run again.",
		Example: "  barcast replay EURUSD:H1 --model gp --out out/gp\n  barcast replay EURUSD:H1 --checkpoint ginar-3f9a1c20b7de --name paper --follow",
		Args:    needs("a series such as EURUSD:H1, or a file"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, args []string) error {
			ctx := c.Context()
			r, err := newRecipe(ctx, sys.store, s.Run)
			if err == nil {
				err = checkReplay(run, s.Output, r)
			}
			if err == nil {
				run.Series, err = sys.gather(ctx, args, s.Reading, s.S3Settings)
			}
			if err == nil {
				run, err = sys.start(ctx, run, r)
			}
			if err != nil {
				return err
			}
			if fmt.Fprintln(c.OutOrStdout(), "Run", run.Name); s.Out == "" {
				return nil
			}
			summary, err := sys.replay(ctx, run)
			if err == nil {
				err = sys.write(ctx, run, s.Output, &summary)
			}
			if err == nil {
				err = printSummary(c.OutOrStdout(), &summary, s.Out)
			}
			return err
		}),
	}, &s)
	c.Flags().StringVar(&run.Name, "name", "", "name of the run (default: from its bars and settings)")
	c.Flags().BoolVar(&run.Follows, "follow", false, "never end, and go on with bars as they are ingested")
	return c
}

func checkReplay(run bus.Run, output settings.Output, r recipe) error {
	if run.Name != "" {
		if err := bus.CheckName(run.Name); err != nil {
			return err
		}
	}
	if run.Follows && r.RetrainEvery > 0 {
		return errors.New("a run that follows cannot have --retrain-every: use train and models promote")
	}
	if output.Out == "" {
		return nil
	}
	if run.Follows {
		return errors.New("a run that follows never ends, so it cannot have --out")
	}
	return errors.Join(checkOutput(output, r), refuseResults(output.Out))
}
