package executor

import (
	"maps"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// head is a series' next bar, which waits until every other series has shown its own.
type head struct {
	Waiting, Ended bool
	Row            market.Calibrated
}

type state struct {
	Account trading.Account
	Heads   []head
	Guard   guard
	// Now is the closing time of the last bars. Trading says that a usable forecast has been seen.
	Now     int64
	Trading bool
	// Refusals counts, by reason, the forecasts not traded since the last statement.
	Refusals map[string]int64
}

// A decision is the closing of a position or the placing of an order, at a closing time.
type decision struct {
	symbol, timeframe string
	time              int64
	closes            bool
}

// desk runs the account.
type desk struct {
	state
	broker     trading.Broker
	gate       settings.Gate
	limits     settings.Limits
	calibrated bool
	// horizon is the one that is traded, and index its place in a forecast.
	horizon, index int

	// recorded is set during a recovery. It holds the orders in the ledger, which stand in for the policy's.
	recorded map[decision]trading.Entry
	arrivals []trading.Arrival
}

func newDesk(listings []market.Listing, s settings.Run) (*desk, error) {
	terms, err := trading.NewTerms(listings, s.Account)
	if err != nil {
		return nil, err
	}
	d := &desk{gate: s.Gate, limits: s.Limits, calibrated: s.Calibrate, index: max(slices.Index(s.Horizons, s.TradeHorizon), 0)}
	d.horizon, d.Account, d.Heads = s.Horizons[d.index], terms.Open(), make([]head, len(listings))
	d.broker = trading.Broker{Terms: terms, Account: &d.Account}
	d.Guard = guard{Peak: d.Account.Balance, DayStart: d.Account.Balance}
	return d, nil
}

func (d *desk) want() int {
	return slices.IndexFunc(d.Heads, func(h head) bool { return !h.Waiting && !h.Ended })
}

func (d *desk) take(series int, row *market.Calibrated, ledger []trading.Entry) []trading.Entry {
	d.Heads[series], d.broker.Ledger = head{Waiting: true, Row: *row}, ledger
	d.settle()
	return d.broker.Ledger
}

func (d *desk) end(series int, ledger []trading.Entry) []trading.Entry {
	d.Heads[series].Ended, d.broker.Ledger = true, ledger
	d.broker.End(series)
	if !slices.ContainsFunc(d.Heads, func(h head) bool { return !h.Ended }) {
		d.Guard.mark(d.broker.Equity())
		d.statement()
	}
	d.settle()
	return d.broker.Ledger
}

// settle plays the bars that close first, once no series could still bring an earlier one. It marks
// all, then exits, then enters.
func (d *desk) settle() {
	closes := int64(math.MaxInt64)
	for i := range d.Heads {
		if h := &d.Heads[i]; h.Waiting {
			closes = min(closes, d.broker.Instruments[i].Closes(h.Row.Time))
		} else if !h.Ended {
			return
		}
	}
	d.arrivals = d.arrivals[:0]
	for i := range d.Heads {
		if h := &d.Heads[i]; h.Waiting && d.broker.Instruments[i].Closes(h.Row.Time) == closes {
			h.Waiting, d.arrivals = false, append(d.arrivals, trading.Arrival{Series: i, Bar: h.Row.Bar})
		}
	}
	if len(d.arrivals) == 0 {
		return
	}
	clock := &d.Account.Books[d.arrivals[0].Series].Clock
	d.rollOver(clock, closes-1) // if it fell in a gap, before this bar's losses
	d.Now = closes
	d.broker.Advance(d.arrivals)
	equity := d.broker.Equity()
	d.watch(equity)
	d.rollOver(clock, closes)
	for _, a := range d.arrivals {
		d.exit(a.Series)
	}
	for _, a := range d.arrivals {
		d.enter(a.Series, equity)
	}
}

func (d *desk) recall(ledger []trading.Entry) {
	if d.recorded == nil {
		d.recorded = map[decision]trading.Entry{}
	}
	for _, e := range ledger {
		if e.Kind == trading.Ordered {
			d.recorded[decision{e.Symbol, e.Timeframe, e.Time, e.Reason != ""}] = e
		}
	}
}

func (d *desk) record(series int, closes bool) (trading.Entry, bool) {
	in := &d.broker.Instruments[series]
	e, ok := d.recorded[decision{in.Symbol, in.Timeframe.String(), d.Now, closes}]
	return e, ok
}

func (d *desk) exit(series int) {
	p := d.Account.Books[series].Position
	due, reason := p != nil && d.gate.TimeExit && p.Bars >= d.horizon, trading.ByHorizon
	if d.recorded != nil {
		e, ok := d.record(series, true)
		due, reason = ok && p != nil, e.Reason
	}
	if due {
		d.broker.PlaceClose(series, reason)
	}
}

func (d *desk) enter(series int, equity trading.Money) {
	row := &d.Heads[series].Row
	if !row.Usable() || d.gate.Policy == "none" {
		return
	}
	d.Trading = true
	order, refusal := d.propose(series, row, equity)
	if refusal == "" {
		order.Lots, refusal = d.limit(series, order, equity)
	}
	place := refusal == ""
	if d.recorded != nil {
		e, ok := d.record(series, false)
		order, place = e.Order(), ok
	}
	if place {
		d.broker.Place(series, order)
	} else if refusal != "" {
		if d.Refusals == nil {
			d.Refusals = map[string]int64{}
		}
		d.Refusals[refusal]++
	}
}

func (d *desk) note(e trading.Entry) {
	e.Time, e.Balance, e.Equity = d.Now, d.Account.Balance, d.broker.Equity()
	d.broker.Ledger = append(d.broker.Ledger, e)
}

func (d *desk) statement() {
	for _, reason := range slices.Sorted(maps.Keys(d.Refusals)) {
		d.note(trading.Entry{Kind: trading.Refused, Reason: reason, Count: d.Refusals[reason]})
	}
	clear(d.Refusals)
	d.note(trading.Entry{Kind: trading.Statement, Drawdown: d.Guard.Deepest})
}

func (d *desk) detail() Detail {
	detail := Detail{Balance: d.Account.Balance, Equity: d.broker.Equity(), Halt: d.Guard.Halt}
	for _, book := range d.Account.Books {
		if book.Position != nil {
			detail.Positions++
		}
	}
	return detail
}
