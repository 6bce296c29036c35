package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

func tradeCommand() *cobra.Command {
	var s struct {
		settings.Run
		settings.OANDA
		settings.Reading
		settings.Connection
	}
	run := bus.Run{Follows: true, Live: true}
	c := bind(&cobra.Command{
		Use: "trade SERIES...", Short: "Trade the present: on paper, or through a broker",
		Long: "Start a run that warms up on the stored bars of some series, and trades each new one as it closes. A network first\n" +
			"trains on all the bars so far. The simulated broker fills the orders, unless --broker names another.",
		Example: "  barcast trade EURUSD:H1 --model ginar\n  barcast trade EURUSD:H1 --checkpoint ginar-3f9a1c20b7de --broker oanda --oanda-account 101-004-1234567-001",
		Args:    needs("a series such as EURUSD:H1"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, args []string) error {
			ctx := c.Context()
			run.Name = cmp.Or(run.Name, s.Broker)
			if _, err := sys.bus.Find(ctx, run.Name); err == nil {
				return fmt.Errorf("there is already a run %s: choose another --name, or delete that one", run.Name)
			}
			r, err := sys.propose(ctx, &run, args, s.Run, s.Reading, s.S3Settings, settings.Output{})
			if err == nil {
				err = r.goLive(ctx, &run, s.OANDA)
			}
			if err == nil {
				run, err = sys.start(ctx, run, r)
			}
			if err == nil {
				_, err = fmt.Fprintf(c.OutOrStdout(), "Run %s trades from now with %.2f %s, through the %s broker. See `barcast status %[1]s`.\n", run.Name, r.Deposit, r.Currency, r.Broker)
			}
			return err
		}),
	}, &s)
	c.Flags().StringVar(&run.Name, "name", "", "name of the run (default: that of the broker)")
	settings.Omit[struct{}](c.Flags(), "until", "pace")
	return c
}

// goLive refuses what cannot go by the clock, and takes a real broker's terms.
func (r *recipe) goLive(ctx context.Context, run *bus.Run, s settings.OANDA) error {
	latest := int64(0)
	for _, history := range run.Series {
		if latest = max(latest, history.Closes(history.Last())); history.Zone == "" {
			return fmt.Errorf("%s states no time zone, so nobody can tell whether a bar is late: ingest it with --timezone", history.Series)
		}
	}
	if r.trains() {
		r.TrainUntil = cmp.Or(r.TrainUntil, settings.Time(latest))
	}
	if !r.Remote() {
		return nil
	}
	client, err := oanda.NewClient(s)
	if err == nil {
		err = client.MayTrade()
	}
	if err != nil {
		return err
	}
	return r.adoptTerms(ctx, run, oanda.Account{Client: client, ID: r.OANDAAccount})
}

// adoptTerms takes the account's currency, no more of its balance than the deposit, and its instruments' precision and limits.
func (r *recipe) adoptTerms(ctx context.Context, run *bus.Run, account oanda.Account) error {
	var names []string
	for _, history := range run.Series {
		name := oanda.Name(history.Symbol)
		if slices.Contains(names, name) {
			return fmt.Errorf("a run with a real broker can have only one series of %s", name)
		}
		names = append(names, name)
	}
	summary, err := account.Summary(ctx)
	if err != nil {
		return err
	}
	offered, err := account.Instruments(ctx)
	if err != nil {
		return err
	}
	if r.Currency, r.Deposit, run.FirstTransaction = summary.Currency, min(r.Deposit, math.Floor(summary.Balance)), summary.LastTransactionID; r.Deposit < 1 {
		return fmt.Errorf("the account has a balance of %v", summary.Balance)
	}
	terms, err := trading.NewTerms(run.Listings(), r.Account)
	if err != nil {
		return err
	} else if terms.Currency != r.Currency {
		return fmt.Errorf("the account is kept in %s, and no rate from %s is known: set --rates %[2]s=VALUE", r.Currency, terms.Currency)
	}
	instruments := map[string]settings.Instrument{}
	maps.Copy(instruments, r.Instruments)
	for i, in := range terms.Instruments {
		at := slices.IndexFunc(offered, func(o oanda.Instrument) bool { return o.Name == names[i] })
		if at < 0 {
			return fmt.Errorf("the account cannot trade %s", names[i])
		}
		o, given := offered[at], instruments[in.Symbol]
		given.Digits, given.ContractSize, given.Margin = &o.DisplayPrecision, &in.ContractSize, &o.MarginRate
		given.LotStep = new(max(math.Pow10(-o.TradeUnitsPrecision)/in.ContractSize, 1e-6))
		given.MinLots, given.MaxLots = new(o.MinimumTradeSize/in.ContractSize), new(min(cmp.Or(o.MaximumOrderUnits/in.ContractSize, in.MaxLots), in.MaxLots))
		instruments[in.Symbol] = given
	}
	r.Instruments = instruments
	return nil
}
