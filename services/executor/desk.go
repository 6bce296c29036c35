package executor

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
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
	// Skipped says that a live account does not wait for it. Halt is how it differs from the broker, if it does.
	Skipped bool
	Halt    string
	// Trades are a real broker's. Doubt says that one of its orders may or may not have been carried out.
	Trades []held
	Doubt  bool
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

	// Taken counts the bars. Clock, Serial and Cursor are the latest time, command and transaction in the ledger.
	Taken, Clock, Serial, Cursor int64
	// Recent is when the orders of the last minute that added exposure were placed.
	Recent []int64
}

// desk runs the account.
type desk struct {
	state
	broker                 trading.Broker
	gate                   settings.Gate
	limits                 settings.Limits
	terms                  settings.Live
	calibrated, idle, live bool
	wall                   func() time.Time
	// horizon is the one that is traded, and index its place in a forecast.
	horizon, index int

	// actors is set where an agent trades in place of the gate.
	actors *actors
	// recorded is set during a recovery. It holds the orders in the ledger, which stand in for the policy's.
	recorded map[decision][]trading.Entry
	// events are those of the ledger that a recovery has yet to apply.
	events   []trading.Entry
	arrivals []trading.Arrival
	// barred is why the policy may not act on each of them, if it may not.
	barred []string
}

func newDesk(run bus.Run) (*desk, error) {
	listings, s := run.Listings(), run.Settings
	terms, err := trading.NewTerms(listings, s.Account)
	if err != nil {
		return nil, err
	}
	d := &desk{gate: s.Gate, limits: s.Limits, calibrated: s.Calibrate, idle: s.Policy == "none", index: max(slices.Index(s.Horizons, s.TradeHorizon), 0)}
	d.horizon, d.Account, d.Heads = s.Horizons[d.index], terms.Open(), make([]head, len(listings))
	d.broker, d.terms, d.live, d.wall = trading.Broker{Terms: terms, Account: &d.Account, Remote: s.Remote()}, s.Live, run.Live, time.Now
	d.Guard = guard{Peak: d.Account.Balance, Highest: d.Account.Balance, DayStart: d.Account.Balance}
	return d, nil
}

// soonest is the earliest that a series' next bar can close. A replay asks each series for its bar, so there it is no bound.
func (d *desk) soonest(series int) int64 {
	if book, in := &d.Account.Books[series], &d.broker.Instruments[series]; d.live && book.Bar.Close != 0 {
		return in.Closes(in.Closes(book.Bar.Time))
	}
	return math.MinInt64
}

// want is the series that the account waits for, or -1.
func (d *desk) want() int {
	wanted := -1
	for i := range d.Heads {
		if h := &d.Heads[i]; h.Waiting || h.Ended || h.Skipped {
			continue
		} else if !d.live {
			return i
		} else if wanted < 0 || d.soonest(i) < d.soonest(wanted) {
			wanted = i
		}
	}
	return wanted
}

func (d *desk) take(series int, row *market.Calibrated, ledger []trading.Entry) []trading.Entry {
	h := &d.Heads[series]
	if h.Row, d.broker.Ledger = *row, ledger; d.live && d.recorded == nil {
		d.tick(series)
	}
	h.Waiting, d.Taken = true, d.Taken+1
	d.settle()
	return d.broker.Ledger
}

func (d *desk) end(series int, ledger []trading.Entry) []trading.Entry {
	d.Heads[series].Ended, d.broker.Ledger = true, ledger
	d.broker.Clear(series, trading.ByEnd)
	if !slices.ContainsFunc(d.Heads, func(h head) bool { return !h.Ended }) {
		d.mark(d.broker.Equity())
		d.statement()
	}
	d.settle()
	return d.broker.Ledger
}

// settle plays the bars that close first, for as long as no series could still bring one as early.
func (d *desk) settle() {
	for {
		closes := int64(math.MaxInt64)
		for i := range d.Heads {
			if h := &d.Heads[i]; h.Waiting {
				closes = min(closes, d.broker.Instruments[i].Closes(h.Row.Time))
			} else if !h.Ended && !d.live {
				return
			}
		}
		if awaited := d.want(); closes == math.MaxInt64 || awaited >= 0 && d.soonest(awaited) <= closes {
			return
		}
		d.play(closes)
	}
}

// play takes the waiting bars that close at a time. It marks all, then exits, then enters.
func (d *desk) play(closes int64) {
	d.arrivals, d.barred = d.arrivals[:0], d.barred[:0]
	for i := range d.Heads {
		if h := &d.Heads[i]; h.Waiting && d.broker.Instruments[i].Closes(h.Row.Time) == closes {
			h.Waiting, d.arrivals, d.barred = false, append(d.arrivals, trading.Arrival{Series: i, Bar: h.Row.Bar}), append(d.barred, d.bar(i, closes))
		}
	}
	clock := &d.Account.Books[d.arrivals[0].Series].Clock
	d.rollOver(clock, closes-1) // if it fell in a gap, before this bar's losses
	d.Now = max(d.Now, closes)
	d.broker.Advance(d.arrivals)
	equity := d.broker.Equity()
	d.watch(equity)
	d.rollOver(clock, closes)
	d.closeAll()
	for i, a := range d.arrivals {
		if d.barred[i] == "" {
			d.decide(a.Series, true, func() { d.exit(a.Series, equity) })
		}
		d.Heads[a.Series].Past = agent.Past{Balance: d.Account.Balance, Equity: equity}
	}
	for i, a := range d.arrivals {
		tickets := d.Account.Tickets
		if d.decide(a.Series, false, func() { d.enter(a.Series, d.barred[i], equity) }); d.live && d.Account.Tickets > tickets {
			d.Recent = append(d.Recent, d.Now)
		}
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
