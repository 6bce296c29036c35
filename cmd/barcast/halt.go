package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

func haltCommand() *cobra.Command {
	var s struct {
		settings.Connection
		settings.Brokers
	}
	var closes bool
	c := bind(&cobra.Command{
		Use:   "halt [RUN...]",
		Short: "Let live runs only reduce their positions, or close them all",
		Long: "Halt the named runs, or every live one, until `barcast resume`. If a run's executor does not close\n" +
			"its positions at a real broker, --close does so from here, which needs the broker's token.",
		Example: "  barcast halt\n  barcast halt oanda --close",
		RunE: withBus(&s.Connection, func(c *cobra.Command, sys system, names []string) error {
			operator := executor.Operator{Bus: sys.bus, Brokers: s.Brokers}
			if closes {
				return commandAll(c.Context(), operator, names, bus.CloseAll, c.OutOrStdout())
			}
			return commandAll(c.Context(), operator, names, bus.Halt, c.OutOrStdout())
		}),
	}, &s)
	c.Flags().BoolVar(&closes, "close", false, "also close every position")
	return c
}

func resumeCommand() *cobra.Command {
	var s settings.Connection
	return bind(&cobra.Command{
		Use:     "resume RUN...",
		Short:   "Clear a live run's halts",
		Long:    "Clear every halt. A loss limit that had halted the run counts from the present equity.",
		Example: "  barcast resume paper",
		Args:    needs("the name of a run"),
		RunE: withBus(&s, func(c *cobra.Command, sys system, names []string) error {
			return commandAll(c.Context(), executor.Operator{Bus: sys.bus}, names, bus.Resume, c.OutOrStdout())
		}),
	}, &s)
}

// commandAll gives all the runs their command at once, so that one which does not answer holds up no other.
func commandAll(ctx context.Context, operator executor.Operator, names []string, action string, w io.Writer) error {
	runs, err := operator.LiveRuns(ctx, names)
	if err != nil {
		return err
	}
	outcomes := make([]executor.Outcome, len(runs))
	failures := make([]error, len(runs))
	var group fault.Group
	for i, run := range runs {
		group.Go(func() error {
			outcomes[i], failures[i] = operator.Command(ctx, run, action)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, run := range runs {
		fmt.Fprintf(w, "%s: %s\n", run.Name, outcomes[i].Describe(time.Now()))
	}
	return errors.Join(failures...)
}

// account is how a run's account stands, or why that is not known.
func (sys system) account(ctx context.Context, run bus.Run) (executor.Detail, error) {
	return executor.ReadAccount(ctx, sys.bus, run)
}
