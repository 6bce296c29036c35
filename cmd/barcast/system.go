package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// system is a client's view of the services, whether they run in this process or elsewhere.
type system struct {
	bus   *bus.Bus
	store store.Store
	// log is where progress goes.
	log io.Writer
}

// A clientAction is the body of a command that talks to the services.
type clientAction func(c *cobra.Command, sys system, args []string) error

// withBus connects a command that must work whatever has become of the store. Its system has none.
func withBus(s *settings.Connection, action clientAction) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		b, err := bus.Connect(c.Context(), s.Bus)
		if err != nil {
			return err
		}
		defer b.Close()
		return action(c, system{bus: b, log: c.ErrOrStderr()}, args)
	}
}

// withAnyStore connects a command to the bus and to the store that it was given, right or wrong.
func withAnyStore(s *settings.Connection, action clientAction) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		opened, err := store.Open(c.Context(), s.Store, s.S3Settings)
		if err != nil {
			return err
		}
		return withBus(s, func(c *cobra.Command, sys system, args []string) error {
			sys.store = opened
			sys.bus.Store = opened
			return action(c, sys, args)
		})(c, args)
	}
}

// withSystem connects a command to the bus and to the store, and refuses a store that is not the installation's.
func withSystem(s *settings.Connection, action clientAction) func(*cobra.Command, []string) error {
	return withAnyStore(s, func(c *cobra.Command, sys system, args []string) error {
		if err := sys.bus.CheckStore(c.Context(), sys.store); err != nil {
			return err
		}
		return action(c, sys, args)
	})
}

// replay waits for a run that has been started, and returns what its services have to say.
func (sys system) replay(ctx context.Context, run bus.Run) (report.Summary, error) {
	meter := sys.meter("Replaying", "bars", int64(run.Bars()), "the services; see `barcast status`")
	defer meter.close()
	statuses, err := sys.bus.Await(ctx, run.Name, bus.Keys(run.Topics()), func(status bus.Status) {
		meter.trouble(status)
		if status.Key == run.Account(bus.Ledger).Key() {
			meter.set(status.Count, "")
		}
	})
	if err != nil {
		return report.Summary{}, err
	}
	return summarise(run, statuses)
}
