package remote

import (
	"context"
	"errors"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/trading"
)

// A task is the requests that carry out one order of the ledger.
type task struct {
	series int
	// action is trading.Opening, trading.Closing or trading.Move.
	action string
	// clientID is set for an opening.
	clientID string
	// expires is the same for all the tasks of one commit.
	expires  time.Time
	requests []func(context.Context) error
}

func (t *task) add(request func(context.Context) error) { t.requests = append(t.requests, request) }

// actionOf says what a committed entry asks of the venue. Most ask nothing.
func actionOf(e *trading.Entry) string {
	switch {
	case e.Kind == trading.Retried:
		return e.Detail
	case e.Kind != trading.Ordered || e.Detail == trading.Done:
		return ""
	case e.Reason == "":
		return trading.Opening
	case e.Reason == trading.Move:
		return trading.Move
	}
	return trading.Closing
}

// Send queues the orders that have just been committed. A recovery commits none, so it sends none again.
func (g *Gateway) Send(committed []trading.Entry, decided time.Time) {
	g.dispatched = g.Books.Placed
	g.retrying = false
	queued := false
	for i := range committed {
		e := &committed[i]
		action := actionOf(e)
		if action == "" {
			continue
		}
		t := task{series: g.Account.SeriesOf(e), action: action}
		t.expires = decided.Add(seconds(g.Run.Settings.OrderExpiry))
		g.plan(&t, e)
		if action != trading.Move {
			g.timers[t.series].lapses = g.lapseTime(decided)
		}
		if !queued {
			g.publishPending()
			queued = true
		}
		select {
		case g.tasks <- t:
		default: // So many wait that this one would expire. It will lapse.
		}
	}
}

// plan works out a task's requests.
func (g *Gateway) plan(t *task, e *trading.Entry) {
	series := t.series
	if t.action == trading.Opening {
		g.planOpening(t, e)
		return
	}
	// The oldest trades close first. The stops of those that stay move, and only tighten.
	book := &g.Books.Books[series]
	left := book.Closing
	trades := g.Account.Standing(series).Trades
	if _, pooled := g.venue.(Pool); pooled && book.Position != nil {
		trades = []broker.Trade{{Position: *book.Position}}
	}
	for _, trade := range trades {
		if trade.Side != book.Position.Side {
			continue
		}
		lots := min(left, trade.Lots)
		left -= lots
		if t.action == trading.Closing && lots > 0 {
			t.add(func(ctx context.Context) error { return g.venue.Close(ctx, series, trade.ID, lots) })
		}
		if t.action == trading.Move && lots < trade.Lots {
			stop := trading.Tighter(trade.Side, e.StopLoss, trade.Stop)
			target := e.TakeProfit
			t.add(func(ctx context.Context) error { return g.venue.Move(ctx, series, trade.ID, stop, target) })
		}
	}
}

// planOpening asks for nothing if the order has been settled since its entry was written.
func (g *Gateway) planOpening(t *task, e *trading.Entry) {
	book := &g.Books.Books[t.series]
	t.clientID = g.ids.format(e.Ticket, e.Count)
	if book.Opening == nil || book.Opening.Ticket != e.Ticket {
		return
	}
	order := orderOf(book.Opening)
	order.ClientID = t.clientID
	order.Series = t.series
	order.Staying = book.Staying()
	g.timers[t.series].declined = false
	t.add(func(ctx context.Context) error { return g.venue.Open(ctx, order) })
}

// orderOf gives the terms of an order in the books.
func orderOf(o *trading.Order) Order {
	order := Order{Side: o.Side, Lots: o.Lots, Expected: o.Expected, Bound: o.Bound}
	if o.Fixed {
		order.Stop = o.Stop
		order.Target = o.Target
	} else {
		order.StopDistance = o.Stop
		order.Target = trading.Level(o.Expected, o.Side, o.Target)
	}
	return order
}

// A failedClosing keeps the opening that was to follow it from being sent.
type failedClosing struct {
	expires time.Time
	err     error
}

// sendAll is the worker that sends the tasks, one at a time and in order.
func (g *Gateway) sendAll(ctx context.Context) {
	failed := map[int]failedClosing{}
	var declinedAt time.Time
	for {
		var t task
		select {
		case <-ctx.Done():
			return
		case t = <-g.tasks:
		}
		var err error
		if closing := failed[t.series]; t.action == trading.Opening && closing.expires.Equal(t.expires) {
			err = refusalAfter(closing.err)
		} else if t.action == trading.Opening && declinedAt.Equal(t.expires) {
			// Another series' order of this commit is now in doubt for a routine cause, so this one waits its turn.
			err = &Refusal{declined}
		} else {
			err = g.send(ctx, t)
		}
		if errors.Is(err, ErrDeclined) && !isRefusal(err) {
			declinedAt = t.expires
		}
		if err != nil && ctx.Err() == nil {
			symbol := g.Run.Series[t.series].Symbol
			g.Log.Warn("an order failed", "run", g.Run.Name, "symbol", symbol, "action", t.action, "error", err)
		}
		if err != nil && t.action == trading.Closing {
			failed[t.series] = failedClosing{t.expires, err}
		}
		if err != nil && t.action != trading.Move {
			g.reportFailure(ctx, t, err)
		}
		g.requestReading()
	}
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused
}

// refusalAfter is the refusal of an opening whose closing failed. Both are held if the market is closed, or if
// the venue only declined.
func refusalAfter(closing error) error {
	refusal, refused := errors.AsType[*Refusal](closing)
	if refused && (refusal.Reason == MarketClosed || refusal.Reason == declined) {
		return refusal
	}
	return &Refusal{"unsettled"}
}

// errPartlyDone is the failure of a task some of whose requests were carried out. The history will tell which.
var errPartlyDone = errors.New("the order was carried out in part")

// send makes a task's requests until one fails.
func (g *Gateway) send(ctx context.Context, t task) error {
	ctx, cancel := context.WithDeadline(ctx, t.expires)
	defer cancel()
	if t.action == trading.Opening {
		if err := g.awaitClearance(ctx); err != nil {
			return err
		}
	}
	for i, request := range t.requests {
		var err error = &Refusal{"expired"}
		// Unlike the context's deadline, the wall clock also counts the time for which the machine was suspended.
		if !time.Now().Round(0).After(t.expires) {
			err = request(ctx)
		}
		if err != nil && i > 0 {
			return errPartlyDone
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitClearance lets exposure be added only while the venue can be read, and no order is in doubt.
func (g *Gateway) awaitClearance(ctx context.Context) error {
	for !g.reachable.Load() {
		if retry.Sleep(ctx, leastReadingGap) != nil {
			return &Refusal{"unreachable"}
		}
	}
	if g.unreported.Load() > 0 || g.pending.Load().inDoubt {
		return &Refusal{"unsettled"}
	}
	return nil
}

func (g *Gateway) reportFailure(ctx context.Context, t task, err error) {
	refusal, refused := errors.AsType[*Refusal](err)
	if !refused {
		g.unreported.Add(1)
	}
	g.queue(ctx, func(now time.Time) {
		switch {
		case !refused:
			if g.clientIDUnderWay(t.series) == t.clientID {
				g.timers[t.series].declined = errors.Is(err, ErrDeclined)
			}
			g.doubt(t.series, "no_answer", now)
			g.publishPending()
			g.unreported.Add(-1)
		case t.action == trading.Closing:
			g.closingFailed(t.series, refusal.Reason, now)
		case g.clientIDUnderWay(t.series) == t.clientID:
			g.openingFailed(t.series, refusal.Reason, now, 0)
		}
	})
}
