package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// lastWrites is how long to wait for the snapshot or the status that a service may be writing as it lets go of a run.
const lastWrites = 1500 * time.Millisecond

const forceHelp = "even if it leaves positions at a real broker"

// eachRun does something to each named run, until that fails.
func eachRun(action func(c *cobra.Command, sys system, name string) error) clientAction {
	return func(c *cobra.Command, sys system, names []string) error {
		for _, name := range names {
			if err := action(c, sys, name); err != nil {
				return err
			}
		}
		return nil
	}
}

func cancelCommand() *cobra.Command {
	var s settings.Connection
	var force bool
	c := bind(&cobra.Command{
		Use:     "cancel RUN...",
		Short:   "Stop runs for good, and keep what they have made",
		Example: "  barcast runs cancel replay-3f9a1c20b7",
		Args:    needs("the name of a run"),
		RunE: withSystem(&s, eachRun(func(c *cobra.Command, sys system, name string) error {
			run, err := sys.findUnexposed(c.Context(), name, force)
			if err != nil {
				return err
			}
			if err := sys.bus.Cancel(c.Context(), run); err != nil {
				return err
			}
			_, err = fmt.Fprintln(c.OutOrStdout(), "Cancelled", name)
			return err
		})),
	}, &s)
	c.Flags().BoolVar(&force, "force", false, forceHelp)
	return c
}

// findUnexposed refuses a run that has, or may have, positions or orders at a real broker.
func (sys system) findUnexposed(ctx context.Context, name string, force bool) (bus.Run, error) {
	run, err := sys.bus.Find(ctx, name)
	if err != nil || force || run.Cancelled || !run.Settings.Remote() {
		return run, err
	}
	account, err := sys.account(ctx, run)
	if err != nil || !account.Exposed() {
		return run, err
	}
	return run, fmt.Errorf("run %s may have positions or orders at its broker: "+
		"first do `barcast halt %[1]s --close`, or leave them there with --force", name)
}

type deleteOptions struct{ force, yes bool }

func deleteCommand() *cobra.Command {
	var s settings.Connection
	var options deleteOptions
	c := bind(&cobra.Command{
		Use:   "delete RUN...",
		Short: "Cancel runs, and delete their streams and archives; bars and checkpoints stay",
		Long: "Cancel runs, and delete their streams and archives. Bars and checkpoints stay, so a replay can\n" +
			"be made again. The ledger of a live run cannot, so this asks first.",
		Example: "  barcast runs delete replay-3f9a1c20b7\n  barcast runs delete paper --yes",
		Args:    needs("the name of a run"),
		RunE:    withSystem(&s, eachRun(options.delete)),
	}, &s)
	c.Flags().BoolVar(&options.force, "force", false, forceHelp)
	c.Flags().BoolVar(&options.yes, "yes", false, "delete a live run's ledger without asking")
	return c
}

func (o *deleteOptions) delete(c *cobra.Command, sys system, name string) error {
	ctx := c.Context()
	run, err := sys.findUnexposed(ctx, name, o.force)
	lost := errors.Is(err, bus.ErrNoRun)
	if lost {
		run, err = o.findLost(ctx, sys.store, name, err)
	}
	if err != nil {
		return err
	}
	if run.Follows {
		if err := confirm(c, o.yes, "This deletes the ledger of run "+name+" for good."); err != nil {
			return err
		}
	}
	if !lost {
		if err := sys.bus.Cancel(ctx, run); err != nil {
			return err
		}
		if err := retry.Sleep(ctx, lastWrites); err != nil {
			return err
		}
	}
	if err := store.DeleteAll(ctx, sys.store, run.Folder()); err != nil {
		return err
	}
	if err := sys.bus.Forget(ctx, run); err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.OutOrStdout(), "Deleted", name)
	return err
}

// findLost gives a run that only the store has. One with no backup that can be read is taken for a live one.
func (o *deleteOptions) findLost(ctx context.Context, s store.Store, name string, notFound error) (bus.Run, error) {
	stored, err := bus.IsStored(ctx, s, name)
	if err != nil {
		return bus.Run{}, err
	}
	if !stored {
		return bus.Run{}, notFound
	}
	backup, err := bus.ReadBackup(ctx, s, name)
	if errors.Is(err, fs.ErrNotExist) || fault.IsPermanent(err) {
		return bus.Run{Name: name, Follows: true}, nil
	}
	if err != nil {
		return bus.Run{}, err
	}
	if run := backup.Run; run.Settings.Remote() && !run.Cancelled && !o.force {
		return run, fmt.Errorf("run %s may have positions at its broker: "+
			"first do `barcast runs restore %[1]s`, or leave them there with --force", name)
	}
	return backup.Run, nil
}

// confirm goes on only if the user has given --yes, or now types the word.
func confirm(c *cobra.Command, given bool, warning string) error {
	if given {
		return nil
	}
	fmt.Fprintln(c.ErrOrStderr(), warning, "Type yes to go on.")
	answers := make(chan string, 1)
	go func() {
		var answer string
		_, _ = fmt.Fscanln(c.InOrStdin(), &answer) // Anything but the word is a no.
		answers <- answer
	}()
	select {
	case <-c.Context().Done():
		return c.Context().Err()
	case answer := <-answers:
		if !strings.EqualFold(answer, "yes") {
			return errors.New("nothing was changed: answer yes, or give --yes")
		}
		return nil
	}
}
