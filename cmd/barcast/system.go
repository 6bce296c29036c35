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

// withSystem connects a client command.
func withSystem(s *settings.Connection, do func(c *cobra.Command, sys system, args []string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) (err error) {
		sys := system{log: c.ErrOrStderr()}
		if sys.store, err = store.Open(c.Context(), s.Store, s.S3Settings); err != nil {
			return err
		}
		if sys.bus, err = bus.Connect(c.Context(), s.Bus); err != nil {
			return err
		}
		defer sys.bus.Close()
		return do(c, sys, args)
	}
}

// replay waits for a run that has been started, and returns what its services have to say.
func (sys system) replay(ctx context.Context, run bus.Run) (report.Summary, error) {
	meter := sys.meter("Replaying", "bars", int64(run.Bars()), "the services; see `barcast status`")
	defer meter.close()
	statuses, err := sys.bus.Await(ctx, run.Name, bus.Keys(run.Topics()), func(status bus.Status) {
		if meter.trouble(status); status.Key == run.Account(bus.Ledger).Key() {
			meter.set(status.Count, "")
		}
	})
	if err != nil {
		return report.Summary{}, err
	}
	return summarise(run, statuses)
}
