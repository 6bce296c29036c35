package oanda

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/broker/remote"
	"github.com/barcast/barcast/shared/bus"
	v20 "github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/settings"
)

// prepare refuses an account on which the run could not work. Then it gives the run the account's currency, no more
// of its balance than the deposit, and its instruments' precision, sizes and margin.
func prepare(ctx context.Context, access settings.Brokers, run *bus.Run, adds bool) error {
	if run.Settings.OANDAAccount == "" {
		return errors.New("--broker oanda and --oanda-account go together")
	}
	account, err := accountOf(access, *run)
	if err != nil {
		return err
	}
	if err := account.MayTrade(); err != nil {
		return err
	}
	summary, err := account.Summary(ctx)
	if err != nil {
		return err
	}
	if err := checkAccount(ctx, account, summary); err != nil {
		return err
	}
	offered, err := resolve(ctx, account, *run)
	if err != nil {
		return err
	}
	if !summary.HedgingEnabled {
		if err := checkFirstInFirstOut(ctx, account, offered, adds); err != nil {
			return err
		}
	}
	run.FirstTransaction = summary.LastTransactionID
	return adoptTerms(run, offered, summary)
}

func checkAccount(ctx context.Context, account v20.Account, summary v20.Summary) error {
	accounts, err := account.Accounts(ctx)
	if err != nil {
		return err
	}
	linked := func(p v20.Properties) bool { return p.ID == account.ID && p.MT4AccountID != 0 }
	switch {
	case slices.ContainsFunc(accounts, linked):
		return fmt.Errorf("the account %s is linked to MetaTrader 4, where OANDA forbids the client ids by which "+
			"barcast knows its orders: use a v20 sub-account that is not linked", account.ID)
	case summary.GuaranteedStopLossOrderMode == "REQUIRED":
		return fmt.Errorf("the account %s requires guaranteed stops, and barcast sets only ordinary ones: "+
			"use an account that does not", account.ID)
	}
	return nil
}

// resolve finds each of the run's series among the account's instruments.
func resolve(ctx context.Context, account v20.Account, run bus.Run) ([]v20.Instrument, error) {
	var offered []v20.Instrument
	for _, history := range run.Series {
		instrument, err := account.Resolve(ctx, history.Symbol)
		if err != nil {
			return nil, err
		}
		if slices.Contains(offered, instrument) {
			return nil, fmt.Errorf("a run with a real broker can have only one series of %s", instrument.Name)
		}
		offered = append(offered, instrument)
	}
	return offered, nil
}

// checkFirstInFirstOut refuses what would need two trades in one instrument, each with its own stop. An account that
// must close first in, first out cancels the second.
func checkFirstInFirstOut(ctx context.Context, account v20.Account, offered []v20.Instrument, adds bool) error {
	const cause = "the account cannot hedge, so it may have to close first in, first out"
	if adds {
		return fmt.Errorf("%s, and would cancel this policy's additions to a position: "+
			"use an account with hedging, or --policy gate", cause)
	}
	holdings, err := account.Holdings(ctx)
	if err != nil {
		return err
	}
	for _, trade := range holdings.Trades {
		if slices.ContainsFunc(offered, func(in v20.Instrument) bool { return in.Name == trade.Instrument }) {
			return fmt.Errorf("%s, and it has a trade in %s: close trade %d first", cause, trade.Instrument, trade.ID)
		}
	}
	return nil
}

// adoptTerms writes OANDA's terms for each series into the run's settings. It leaves the digits alone, since the
// stored spreads are counted in those.
func adoptTerms(run *bus.Run, offered []v20.Instrument, summary v20.Summary) error {
	s := &run.Settings
	instruments := map[string]settings.Instrument{}
	maps.Copy(instruments, s.Instruments)
	s.Instruments = instruments
	for i, history := range run.Series {
		given := instruments[history.Symbol]
		given.Quote = new(offered[i].Quote())
		instruments[history.Symbol] = given
	}
	terms, err := remote.AdoptAccount(run, summary.Currency, summary.Balance)
	if err != nil {
		return err
	}
	for i, in := range terms.Instruments {
		theirs := offered[i]
		given := instruments[in.Symbol]
		given.Tick = new(math.Pow10(-theirs.DisplayPrecision))
		given.ContractSize = new(in.ContractSize)
		given.Margin = new(max(theirs.MarginRate, summary.MarginRate))
		given.LotStep = new(max(math.Pow10(-theirs.TradeUnitsPrecision)/in.ContractSize, 1e-6))
		given.MinLots = new(theirs.MinimumTradeSize / in.ContractSize)
		if theirs.MaximumOrderUnits > 0 {
			given.MaxLots = new(min(theirs.MaximumOrderUnits/in.ContractSize, in.MaxLots))
		}
		if given.FeeBPS == nil {
			given.FeeBPS = new(0.0) // OANDA's charge is in its spread.
		}
		instruments[in.Symbol] = given
	}
	return nil
}
