package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/settings"
)

func promoteCommand() *cobra.Command {
	return promotionsCommand(&cobra.Command{
		Use:     "promote CHECKPOINT --run NAME",
		Short:   "Switch a run to a checkpoint, between two bars",
		Example: "  barcast models promote ginar-3f9a1c20b7de --run paper --series EURUSD:H1",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, system *client.Client, run, series string, args []string) ([]client.InUse, error) {
		return system.Promote(ctx, run, series, args[0])
	})
}

func rollbackCommand() *cobra.Command {
	return promotionsCommand(&cobra.Command{
		Use:     "rollback --run NAME",
		Short:   "Undo a run's last promotion",
		Example: "  barcast models rollback --run paper",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, system *client.Client, run, series string, _ []string) ([]client.InUse, error) {
		return system.RollBack(ctx, run, series)
	})
}

// A checkpointChange alters what some series of a run use.
type checkpointChange func(
	ctx context.Context, system *client.Client, run, series string, args []string,
) ([]client.InUse, error)

// promotionsCommand makes a command that edits the promotions of a run's series.
func promotionsCommand(c *cobra.Command, change checkpointChange) *cobra.Command {
	var s settings.Connection
	var name, only string
	c.RunE = withClient(&s, func(c *cobra.Command, system *client.Client, args []string) error {
		all, err := change(c.Context(), system, name, only, args)
		for _, inUse := range all {
			fmt.Fprintf(c.OutOrStdout(), "%s uses %s from its next bar\n", inUse.Series, inUse.Checkpoint)
		}
		return err
	})
	c.Flags().StringVar(&name, "run", "", "name of the run")
	c.Flags().StringVar(&only, "series", "", "series such as EURUSD:H1 (default: all of the run's)")
	return bind(c, &s)
}
