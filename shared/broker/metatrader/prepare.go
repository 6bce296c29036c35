package metatrader

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/broker/remote"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	dwx "github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// prepare refuses an account or an instrument that the advisor could not carry. Then it gives the run the account's
// currency, no more of its balance and leverage than the settings, and the sizes that the terminal takes.
func prepare(ctx context.Context, access settings.Brokers, run *bus.Run, adds bool) error {
	if err := checkSettings(access, run.Settings.Live, adds); err != nil {
		return err
	}
	run.Demo = access.Demo
	terminal := dwx.Reach(access.MetaTrader)
	const recentDays = 30
	deals, err := terminal.Deals(ctx, run.Settings.MetaTraderAccount, recentDays)
	if err != nil {
		return err
	}
	if len(deals) > 0 {
		run.FirstTransaction = deals[len(deals)-1].Ticket
	}
	account, err := terminal.Account(ctx, run.Settings.MetaTraderAccount)
	if err != nil {
		return err
	}
	if account.Leverage >= 1 {
		run.Settings.Leverage = min(run.Settings.Leverage, account.Leverage)
	}
	terms, err := remote.AdoptAccount(run, account.Currency, account.Balance)
	if err != nil {
		return err
	}
	return newVenue(access, *run, terms.Instruments).adoptTerms(ctx, run, terms)
}

func checkSettings(access settings.Brokers, live settings.Live, adds bool) error {
	switch {
	case live.MetaTraderAccount == 0:
		return errors.New("--broker metatrader and --metatrader-account go together")
	case access.RealMoney && access.Demo:
		return errors.New("give --metatrader-demo or --real-money, and not both")
	case !access.RealMoney && !access.Demo:
		return errors.New("DWX Connect cannot tell a demo account from a real one: if yours is a demo, " +
			"say so with --metatrader-demo, and otherwise give --real-money")
	case adds && live.MetaTraderMode != hedging && live.MetaTraderMode != netting:
		return errors.New("this policy changes the size of a position, which works in two ways in MetaTrader: " +
			"give --metatrader-mode hedging or netting, as the terminal's title bar says")
	}
	return nil
}

// adoptTerms checks each of the run's series against the terminal, and writes its sizes into the settings.
func (v *venue) adoptTerms(ctx context.Context, run *bus.Run, terms *trading.Terms) error {
	s, err := v.look(ctx)
	if err != nil {
		return err
	}
	books := trading.Broker{Terms: terms, Account: new(terms.Open())}
	tickValues := make([]float64, len(s.names))
	for series, name := range s.names {
		if slices.Index(s.names, name) != series {
			return fmt.Errorf("a run with a real broker can have only one series of %s", name)
		}
		if s.foreign[series] && v.mode != hedging {
			return fmt.Errorf("the account has a position in %s, which an order would change unless the account "+
				"hedges: close it first, or give --metatrader-mode hedging if the terminal's title bar says so", name)
		}
		quote, err := v.terminal.Quote(ctx, name)
		if err != nil {
			return err
		}
		if err := checkPrices(&v.instruments[series], quote); err != nil {
			return err
		}
		books.Books[series].Bid = v.instruments[series].Price(quote.Bid)
		tickValues[series] = quote.TickValue
	}
	instruments := map[string]settings.Instrument{}
	maps.Copy(instruments, run.Settings.Instruments)
	run.Settings.Instruments = instruments
	for series, name := range s.names {
		in := &v.instruments[series]
		if err := checkTickValue(in, books.PerLot(series, in.Price(in.Tick)), tickValues[series]); err != nil {
			return err
		}
		instruments[in.Symbol], err = v.withSizes(ctx, instruments[in.Symbol], in, name)
		if err != nil {
			return err
		}
	}
	return nil
}

func checkPrices(in *trading.Instrument, quote dwx.Quote) error {
	if quote.Bid <= 0 || quote.TickValue <= 0 {
		return fmt.Errorf("the terminal has no price for %s yet: try again in a moment", in.Symbol)
	}
	if market.Decimals(in.Tick) > dwx.PriceDecimals {
		return fmt.Errorf("%s moves in ticks of %g, and DWX Connect prints only five decimals", in.Symbol, in.Tick)
	}
	return dwx.CheckPrice(in.Symbol, quote.Bid)
}

// checkTickValue refuses terms by which a lot is worth another amount than at the terminal, since every risk limit
// would then be wrong by as much. A tick's value is the one term that the advisor gives.
func checkTickValue(in *trading.Instrument, ours, theirs float64) error {
	const tolerance = 0.08 // A rate of exchange in the settings may be somewhat out of date.
	if math.Abs(ours-theirs) <= tolerance*theirs {
		return nil
	}
	return fmt.Errorf("a tick of %s is worth %.4g a lot at the terminal, and %.4g by the terms here, which are a "+
		"contract of %g and a tick of %g in %s: copy them from the symbol's Specification into "+
		"--instruments '{%[1]s: {contract_size: SIZE, tick: SIZE, quote: CURRENCY}}', and check any --rates",
		in.Symbol, theirs, ours, in.ContractSize, in.Tick, in.Quote)
}

// withSizes adds to some given terms the tick that was checked, and the sizes that the terminal takes. The advisor
// tells no step of size, so that is taken to be the least size.
func (v *venue) withSizes(
	ctx context.Context, given settings.Instrument, in *trading.Instrument, name string,
) (settings.Instrument, error) {
	least, most, err := v.terminal.LotRange(ctx, v.account, name)
	if failure, refused := errors.AsType[*dwx.Failure](err); refused && refusals[failure.Type] == "maximum_orders" {
		return given, fmt.Errorf("the account already has as many positions and orders as the input MaximumOrders "+
			"of DWX Connect allows, so raise that: %w", err)
	}
	if err != nil {
		return given, err
	}
	finest := math.Pow10(-dwx.LotDecimals)
	step := max(least, finest)
	if given.LotStep != nil {
		step = *given.LotStep
	}
	if market.Decimals(step) > dwx.LotDecimals {
		return given, fmt.Errorf("%s has a lot_step of %g, and DWX Connect prints only two decimals", in.Symbol, step)
	}
	given.Tick = new(in.Tick)
	given.LotStep = new(step)
	given.MinLots = new(max(least, finest, in.MinLots))
	given.MaxLots = new(min(most, in.MaxLots))
	if *given.MaxLots < *given.MinLots {
		return given, fmt.Errorf("the least order in %s is %g lots, and at most %g are allowed: "+
			"raise the input MaximumLotSize of DWX Connect", name, *given.MinLots, *given.MaxLots)
	}
	return given, nil
}
