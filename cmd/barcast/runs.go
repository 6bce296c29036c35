package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/settings"
)

func runsCommand() *cobra.Command {
	var s settings.Connection
	var asJSON bool
	c := bind(&cobra.Command{
		Use:     "runs",
		Short:   "List runs, sweeps and training jobs, and cancel, retry, restore or delete them",
		Example: "  barcast runs\n  barcast runs cancel replay-3f9a1c20b7",
		Args:    cobra.NoArgs,
		RunE: withClient(&s, func(c *cobra.Command, system *client.Client, _ []string) error {
			runs, err := system.Runs(c.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(c.OutOrStdout(), runs)
			}
			return printRuns(c.OutOrStdout(), runs)
		}),
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	c.AddCommand(cancelCommand(), deleteCommand(), retryCommand(), restoreCommand(), adoptStoreCommand())
	return c
}

func printRuns(w io.Writer, runs []client.ListedRun) error {
	const named = 4
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tKIND\tSTATE\tMODEL\tSERIES")
	for _, run := range runs {
		series := strings.Join(run.Series[:min(len(run.Series), named)], " ")
		if len(run.Series) > named {
			series += fmt.Sprintf(" and %d more", len(run.Series)-named)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", run.Name, run.Kind, describeState(run), run.Model, series)
	}
	return table.Flush()
}

func describeState(run client.ListedRun) string {
	switch {
	case run.Failed > 0:
		return fmt.Sprintf("%s (%d of %d trials, %d failed)", run.State, run.Done, run.Total, run.Failed)
	case run.Total > 0:
		return fmt.Sprintf("%s (%d of %d trials)", run.State, run.Done, run.Total)
	default:
		return run.State
	}
}
