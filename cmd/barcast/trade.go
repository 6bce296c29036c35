package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/settings"
)

type tradeSettings struct {
	settings.Run
	settings.Brokers
	settings.Reading
	settings.Connection
}

func tradeCommand() *cobra.Command {
	var s tradeSettings
	var name string
	c := bind(&cobra.Command{
		Use:   "trade SERIES...",
		Short: "Trade the present: on paper, or through a broker",
		Long: "Start a run that warms up on the stored bars of some series, and trades each new one as it closes. A\n" +
			"network first trains on all the bars so far. The simulated broker fills the orders, unless --broker\n" +
			"names another.",
		Example: "  barcast trade EURUSD:H1 --model ginar\n" +
			"  barcast trade EURUSD:H1 --model ginar --broker oanda --oanda-account 101-004-1234567-001",
		Args: needs("a series such as EURUSD:H1"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, series []string) error {
			run, err := sys.trade(c.Context(), name, series, s)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(c.OutOrStdout(),
				"Run %s trades from now with %.2f %s, through the %s broker. See `barcast status %[1]s`.\n",
				run.Name, run.Settings.Deposit, run.Settings.Currency, run.Settings.Broker)
			return err
		}),
	}, &s)
	c.Flags().StringVar(&name, "name", "", "name of the run (default: that of the broker)")
	return c
}

// trade starts a live run.
func (sys system) trade(ctx context.Context, name string, series []string, s tradeSettings) (bus.Run, error) {
	run := bus.Run{Name: name, Follows: true, Live: true}
	kind, err := brokers.Find(s.Broker)
	if err != nil {
		return run, err
	}
	if run.Name == "" {
		run.Name = s.Broker
	}
	if _, err := sys.bus.Find(ctx, run.Name); err == nil {
		return run, fmt.Errorf("there is already a run %s: choose another --name, or delete that one", run.Name)
	}
	spec, err := sys.propose(ctx, &run, series, s.Run, s.Reading, s.S3Settings, settings.Output{})
	if err != nil {
		return run, err
	}
	latest, err := latestClose(run)
	if err != nil {
		return run, err
	}
	if spec.trains() && spec.TrainUntil == 0 {
		spec.TrainUntil = latest
	}
	if kind.Prepare != nil {
		run.Settings = spec.Run
		if err := kind.Prepare(ctx, s.Brokers, &run, policies.Table[spec.Policy].Adds); err != nil {
			return run, err
		}
		spec.Run = run.Settings
	}
	return sys.start(ctx, run, spec)
}

// latestClose is when the last of a run's stored bars closed. It refuses a series that cannot go by the clock.
func latestClose(run bus.Run) (settings.Time, error) {
	var latest int64
	for _, history := range run.Series {
		if history.Zone == "" {
			return 0, fmt.Errorf("%s states no time zone, so nobody can tell whether a bar is late: "+
				"ingest it with --timezone", history.Series)
		}
		latest = max(latest, history.Closes(history.Last()))
	}
	return settings.Time(latest), nil
}
