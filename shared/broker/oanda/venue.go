// Package oanda is the broker that trades an account at OANDA. It translates between a remote.Gateway and the v20 API.
package oanda

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/broker/remote"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	v20 "github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Kind is OANDA's row in the table of brokers. Closing a run's trades adds no risk, so it needs no --real-money.
var Kind = broker.Kind{
	New:      remote.Connect(connectToTrade).NewGateway,
	CloseAll: remote.Connect(connect).CloseAll,
	Prepare:  prepare,
}

// silence is four of the stream's heartbeats.
const silence = 20 * time.Second

type venue struct {
	account     v20.Account
	instruments []trading.Instrument

	// mutex guards seriesOf, which has the series of each of OANDA's names that has been seen, or -1.
	mutex    sync.Mutex
	seriesOf map[string]int
}

func accountOf(access settings.Brokers, run bus.Run) (v20.Account, error) {
	client, err := v20.NewClient(access.OANDA)
	return v20.Account{Client: client, ID: run.Settings.OANDAAccount}, err
}

func connect(access settings.Brokers, run bus.Run, instruments []trading.Instrument) (remote.Venue, error) {
	account, err := accountOf(access, run)
	if err != nil {
		return nil, err
	}
	return &venue{account: account, instruments: instruments, seriesOf: map[string]int{}}, nil
}

func connectToTrade(access settings.Brokers, run bus.Run, instruments []trading.Instrument) (remote.Venue, error) {
	account, err := accountOf(access, run)
	if err != nil {
		return nil, err
	}
	if err := account.MayTrade(); err != nil {
		return nil, err
	}
	return connect(access, run, instruments)
}

// find gives the run's series of one of OANDA's instruments.
func (v *venue) find(name string) (series int, found bool) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	series, known := v.seriesOf[name]
	if !known {
		same := func(in trading.Instrument) bool { return trading.SamePair(in.Symbol, name) }
		series = slices.IndexFunc(v.instruments, same)
		v.seriesOf[name] = series
	}
	return series, series >= 0
}

// price has exactly the instrument's digits, which OANDA insists on. It is empty for none.
func (v *venue) price(series int, p trading.Price) string {
	if p == 0 {
		return ""
	}
	in := &v.instruments[series]
	return strconv.FormatFloat(in.PriceFloat(p), 'f', market.Decimals(in.Tick), 64)
}

func (v *venue) units(series int, lots trading.Lots) string {
	in := &v.instruments[series]
	return strconv.FormatFloat(math.Round(1e6*in.LotsFloat(lots)*in.ContractSize)/1e6, 'f', -1, 64)
}

func (v *venue) lots(series int, units float64) trading.Lots {
	in := &v.instruments[series]
	return in.Lots(math.Abs(units) / in.ContractSize)
}

// translate turns OANDA's refusal into the gateway's.
func translate(err error) error {
	if refusal, refused := errors.AsType[*v20.Refusal](err); refused {
		return &remote.Refusal{Reason: reason(refusal.Reason)}
	}
	return err
}

// reason gives one word for the several ways in which OANDA says that a market is closed.
func reason(word string) string {
	switch word {
	case "market_halted", "instrument_bid_halted", "instrument_ask_halted":
		return remote.MarketClosed
	}
	return word
}

func (v *venue) Open(ctx context.Context, order remote.Order) error {
	series := order.Series
	instrument, err := v.account.Resolve(ctx, v.instruments[series].Symbol)
	if err != nil {
		return &remote.Refusal{Reason: "no_instrument"}
	}
	return translate(v.account.Open(ctx, v20.Order{
		ClientID:   order.ClientID,
		Instrument: instrument.Name,
		Units:      v.units(series, trading.Lots(order.Side)*order.Lots),
		Bound:      v.price(series, order.Bound),
		Stop:       v20.Level{Distance: v.price(series, order.StopDistance), Price: v.price(series, order.Stop)},
		Target:     v20.Level{Price: v.price(series, order.Target)},
	}))
}

func (v *venue) Close(ctx context.Context, series int, trade int64, lots trading.Lots) error {
	return translate(v.account.Close(ctx, trade, v.units(series, lots)))
}

func (v *venue) Move(ctx context.Context, series int, trade int64, stop, target trading.Price) error {
	return translate(v.account.Move(ctx, trade, v.price(series, stop), v.price(series, target)))
}

func (v *venue) Trades(ctx context.Context) ([]remote.Trade, int64, error) {
	holdings, err := v.account.Holdings(ctx)
	if err != nil {
		return nil, 0, err
	}
	var trades []remote.Trade
	for _, t := range holdings.Trades {
		if series, found := v.find(t.Instrument); found {
			trades = append(trades, remote.Trade{
				ID:       t.ID,
				ClientID: t.ClientExtensions.ID,
				Series:   series,
				Lots:     v.lots(series, t.CurrentUnits),
				HasStop:  t.StopLossOrder != nil || t.GuaranteedStopLossOrder != nil,
			})
		}
	}
	return trades, holdings.LastTransactionID, nil
}

func (v *venue) Tradeable(ctx context.Context, series int) (bool, error) {
	instrument, err := v.account.Resolve(ctx, v.instruments[series].Symbol)
	if err != nil {
		return false, err
	}
	return v.account.Tradeable(ctx, instrument.Name)
}

func (v *venue) Watch(ctx context.Context, changed func()) error {
	return v.account.Watch(ctx, silence, changed)
}
