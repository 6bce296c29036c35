// Package toybroker is the manual's example of a broker: a venue in memory, which fills at whatever price it was last
// quoted. A real one would make a request in each method. It takes every profit to be in the account's currency.
package toybroker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/broker/remote"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Venue is the account of one run. Its zero value is ready for use.
type Venue struct {
	mutex       sync.Mutex
	instruments []trading.Instrument
	quotes      map[int]quote
	trades      []*trade
	// history's transactions are numbered from 1.
	history []remote.Report
}

type quote struct{ bid, ask trading.Price }

// exit is the price at which a trade on a side closes.
func (q quote) exit(side trading.Side) trading.Price {
	if side == trading.Buy {
		return q.bid
	}
	return q.ask
}

type trade struct {
	remote.Trade
	side                trading.Side
	price, stop, target trading.Price
}

// Kind is the venue's row for the table of brokers.
func (v *Venue) Kind() broker.Kind { return remote.Connect(v.connect).Kind() }

func (v *Venue) connect(_ settings.Brokers, _ bus.Run, instruments []trading.Instrument) (remote.Venue, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.instruments = instruments
	if v.quotes == nil {
		v.quotes = map[int]quote{}
	}
	return v, nil
}

// Quote moves a series' price, and fills the stops and targets that it passes.
func (v *Venue) Quote(series int, bid, ask float64) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.quotes[series] = quote{v.instruments[series].Price(bid), v.instruments[series].Price(ask)}
	for _, t := range slices.Clone(v.trades) {
		price := v.quotes[series].exit(t.side)
		switch side := trading.Price(t.side); {
		case t.Series != series:
		case t.stop != 0 && side*price <= side*t.stop:
			v.reduce(t, t.Lots, t.stop, trading.ByStop)
		case t.target != 0 && side*price >= side*t.target:
			v.reduce(t, t.Lots, t.target, trading.ByTarget)
		}
	}
}

func (v *Venue) record(r remote.Report) {
	r.Transaction = int64(len(v.history) + 1)
	r.Time = time.Now().Unix()
	v.history = append(v.history, r)
}

func (v *Venue) reduce(t *trade, lots trading.Lots, price trading.Price, reason string) {
	in := &v.instruments[t.Series]
	profit := trading.MoneyOf(float64(t.side) * in.PriceFloat(price-t.price) * in.LotsFloat(lots) * in.ContractSize)
	v.record(remote.Report{Kind: trading.Closed, Trade: t.ID, Lots: lots, Price: price, Reason: reason, Profit: profit})
	t.Lots -= lots
	v.trades = slices.DeleteFunc(v.trades, func(t *trade) bool { return t.Lots == 0 })
}

// Open implements remote.Venue. A series that has never been quoted fills at the expected price.
func (v *Venue) Open(_ context.Context, order remote.Order) error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.quotes[order.Series] == (quote{}) {
		v.quotes[order.Series] = quote{order.Expected, order.Expected}
	}
	side := trading.Price(order.Side)
	t := &trade{side: order.Side, price: v.quotes[order.Series].exit(-order.Side), target: order.Target}
	if side*t.price > side*order.Bound {
		return &remote.Refusal{Reason: "bounds_violation"}
	}
	id := int64(len(v.history) + 1)
	t.Trade = remote.Trade{ID: id, ClientID: order.ClientID, Series: order.Series, Lots: order.Lots, HasStop: true}
	t.stop = order.StopAt(t.price)
	v.trades = append(v.trades, t)
	v.record(remote.Report{
		Kind:     trading.Opened,
		ClientID: t.ClientID,
		Series:   t.Series,
		Trade:    id,
		Side:     t.side,
		Lots:     t.Lots,
		Price:    t.price,
	})
	return nil
}

// change acts on an open trade.
func (v *Venue) change(id int64, act func(*trade)) error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	at := slices.IndexFunc(v.trades, func(t *trade) bool { return t.ID == id })
	if at < 0 {
		return &remote.Refusal{Reason: "no_such_trade"}
	}
	act(v.trades[at])
	return nil
}

// Close implements remote.Venue.
func (v *Venue) Close(_ context.Context, series int, id int64, lots trading.Lots) error {
	return v.change(id, func(t *trade) { v.reduce(t, lots, v.quotes[series].exit(t.side), "") })
}

// Move implements remote.Venue.
func (v *Venue) Move(_ context.Context, series int, id int64, stop, target trading.Price) error {
	return v.change(id, func(t *trade) {
		t.stop = stop
		t.target = target
		plain := v.instruments[series].PriceFloat
		v.record(remote.Report{Kind: trading.Moved, Trade: id, Stop: plain(stop), Target: plain(target)})
	})
}

// Trades implements remote.Venue.
func (v *Venue) Trades(context.Context) (trades []remote.Trade, asOf int64, _ error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for _, t := range v.trades {
		trades = append(trades, t.Trade)
	}
	return trades, int64(len(v.history)), nil
}

// History implements remote.Venue.
func (v *Venue) History(_ context.Context, after int64) ([]remote.Report, int64, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return slices.Clone(v.history[after:]), int64(len(v.history)), nil
}

// Tradeable implements remote.Venue. This market never closes.
func (*Venue) Tradeable(context.Context, int) (bool, error) { return true, nil }

// Watch implements remote.Venue. This venue has no stream, so it has the gateway look ten times a second.
func (*Venue) Watch(ctx context.Context, changed func()) error {
	for retry.Sleep(ctx, 100*time.Millisecond) == nil {
		changed()
	}
	return ctx.Err()
}
