package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/trading"
)

// The venue is read whenever Watch shows a change, and otherwise after one of these gaps.
const (
	restingGap = 5 * time.Second
	// heldGap is for while an order is held, and awaitedGap for while one waits for its answer.
	heldGap         = time.Second
	awaitedGap      = 250 * time.Millisecond
	leastReadingGap = 50 * time.Millisecond
)

// A reading is one look at the venue.
type reading struct {
	began   time.Time
	trades  []Trade
	reports []Report
	// last is the last transaction that has been read.
	last int64
	// complete says that the trades and the history end at the same transaction. Only then does the reading show
	// what is not there.
	complete bool
	// tradeable has the series with a held order whose markets are open.
	tradeable map[int]bool
}

// readAll is the worker that reads the venue, from the transaction after one.
func (g *Gateway) readAll(ctx context.Context, after int64) {
	failurePauses := retry.Policy{First: awaitedGap, Longest: restingGap}.Pauses()
	for ctx.Err() == nil {
		r, err := g.read(ctx, after)
		g.reachable.Store(err == nil)
		if err != nil {
			g.trouble.Store(new(err.Error()))
			_ = failurePauses.Wait(ctx) // The loop ends with the context.
			continue
		}
		g.trouble.Store(nil)
		failurePauses.Reset()
		after = r.last
		g.queue(ctx, func(now time.Time) { g.reconcile(r, now) })
		if !r.complete {
			g.requestReading()
		}
		g.awaitNextReading(ctx)
	}
}

func (g *Gateway) awaitNextReading(ctx context.Context) {
	began := time.Now()
	for retry.Sleep(ctx, leastReadingGap) == nil {
		select {
		case <-g.readSoon:
			return
		default:
		}
		if time.Since(began) >= g.pending.Load().readingGap() {
			return
		}
	}
}

func (p *pending) readingGap() time.Duration {
	switch {
	case p.awaited:
		return awaitedGap
	case len(p.held) > 0:
		return heldGap
	}
	return restingGap
}

func (g *Gateway) read(ctx context.Context, after int64) (reading, error) {
	r := reading{began: time.Now(), tradeable: map[int]bool{}}
	for _, series := range g.pending.Load().held {
		// If the venue cannot say, the order itself will find out.
		open, err := g.venue.Tradeable(ctx, series)
		r.tradeable[series] = open || err != nil
	}
	trades, asOf, err := g.venue.Trades(ctx)
	if err != nil {
		return r, err
	}
	r.trades = trades
	r.reports, r.last, err = g.venue.History(ctx, after)
	r.complete = asOf == r.last
	return r, err
}

// reconcile brings the ledger up to a reading, and halts any series that then differs from the venue.
func (g *Gateway) reconcile(r reading, now time.Time) {
	for i := range r.reports {
		g.book(&r.reports[i])
	}
	if !r.complete {
		return
	}
	allCommitted := g.dispatched == g.Books.Placed && !g.retrying
	theirs := map[int][]Trade{}
	for _, trade := range r.trades {
		theirs[trade.Series] = append(theirs[trade.Series], trade)
	}
	for series := range g.timers {
		if allCommitted && r.began.After(g.timers[series].lapses) {
			g.lapse(series, now)
		}
		difference := g.difference(series, theirs[series])
		if difference != "" && !g.Account.Standing(series).Mismatched {
			halt := trading.Entry{Time: now.Unix(), Kind: trading.Halted, Reason: "mismatch", Detail: difference}
			g.Account.Report(series, halt)
		}
		if g.Books.Books[series].HasOrder() {
			g.retryHeld(series, r, now)
		} else {
			g.timers[series].pauses.Reset()
		}
	}
}

// difference says how the venue's trades in a series differ from the ledger's, or is empty.
func (g *Gateway) difference(series int, trades []Trade) string {
	lots := g.Books.Instruments[series].LotsText
	unmatched := map[int64]Trade{}
	for _, trade := range trades {
		unmatched[trade.ID] = trade
	}
	ours := g.Account.Standing(series).Trades
	for _, own := range ours {
		theirs, found := unmatched[own.ID]
		delete(unmatched, own.ID)
		switch {
		case !found:
			return fmt.Sprintf("the ledger has trade %d of %s lots, and the broker does not", own.ID, lots(own.Lots))
		case theirs.Lots != own.Lots:
			return fmt.Sprintf("trade %d is %s lots in the ledger, and %s at the broker",
				own.ID, lots(own.Lots), lots(theirs.Lots))
		case !theirs.HasStop && own.Stop != 0:
			return fmt.Sprintf("trade %d has no stop at the broker", own.ID)
		case own.Side != ours[0].Side:
			return fmt.Sprintf("trade %d was filled late, against the position", own.ID)
		}
	}
	for _, t := range trades {
		if _, extra := unmatched[t.ID]; extra && g.ids.owns(t) {
			return fmt.Sprintf("the broker has trade %d of %s lots, and the ledger does not", t.ID, lots(t.Lots))
		}
	}
	return ""
}
