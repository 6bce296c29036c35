package main

import (
	"context"
	"encoding/json"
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

// obeyWithin covers an executor's takeover by another replica.
const obeyWithin = 20 * time.Second

func haltCommand() *cobra.Command {
	var s settings.Connection
	var closes bool
	c := bind(&cobra.Command{
		Use: "halt [RUN...]", Short: "Let live runs only reduce their positions, or close them all",
		Long: "Halt the named runs, or every live one, until `barcast resume`.", Example: "  barcast halt\n  barcast halt oanda --close",
		RunE: withSystem(&s, func(c *cobra.Command, sys system, names []string) error {
			return sys.commandAll(c.Context(), names, map[bool]string{false: bus.Halt, true: bus.CloseAll}[closes], c.OutOrStdout())
		}),
	}, &s)
	c.Flags().BoolVar(&closes, "close", false, "also close every position")
	return c
}

func resumeCommand() *cobra.Command {
	var s settings.Connection
	return bind(&cobra.Command{
		Use: "resume RUN...", Short: "Clear a live run's halts", Long: "Clear every halt. A loss limit that had halted the run counts from the present equity.",
		Example: "  barcast resume paper", Args: needs("the name of a run"),
		RunE: withSystem(&s, func(c *cobra.Command, sys system, names []string) error {
			return sys.commandAll(c.Context(), names, bus.Resume, c.OutOrStdout())
		}),
	}, &s)
}

// commandAll gives every run its command before it waits for any.
func (sys system) commandAll(ctx context.Context, names []string, action string, w io.Writer) (failure error) {
	runs, err := sys.commandable(ctx, names)
	if err != nil {
		return err
	}
	serials := make([]int64, len(runs))
	for i, run := range runs {
		last, revision, err := sys.bus.Commands.Get(ctx, run.Name)
		if serials[i] = last.Serial + 1; err == nil {
			err = sys.bus.Commands.Replace(ctx, run.Name, revision, bus.Command{Serial: serials[i], Action: action})
		}
		failure = errors.Join(failure, err)
	}
	deadline := time.Now().Add(obeyWithin)
	for i, run := range runs {
		account, err := sys.account(ctx, run)
		done := func() bool {
			return account.Serial >= serials[i] && (action != bus.CloseAll || len(account.Positions)+account.Unsettled == 0)
		}
		for err == nil && !done() && time.Now().Before(deadline) && bus.Sleep(ctx, 50*time.Millisecond) == nil {
			account, err = sys.account(ctx, run)
		}
		if fmt.Fprintf(w, "%s: %s\n", run.Name, account.Describe(time.Now())); err == nil && !done() {
			err = fmt.Errorf("run %s has not yet carried that out; the command stands, and `barcast status` shows what holds it up", run.Name)
		}
		failure = errors.Join(failure, err)
	}
	return failure
}

// commandable finds the named runs, or with no names all that can take a command.
func (sys system) commandable(ctx context.Context, names []string) (runs []bus.Run, err error) {
	for _, name := range names {
		run, err := sys.bus.Find(ctx, name)
		if err != nil {
			return nil, err
		} else if !run.Follows || run.Cancelled {
			return nil, fmt.Errorf("run %s is not live; `barcast runs cancel` stops a replay", name)
		}
		runs = append(runs, run)
	}
	if len(names) > 0 {
		return runs, nil
	}
	for run, err := range sys.bus.Runs.Watch(ctx, "*", false) {
		if err == nil && run.Follows && !run.Cancelled {
			runs = append(runs, run)
		} else if err != nil && !fault.IsPermanent(err) { // one that cannot be read must not keep the others from halting
			return nil, err
		}
	}
	if runs == nil {
		err = errors.New("no run is live")
	}
	return runs, err
}

// account is how a run's stands, or is empty before its executor has started.
func (sys system) account(ctx context.Context, run bus.Run) (detail executor.Detail, err error) {
	status, _, err := sys.bus.Statuses.Get(ctx, run.Account(bus.Ledger).Key())
	if err == nil && status.Detail != nil {
		err = json.Unmarshal(status.Detail, &detail)
	}
	return detail, err
}
