package executor

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/examples/toybroker"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// rig is a live account of EURUSD whose actor does as it is told. It stands in for the runner: whatever the account
// adds to its ledger is committed.
type rig struct {
	*testing.T
	*poller
	run    bus.Run
	kind   broker.Kind
	access settings.Brokers
	// quote sets the broker's bid, with a spread of 10 points.
	quote func(bid float64)
	// fake is set with OANDA.
	fake *servers.OANDA

	stop   context.CancelFunc
	action network.Action
	rows   []market.Calibrated
	ledger []trading.Entry
}

// markets sets up, for each broker, what it needs to be tested: its server, and a way to move its price.
var markets = map[string]func(r *rig){
	"paper": func(r *rig) { r.quote = func(float64) {} },
	"oanda": func(r *rig) {
		r.fake = servers.StartOANDA(r.T)
		r.access.URL = r.fake.URL
		r.run.Settings.OANDAAccount = servers.OANDAAccount
		r.quote = func(bid float64) { r.fake.Quote("EUR_USD", bid, bid+0.0001) }
	},
	"toy": func(r *rig) {
		venue := new(toybroker.Venue)
		r.kind = venue.Kind()
		r.quote = func(bid float64) { venue.Quote(0, bid, bid+0.0001) }
	},
}

func newRig(t *testing.T, name string) *rig {
	r := &rig{T: t, run: newRun("EURUSD"), kind: brokers.Table[name]}
	r.run.Live = true
	s := &r.run.Settings
	s.Broker = name
	s.OrderExpiry = 1.5
	s.OrderSettle = 1
	s.PriceBound = 1
	s.Instruments = map[string]settings.Instrument{"EURUSD": {Tick: new(1e-5)}}
	markets[name](r)
	r.restart()
	return r
}

// restart stops the executor, if there is one, and starts another. That must recover to the very same ledger.
func (r *rig) restart() {
	r.Helper()
	if r.stop != nil {
		r.stop()
	}
	ctx, stop := context.WithCancel(r.Context())
	r.stop = stop
	e := Must(newEngine(r.run))(r)
	r.poller = newPoller(e)
	e.policy = acting(r.run, func(network.Account) network.Action { return r.action })
	e.broker = Must(r.kind.New(ctx, broker.Setup{
		Run:     r.run,
		Access:  r.access,
		Books:   e.books,
		Account: e,
		Wake:    r.wake,
		Log:     slog.New(slog.DiscardHandler),
	}))(r)
	e.recorded = sortRecorded(r.ledger)
	e.repeatEvents()
	for i := range r.rows {
		e.take(0, &r.rows[i])
		e.repeatEvents()
	}
	Equal(r, e.books.Ledger, r.ledger)
	e.recorded = nil
	e.books.Ledger = nil
	r.pollOnce()
}

// commit moves the new entries to the ledger, and lets the broker have them.
func (r *rig) commit(decided time.Time) {
	added := r.books.Ledger
	r.books.Ledger = nil
	r.ledger = append(r.ledger, added...)
	r.broker.Send(added, decided)
}

func (r *rig) pollOnce() {
	decided := time.Now()
	r.wall = time.Now
	r.poll(false, func(int) bool { return false })
	r.commit(decided)
}

func (r *rig) until(what string, condition func() bool) {
	r.Helper()
	servers.Eventually(r, what, func() bool {
		r.pollOnce()
		return condition()
	})
}

// awaitEntries waits until the ledger has a number of entries of a kind.
func (r *rig) awaitEntries(kind trading.EntryKind, count int) {
	r.Helper()
	r.until(fmt.Sprint(count, " entries of kind ", kind), func() bool { return len(only(r.ledger, kind)) >= count })
}

// settled waits until a real broker has carried out every order.
func (r *rig) settled() {
	r.Helper()
	r.until("the orders to be carried out", func() bool { return !r.unsettled(0) })
}

// takeBar gives the account a bar that goes from the last close to a price, just as it closes.
func (r *rig) takeBar(price float64, action network.Action) {
	open := price
	if len(r.rows) > 0 {
		open = r.rows[len(r.rows)-1].Close
	}
	opened := tuesdayMorning + 3600*int64(len(r.rows))
	bar := market.Bar{Time: opened, Open: open, High: max(open, price), Low: min(open, price), Close: price}
	r.action = action
	r.rows = append(r.rows, forecastAt(bar, 0))
	r.wall = func() time.Time { return time.Unix(opened+3600, 0) }
	r.take(0, &r.rows[len(r.rows)-1])
}

// order is a bar whose orders go out.
func (r *rig) order(price float64, action network.Action) {
	decided := time.Now()
	r.quote(price)
	r.takeBar(price, action)
	r.commit(decided)
}

// bar is a bar whose orders are seen through. A real broker first fills any stop or target that its price passes.
func (r *rig) bar(price float64, action network.Action) {
	r.Helper()
	r.quote(price)
	r.until("any stop or target", func() bool {
		return !slices.ContainsFunc(r.series[0].Trades, func(t broker.Trade) bool {
			return trading.PriceOf(price) <= min(t.Stop, t.Target) || trading.PriceOf(price) >= max(t.Stop, t.Target)
		})
	})
	before := len(r.ledger)
	r.order(price, action)
	for _, e := range r.ledger[before:] {
		if e.Reason == trading.Move && r.books.Remote {
			r.until("the move", func() bool {
				trades := r.series[0].Trades
				moved := func(t broker.Trade) bool { return t.Target == e.TakeProfit && t.Stop == e.StopLoss }
				return slices.ContainsFunc(trades, moved)
			})
		}
	}
	r.settled()
}

func (r *rig) command(action string) {
	r.commands.Store(&bus.Command{Serial: r.Serial + 1, Action: action})
	r.pollOnce()
}

// outcome is the fills so far, and whatever else has become of the orders.
func (r *rig) outcome() (lines []string) {
	for _, e := range r.ledger {
		switch e.Kind {
		case trading.Opened, trading.Closed:
			line := fmt.Sprintf("%s %s %s %s %s", e.Kind, e.Side, e.Lots, e.Price, e.Reason)
			lines = append(lines, strings.TrimSpace(line))
		case trading.Rejected, trading.Unknown:
			lines = append(lines, fmt.Sprint(e.Kind, " ", e.Reason))
		case trading.Held, trading.Retried:
			lines = append(lines, fmt.Sprint(e.Kind, " ", e.Detail, " ", e.Reason))
		default:
		}
	}
	return lines
}

var (
	flatten = network.Action{}
	long    = aim(0.5, 800, 500)
	short   = aim(-0.5, 800, 500)
)
