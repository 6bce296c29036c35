package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
)

// listed is a line of `barcast runs`.
type listed struct {
	Name   string   `json:"name"`
	Kind   string   `json:"kind"`
	State  string   `json:"state"`
	Model  string   `json:"model"`
	Series []string `json:"series"`
}

func runsCommand() *cobra.Command {
	var s settings.Connection
	var asJSON bool
	c := bind(&cobra.Command{
		Use:     "runs",
		Short:   "List runs and training jobs, and cancel, retry, restore or delete them",
		Example: "  barcast runs\n  barcast runs cancel replay-3f9a1c20b7",
		Args:    cobra.NoArgs,
		RunE: withSystem(&s, func(c *cobra.Command, sys system, _ []string) error {
			runs, err := sys.list(c.Context())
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

func (sys system) list(ctx context.Context) ([]listed, error) {
	statuses, err := sys.bus.Latest(ctx, ">")
	if err != nil {
		return nil, err
	}
	runs := []listed{}
	for run, err := range sys.bus.Runs.Watch(ctx, "*", false) {
		if err != nil {
			return nil, err
		}
		line := listed{Name: run.Name, Kind: kindOfRun(run), State: stateOfRun(run, statuses), Model: run.Settings.Name}
		for _, history := range run.Series {
			line.Series = append(line.Series, history.String())
		}
		runs = append(runs, line)
	}
	return runs, nil
}

func kindOfRun(run bus.Run) string {
	switch {
	case run.Trains:
		return "training"
	case run.Live:
		return run.Settings.Broker
	case run.Follows:
		return "following"
	default:
		return "replay"
	}
}

// stateOfRun is that of the stage that is worst off.
func stateOfRun(run bus.Run, statuses map[string]bus.Status) string {
	if run.Cancelled {
		return "cancelled"
	}
	found := map[string]bool{}
	for _, key := range run.Keys() {
		found[stateOf(statuses[key])] = true
	}
	for _, state := range []string{"failed", "unknown", "retrying", "running", "waiting"} {
		if found[state] {
			return state
		}
	}
	return "done"
}

func printRuns(w io.Writer, runs []listed) error {
	const named = 4
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tKIND\tSTATE\tMODEL\tSERIES")
	for _, run := range runs {
		series := strings.Join(run.Series[:min(len(run.Series), named)], " ")
		if len(run.Series) > named {
			series += fmt.Sprintf(" and %d more", len(run.Series)-named)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", run.Name, run.Kind, run.State, run.Model, series)
	}
	return table.Flush()
}
