package executor

import (
	"context"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/trading"
)

// A task is the requests that carry out one order of the ledger.
type task struct {
	series   int
	what     string
	ticket   int64
	expires  time.Time
	requests []func(context.Context) error
}

// price has exactly the instrument's digits, which OANDA insists on.
func (g *gateway) price(series int, p trading.Price) string {
	return strconv.FormatFloat(p.Float(), 'f', g.broker.Instruments[series].Digits, 64)
}

func (g *gateway) units(series int, lots trading.Lots) string {
	return strconv.FormatFloat(math.Round(1e6*lots.Float()*g.broker.Instruments[series].ContractSize)/1e6, 'f', -1, 64)
}

// dispatch takes the orders that have just been committed. A recovery commits none, so none is sent again.
func (g *gateway) dispatch(ledger []trading.Entry) {
	g.dispatched = g.broker.Placed
	for _, e := range ledger {
		if e.Kind != trading.Ordered {
			continue
		}
		t := g.plan(g.find(e), e)
		if t.expires = g.decided.Add(seconds(g.terms.OrderExpiry)); t.what != moving {
			g.lapses[t.series] = g.lapse(g.decided)
			g.busy.Store(true)
		}
		select {
		case g.tasks <- t:
		default: // so many wait that it would expire; it lapses
		}
	}
}

func (g *gateway) plan(series int, e trading.Entry) task {
	t, side := task{series: series, what: closing, ticket: e.Ticket}, trading.Price(e.Side)
	add := func(request func(context.Context) error) { t.requests = append(t.requests, request) }
	if e.Reason == "" {
		order := oanda.Order{
			ClientID: g.prefix + strconv.FormatInt(e.Ticket, 10), Instrument: g.names[series], Units: g.units(series, trading.Lots(side)*e.Lots), Bound: g.price(series, e.Price),
			Stop: oanda.Level{Distance: g.price(series, e.StopLoss)}, Target: oanda.Level{Price: g.price(series, e.OpenPrice+side*e.TakeProfit)},
		}
		t.what = opening
		add(func(ctx context.Context) error { return g.account.Open(ctx, order) })
		return t
	}
	if e.Reason == trading.Move {
		t.what = moving
	}
	// The oldest trades close first. The stops of those that stay move, and only tighten.
	book := &g.Account.Books[series]
	left := book.Closing
	for _, trade := range g.Heads[series].Trades {
		if trade.Side != book.Position.Side {
			continue
		}
		lots := min(left, trade.Lots)
		if left -= lots; t.what == closing && lots > 0 {
			units := g.units(series, lots)
			add(func(ctx context.Context) error { return g.account.Close(ctx, trade.ID, units) })
		} else if t.what == moving && lots < trade.Lots {
			stop, target := g.price(series, side*max(side*e.StopLoss, side*trade.Stop)), g.price(series, e.TakeProfit)
			add(func(ctx context.Context) error { return g.account.Move(ctx, trade.ID, stop, target) })
		}
	}
	return t
}

func (g *gateway) sendAll(ctx context.Context) {
	// stuck has, for a series whose closing failed, when that was decided. What was to follow it is not sent.
	stuck := map[int]time.Time{}
	for {
		select {
		case <-ctx.Done():
			return
		case t := <-g.tasks:
			err := g.send(ctx, t, stuck[t.series].Equal(t.expires))
			if err != nil && t.what == closing {
				stuck[t.series] = t.expires
			}
			if refusal, ok := errors.AsType[*oanda.Refusal](err); ok && (t.what != closing || len(t.requests) == 1) {
				g.tell(ctx, func(now time.Time) { g.refuse(t.series, t.what, t.ticket, refusal.Reason, now) })
			} else if err != nil && t.what != moving {
				g.unheard.Add(1)
				g.tell(ctx, func(now time.Time) {
					g.doubt(t.series, "no_answer", now)
					g.unheard.Add(-1)
				})
			}
			g.urge()
		}
	}
}

// send makes a task's requests until one fails. One that adds exposure also needs all else to be known.
func (g *gateway) send(ctx context.Context, t task, stuck bool) error {
	ctx, cancel := context.WithDeadline(ctx, t.expires)
	defer cancel()
	for t.what == opening && !g.reachable.Load() {
		if bus.Sleep(ctx, busySurvey/5) != nil {
			return &oanda.Refusal{Reason: "unreachable"}
		}
	}
	if t.what == opening && (stuck || g.unheard.Load() > 0 || g.doubtful.Load()) {
		return &oanda.Refusal{Reason: "unsettled"}
	}
	for _, request := range t.requests {
		// The wall clock also counts the time for which the machine was suspended.
		if time.Now().Round(0).After(t.expires) {
			return &oanda.Refusal{Reason: "expired"}
		}
		if err := request(ctx); err != nil {
			return err
		}
	}
	return nil
}
