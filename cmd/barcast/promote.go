package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func promoteCommand() *cobra.Command {
	return promotionsCommand(&cobra.Command{
		Use:     "promote CHECKPOINT --run NAME",
		Short:   "Switch a run to a checkpoint, between two bars",
		Example: "  barcast models promote ginar-3f9a1c20b7de --run paper --series EURUSD:H1",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, sys system, run bus.Run, args []string) (promotionEdit, error) {
		return sys.preparePromotion(ctx, run, args[0])
	})
}

func rollbackCommand() *cobra.Command {
	return promotionsCommand(&cobra.Command{
		Use:     "rollback --run NAME",
		Short:   "Undo a run's last promotion",
		Example: "  barcast models rollback --run paper",
		Args:    cobra.NoArgs,
	}, func(context.Context, system, bus.Run, []string) (promotionEdit, error) { return rollBack, nil })
}

// promotionsCommand makes a command that edits the promotions of a run's series.
func promotionsCommand(
	c *cobra.Command, prepare func(ctx context.Context, sys system, run bus.Run, args []string) (promotionEdit, error),
) *cobra.Command {
	var s settings.Connection
	var name, only string
	c.RunE = withSystem(&s, func(c *cobra.Command, sys system, args []string) error {
		run, all, err := sys.promotable(c.Context(), name, only)
		if err != nil {
			return err
		}
		edit, err := prepare(c.Context(), sys, run, args)
		if err != nil {
			return err
		}
		for _, series := range all {
			current, err := sys.editPromotions(c.Context(), run, series, edit)
			if err != nil {
				return fmt.Errorf("%s: %w", series, err)
			}
			fmt.Fprintf(c.OutOrStdout(), "%s uses %s from its next bar\n", series, current)
		}
		return nil
	})
	c.Flags().StringVar(&name, "run", "", "name of the run")
	c.Flags().StringVar(&only, "series", "", "series such as EURUSD:H1 (default: all of the run's)")
	return bind(c, &s)
}

// A promotionEdit changes the promotions of one series of a run.
type promotionEdit func(bus.Promotions) (bus.Promotions, error)

func rollBack(promotions bus.Promotions) (bus.Promotions, error) {
	if len(promotions) == 0 {
		return nil, errors.New("there is no promotion to roll back")
	}
	return promotions[:len(promotions)-1], nil
}

// preparePromotion checks that a run could use a checkpoint, and puts that in the store.
func (sys system) preparePromotion(ctx context.Context, run bus.Run, name string) (promotionEdit, error) {
	c, err := findCheckpoint(ctx, sys.store, name)
	if err != nil {
		return nil, err
	}
	if err := c.Fits(forecast.Describe(run.Settings.Model, run.Latent)); err != nil {
		return nil, err
	}
	for _, history := range run.Series {
		if err := c.Reads(history.Listing); err != nil {
			return nil, err
		}
	}
	if err := c.Save(ctx, sys.store, checkpoint.Folder(c.ID)); err != nil {
		return nil, err
	}
	return func(promotions bus.Promotions) (bus.Promotions, error) {
		if promotions.Current(run) == c.ID {
			return promotions, nil
		}
		return append(slices.Clip(promotions), c.ID), nil
	}, nil
}

// promotable finds a run whose checkpoint may be changed by hand, and all its series or only the one named.
func (sys system) promotable(ctx context.Context, name, only string) (run bus.Run, series []market.Series, err error) {
	if name == "" {
		return run, nil, errors.New("name the run with --run")
	}
	run, err = sys.bus.Find(ctx, name)
	if err != nil {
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
		return run, nil, fmt.Errorf("run %s has no series %q", name, only)
	}
	return run, series, nil
}

// editPromotions gives the checkpoint that the series uses afterwards.
func (sys system) editPromotions(
	ctx context.Context, run bus.Run, series market.Series, edit promotionEdit,
) (current string, err error) {
	key := run.Topic(bus.Forecasts, series).Key()
	promotions, revision, err := sys.bus.Promotions.Get(ctx, key)
	if err != nil {
		return "", err
	}
	promotions, err = edit(promotions)
	if err != nil {
		return "", err
	}
	return promotions.Current(run), sys.bus.Promotions.Replace(ctx, key, revision, promotions)
}
