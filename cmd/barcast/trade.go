package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/bus"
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
			"  barcast trade EURUSD:H1 --model ginar --broker oanda --oanda-account 101-004-1234567-001\n" +
			"  barcast trade EURUSD:H1 --broker metatrader --metatrader-account 1234567 --metatrader-demo",
		Args: needs("a series such as EURUSD:H1"),
		RunE: withClient(&s.Connection, func(c *cobra.Command, system *client.Client, series []string) error {
			request := client.Request{Name: name, Series: series, Reading: s.Reading, Settings: s.Run}
			run, err := system.Trade(c.Context(), request, s.Brokers)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(c.OutOrStdout(),
				"Run %s trades from now with %.2f %s, through the %s broker. See `barcast status %[1]s`.\n",
				run.Name, run.Settings.Deposit, run.Settings.Currency, run.Settings.Broker)
			if err != nil {
				return err
			}
			printLargestOrders(c.OutOrStdout(), run)
			return system.HostPlugin(c.Context(), run)
		}),
	}, &s)
	c.Flags().StringVar(&name, "name", "", "name of the run (default: that of the broker)")
	return c
}

// printLargestOrders names each symbol whose broker allows so little that it will cut most orders.
func printLargestOrders(w io.Writer, run bus.Run) {
	for _, history := range run.Series {
		terms := run.Settings.Instruments[history.Symbol]
		if terms.MaxLots != nil && terms.MinLots != nil && *terms.MaxLots < 10**terms.MinLots {
			fmt.Fprintf(w, "An order in %s is cut to %g lots, the most that is allowed.\n",
				history.Symbol, *terms.MaxLots)
		}
	}
}
