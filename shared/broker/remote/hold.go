package remote

import (
	"time"

	"github.com/barcast/barcast/shared/trading"
)

// doubt records that a series' order may or may not have been carried out, if one is under way.
func (g *Gateway) doubt(series int, reason string, now time.Time) {
	opening, closing := g.underWay(series)
	if (opening || closing) && !g.Account.Standing(series).InDoubt {
		g.Account.Report(series, trading.Entry{Time: now.Unix(), Kind: trading.Unknown, Reason: reason})
	}
}

// clientIDUnderWay is that of the series' order to open, or is empty if none waits for an answer.
func (g *Gateway) clientIDUnderWay(series int) string {
	if opening, _ := g.underWay(series); !opening {
		return ""
	}
	return g.ids.format(g.Books.Books[series].Opening.Ticket, g.Account.Standing(series).Hold.Retries)
}

const (
	// declined is the reason for which an order is held if it met ErrDeclined, and then left no trace.
	declined = "declined"
	// mostDeclines outlast a daily break of some minutes. The cause may also last, as a lack of margin does.
	mostDeclines = 12
)

// openingFailed records that the order to open was not carried out. It is held if its market is closed, since a
// replay would fill it at the next open too. Otherwise it is given up, and the policy decides afresh at the next bar.
func (g *Gateway) openingFailed(series int, reason string, now time.Time, transaction int64) {
	kind := trading.Rejected
	if reason == MarketClosed || reason == declined && g.Account.Standing(series).Hold.Retries < mostDeclines {
		kind = trading.Held
		g.postpone(series, now)
	}
	e := g.Books.Books[series].AboutOpening(kind, now.Unix(), reason)
	e.Transaction = transaction
	g.Account.Report(series, e)
}

// closingFailed holds the series' closing, if one is under way. A closing is never given up, whatever the reason.
func (g *Gateway) closingFailed(series int, reason string, now time.Time) {
	if _, closing := g.underWay(series); closing {
		g.postpone(series, now)
		g.Account.Report(series, g.Books.Books[series].AboutClosing(trading.Held, now.Unix(), reason))
	}
}

func (g *Gateway) postpone(series int, now time.Time) {
	timers := &g.timers[series]
	timers.retries = now.Add(timers.pauses.Next())
}

// lapse settles the series' orders that are under way, for which a complete reading has found no trace.
func (g *Gateway) lapse(series int, now time.Time) {
	g.closingFailed(series, "lapsed", now)
	opening, _ := g.underWay(series)
	switch {
	case !opening:
	case g.timers[series].declined:
		g.openingFailed(series, declined, now, 0)
	default:
		g.openingFailed(series, "lapsed", now, 0)
	}
}

// retryHeld writes the entries from which a series' held orders are sent again, if their time has come. A held
// opening keeps its bound, so it is filled only near the price at which it was decided. A halt drops it.
func (g *Gateway) retryHeld(series int, r reading, now time.Time) {
	book := &g.Books.Books[series]
	standing := g.Account.Standing(series)
	hold := standing.Hold
	if hold.Opening != "" && standing.Halted {
		g.Account.Report(series, book.AboutOpening(trading.Rejected, now.Unix(), "halted"))
		hold.Opening = ""
	}
	_, closingUnderWay := g.underWay(series)
	if closingUnderWay || !r.tradeable[series] || r.began.Before(g.timers[series].retries) {
		return
	}
	if hold.Closing != "" {
		g.retrying = true
		g.Account.Report(series, book.AboutClosing(trading.Retried, now.Unix(), hold.Closing))
	}
	// While any order is in doubt, an opening would only be refused.
	if hold.Opening != "" && !g.pending.Load().inDoubt {
		g.retrying = true
		e := book.AboutOpening(trading.Retried, now.Unix(), hold.Opening)
		e.Count = hold.Retries + 1
		g.Account.Report(series, e)
	}
}
