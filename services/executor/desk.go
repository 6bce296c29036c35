package executor

import (
	"maps"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// head is a series' next bar, which waits until every other series has shown its own.
type head struct {
	Waiting, Ended bool
	Row            market.Calibrated
	// Past is the account at the series' last bar, for an agent.
	Past agent.Past
}

type state struct {
	Account trading.Account
	Heads   []head
	Guard   guard
	// Now is the closing time of the last bars. Trading says that a usable forecast has been seen.
	Now     int64
	Trading bool
	// Stated is the Now of the last statement.
	Stated int64
	// Refusals counts, by reason, the forecasts not traded since the last statement.
	Refusals map[string]int64
}

// A decision is a series' exits or its entry, at a closing time.
type decision struct {
	symbol, timeframe string
	time              int64
	exits             bool
}

// desk runs the account.
type desk struct {
	state
	broker           trading.Broker
	gate             settings.Gate
	limits           settings.Limits
	calibrated, idle bool
	// horizon is the one that is traded, and index its place in a forecast.
	horizon, index int

	// actors is set where an agent trades in place of the gate.
	actors *actors
	// recorded is set during a recovery. It holds the orders in the ledger, which stand in for the policy's.
	recorded map[decision][]trading.Entry
	arrivals []trading.Arrival
}

func newDesk(listings []market.Listing, s settings.Run) (*desk, error) {
	terms, err := trading.NewTerms(listings, s.Account)
	if err != nil {
		return nil, err
	}
	d := &desk{gate: s.Gate, limits: s.Limits, calibrated: s.Calibrate, idle: s.Policy == "none", index: max(slices.Index(s.Horizons, s.TradeHorizon), 0)}
	d.horizon, d.Account, d.Heads = s.Horizons[d.index], terms.Open(), make([]head, len(listings))
	d.broker = trading.Broker{Terms: terms, Account: &d.Account}
	d.Guard = guard{Peak: d.Account.Balance, DayStart: d.Account.Balance}
	return d, nil
}

func (d *desk) want() int {
	return slices.IndexFunc(d.Heads, func(h head) bool { return !h.Waiting && !h.Ended })
}

func (d *desk) take(series int, row *market.Calibrated, ledger []trading.Entry) []trading.Entry {
	h := &d.Heads[series]
	h.Waiting, h.Row, d.broker.Ledger = true, *row, ledger
	d.settle()
	return d.broker.Ledger
}

func (d *desk) end(series int, ledger []trading.Entry) []trading.Entry {
	d.Heads[series].Ended, d.broker.Ledger = true, ledger
	d.broker.End(series)
	if !slices.ContainsFunc(d.Heads, func(h head) bool { return !h.Ended }) {
		d.mark(d.broker.Equity())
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
		d.decide(a.Series, true, func() { d.exit(a.Series, equity) })
	}
	for _, a := range d.arrivals {
		d.decide(a.Series, false, func() { d.enter(a.Series, equity) })
	}
}

func (d *desk) recall(ledger []trading.Entry) {
	if d.recorded == nil {
		d.recorded = map[decision][]trading.Entry{}
	}
	for _, e := range ledger {
		if key := (decision{e.Symbol, e.Timeframe, e.Time, e.Reason != ""}); e.Kind == trading.Ordered {
			d.recorded[key] = append(d.recorded[key], e)
		}
	}
}

// decide lets the policy place a series' exits or its entry. During a recovery the recorded orders stand in
// for those, and only its refusals count.
func (d *desk) decide(series int, exits bool, policy func()) {
	if d.recorded == nil {
		policy()
		return
	}
	b, in := &d.broker, &d.broker.Instruments[series]
	book, tickets, entries := b.Books[series].Clone(), b.Tickets, len(b.Ledger)
	policy()
	b.Books[series], b.Tickets, b.Ledger = book, tickets, b.Ledger[:entries]
	for _, e := range d.recorded[decision{in.Symbol, in.Timeframe.String(), d.Now, exits}] {
		b.Repeat(series, e)
	}
}

func (d *desk) exit(series int, equity trading.Money) {
	if d.actors != nil {
		d.steer(series, equity)
	} else if p := d.Account.Books[series].Position; p != nil && d.gate.TimeExit && p.Bars >= d.horizon {
		d.broker.PlaceClose(series, p.Lots, trading.ByHorizon)
	}
}

func (d *desk) enter(series int, equity trading.Money) {
	row := &d.Heads[series].Row
	if !row.Usable() || d.idle {
		return
	}
	d.Trading = true
	var order trading.Order
	var refusal string
	switch {
	case d.calibrated && !row.Horizons[d.index].Conformal:
		refusal = "calibrating"
	case d.actors != nil:
		order, refusal = d.pursue(series)
	default:
		order, refusal = d.propose(series, row, equity)
	}
	if refusal == "" && order.Lots > 0 {
		order.Lots, refusal = d.limit(series, order, equity)
	}
	if refusal != "" {
		if d.Refusals == nil {
			d.Refusals = map[string]int64{}
		}
		d.Refusals[refusal]++
	} else if order.Lots > 0 {
		d.broker.Place(series, order)
	}
}

func (d *desk) note(e trading.Entry) {
	e.Time, e.Balance, e.Equity = d.Now, d.Account.Balance, d.broker.Equity()
	d.broker.Ledger = append(d.broker.Ledger, e)
}

func (d *desk) statement() {
	d.Stated = d.Now
	for _, reason := range slices.Sorted(maps.Keys(d.Refusals)) {
		d.note(trading.Entry{Kind: trading.Refused, Reason: reason, Count: d.Refusals[reason]})
	}
	clear(d.Refusals)
	d.note(trading.Entry{Kind: trading.Statement, Drawdowns: d.Guard.Drawdowns})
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
