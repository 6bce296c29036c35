package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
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
		Use: "runs", Short: "List runs and training jobs, and cancel or delete them",
		Example: "  barcast runs\n  barcast runs cancel replay-3f9a1c20b7", Args: cobra.NoArgs,
		RunE: withSystem(&s, func(c *cobra.Command, sys system, _ []string) error {
			runs, err := sys.list(c.Context())
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(c.OutOrStdout(), runs)
			}
			return printRuns(c.OutOrStdout(), runs)
		}),
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	c.AddCommand(
		eachRunCommand("cancel", "Stop runs for good, and keep what they have made", "Cancelled", func(ctx context.Context, sys system, run bus.Run) error {
			return sys.bus.Cancel(ctx, run)
		}),
		eachRunCommand("delete", "Cancel runs, and delete their streams and archives; bars and checkpoints stay", "Deleted", func(ctx context.Context, sys system, run bus.Run) error {
			return sys.delete(ctx, run)
		}),
	)
	return c
}

func eachRunCommand(verb, short, done string, do func(context.Context, system, bus.Run) error) *cobra.Command {
	var s settings.Connection
	var force bool
	c := bind(&cobra.Command{
		Use: verb + " RUN...", Short: short, Example: "  barcast runs " + verb + " replay-3f9a1c20b7", Args: needs("the name of a run"),
		RunE: withSystem(&s, func(c *cobra.Command, sys system, names []string) error {
			for _, name := range names {
				run, err := sys.bus.Find(c.Context(), name)
				if err == nil {
					err = sys.refuseExposed(c.Context(), run, force)
				}
				if err == nil {
					err = do(c.Context(), sys, run)
				}
				if err != nil {
					return err
				}
				fmt.Fprintln(c.OutOrStdout(), done, name)
			}
			return nil
		}),
	}, &s)
	c.Flags().BoolVar(&force, "force", false, "even if it leaves positions at a real broker")
	return c
}

func (sys system) refuseExposed(ctx context.Context, run bus.Run, force bool) error {
	if force || run.Cancelled || !run.Settings.Remote() {
		return nil
	}
	account, err := sys.account(ctx, run)
	if err == nil && len(account.Positions)+account.Unsettled > 0 {
		err = fmt.Errorf("run %s has positions or orders at its broker: first do `barcast halt %[1]s --close`, or leave them there with --force", run.Name)
	}
	return err
}

func (sys system) delete(ctx context.Context, run bus.Run) error {
	// Services let go at once. The wait is for the snapshot or the status that one may be writing.
	err := sys.bus.Cancel(ctx, run)
	if err == nil {
		err = bus.Sleep(ctx, 1500*time.Millisecond)
	}
	if err == nil {
		err = store.DeleteAll(ctx, sys.store, run.Folder())
	}
	if err != nil {
		return err
	}
	return sys.bus.Forget(ctx, run)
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
		l := listed{Name: run.Name, Kind: "replay", State: stateOfRun(run, statuses), Model: run.Settings.Name}
		switch {
		case run.Trains:
			l.Kind = "training"
		case run.Live:
			l.Kind = run.Settings.Broker
		case run.Follows:
			l.Kind = "following"
		}
		for _, history := range run.Series {
			l.Series = append(l.Series, history.String())
		}
		runs = append(runs, l)
	}
	return runs, nil
}

// stateOfRun is that of the stage that is worst off.
func stateOfRun(run bus.Run, statuses map[string]bus.Status) string {
	found := map[string]bool{"cancelled": run.Cancelled}
	for _, key := range run.Keys() {
		found[stateOf(statuses[key])] = true
	}
	for _, state := range []string{"cancelled", "failed", "retrying", "running", "waiting"} {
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
