package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func modelsCommand() *cobra.Command {
	var s settings.Connection
	var asJSON bool
	c := bind(&cobra.Command{
		Use: "models [DIR...]", Short: "List checkpoints, and choose the one that a series uses",
		Long:    "List the checkpoints in the store, or those in the folders of runs.",
		Example: "  barcast models\n  barcast models out/ginar\n  barcast models promote ginar-3f9a1c20b7de --run paper",
		Args:    cobra.ArbitraryArgs,
		RunE: func(c *cobra.Command, names []string) error {
			from, err := store.Open(c.Context(), s.Store, s.S3Settings)
			if err == nil && len(names) == 0 {
				names, err = checkpoint.List(c.Context(), from)
			}
			if err != nil {
				return err
			}
			manifests := []checkpoint.Manifest{}
			for _, name := range names {
				found, refusal := findCheckpoint(c.Context(), from, name)
				if err = errors.Join(err, refusal); refusal == nil {
					manifests = append(manifests, found.Manifest)
				}
			}
			if asJSON {
				return errors.Join(printJSON(c.OutOrStdout(), manifests), err)
			}
			return errors.Join(printManifests(c.OutOrStdout(), manifests), err)
		},
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print the manifests as JSON")
	c.AddCommand(promoteCommand(), rollbackCommand())
	return c
}

func printManifests(w io.Writer, manifests []checkpoint.Manifest) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CHECKPOINT\tSERIES\tFROM\tSEEN UNTIL\tBARS\tBEST STEP\tVALIDATION LOSS\tSEED\tAGENT")
	for _, m := range manifests {
		var series []string
		first, bars := m.SeenUntil, 0
		for _, span := range m.Series {
			if span.Bars > 0 {
				series, first, bars = append(series, span.String()), min(first, span.First), bars+span.Bars
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%d of %d\t%.4f\t%d\t%s\n", m.ID, strings.Join(series, " "),
			market.Stamp(int64(first)), market.Stamp(int64(m.SeenUntil)), bars, m.Best.Step, m.Training.Steps, m.Best.Validation, m.Training.Seed, m.AgentStage())
	}
	return table.Flush()
}

// An edit changes the promotions of one series of a run.
type edit func(bus.Promotions) (bus.Promotions, error)

// changeCommand makes a command that edits the promotions of a run's series.
func changeCommand(c *cobra.Command, plan func(ctx context.Context, sys system, run bus.Run, args []string) (edit, error)) *cobra.Command {
	var s settings.Connection
	var name, only string
	c.RunE = withSystem(&s, func(c *cobra.Command, sys system, args []string) error {
		run, series, err := sys.promotable(c.Context(), name, only)
		if err != nil {
			return err
		}
		change, err := plan(c.Context(), sys, run, args)
		for i := 0; i < len(series) && err == nil; i++ {
			err = sys.promote(c.Context(), run, series[i], change, c.OutOrStdout())
		}
		return err
	})
	c.Flags().StringVar(&name, "run", "", "name of the run")
	c.Flags().StringVar(&only, "series", "", "series such as EURUSD:H1 (default: all of the run's)")
	return bind(c, &s)
}

func (sys system) promotable(ctx context.Context, name, only string) (run bus.Run, series []market.Series, err error) {
	if name == "" {
		return run, nil, errors.New("name the run with --run")
	}
	if run, err = sys.bus.Find(ctx, name); err != nil {
		return run, nil, err
	}
	if run.Settings.Checkpoint == "" || run.Trains {
		return run, nil, fmt.Errorf("there is no run %q that forecasts with a network", name)
	}
	if len(run.Schedule) > 0 {
		return run, nil, fmt.Errorf("run %s changes checkpoint by its own schedule", name)
	}
	for _, history := range run.Series {
		if only == "" || only == history.String() {
			series = append(series, history.Series)
		}
	}
	if series == nil {
		err = fmt.Errorf("run %s has no series %q", name, only)
	}
	return run, series, err
}

func (sys system) promote(ctx context.Context, run bus.Run, series market.Series, change edit, w io.Writer) error {
	key := run.Topic(bus.Forecasts, series).Key()
	promotions, revision, err := sys.bus.Promotions.Get(ctx, key)
	if err == nil {
		promotions, err = change(promotions)
	}
	if err == nil {
		err = sys.bus.Promotions.Replace(ctx, key, revision, promotions)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", series, err)
	}
	_, err = fmt.Fprintf(w, "%s uses %s from its next bar\n", series, promotions.Current(run))
	return err
}

func promoteCommand() *cobra.Command {
	return changeCommand(&cobra.Command{
		Use: "promote CHECKPOINT --run NAME", Short: "Switch a run to a checkpoint, between two bars",
		Example: "  barcast models promote ginar-3f9a1c20b7de --run paper --series EURUSD:H1", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, sys system, run bus.Run, args []string) (edit, error) {
		c, err := findCheckpoint(ctx, sys.store, args[0])
		if err == nil {
			err = c.Fits(run.Model())
		}
		for i := 0; i < len(run.Series) && err == nil; i++ {
			err = c.Reads(run.Series[i].Listing)
		}
		if err != nil {
			return nil, err
		}
		return func(p bus.Promotions) (bus.Promotions, error) {
			if p.Current(run) == c.ID {
				return p, nil
			}
			return append(slices.Clip(p), c.ID), nil
		}, c.Save(ctx, sys.store, checkpoint.Folder(c.ID))
	})
}

func rollbackCommand() *cobra.Command {
	return changeCommand(&cobra.Command{
		Use: "rollback --run NAME", Short: "Undo a run's last promotion", Example: "  barcast models rollback --run paper", Args: cobra.NoArgs,
	}, func(context.Context, system, bus.Run, []string) (edit, error) {
		return func(p bus.Promotions) (bus.Promotions, error) {
			if len(p) == 0 {
				return nil, errors.New("there is no promotion to roll back")
			}
			return p[:len(p)-1], nil
		}, nil
	})
}
