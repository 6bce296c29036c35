package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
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
		RunE: withOperator(&s.Connection, func(c *cobra.Command, operator *client.Operator, names []string) error {
			operator.Brokers = s.Brokers
			halt := operator.Halt
			if closes {
				halt = operator.CloseAll
			}
			outcomes, err := halt(c.Context(), names...)
			printCommanded(c.OutOrStdout(), outcomes)
			return err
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
		RunE: withOperator(&s, func(c *cobra.Command, operator *client.Operator, names []string) error {
			outcomes, err := operator.Resume(c.Context(), names...)
			printCommanded(c.OutOrStdout(), outcomes)
			return err
		}),
	}, &s)
}

func printCommanded(w io.Writer, outcomes []client.Commanded) {
	for _, outcome := range outcomes {
		fmt.Fprintf(w, "%s: %s\n", outcome.Run, outcome.Describe(time.Now()))
	}
}
