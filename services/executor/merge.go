package executor

import (
	"github.com/barcast/barcast/shared/join"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// The account must see its series' bars in the order of their closing times. Package join keeps that order.

// enqueue puts a series where its state says that it belongs.
func (e *engine) enqueue(series int) {
	switch s := &e.series[series]; {
	case s.Waiting:
		e.order.Hold(series, e.books.Instruments[series].Closes(s.Latest.Time))
	case s.Ended:
		e.order.Ignore(series)
		e.ended++
	case s.Skipped:
		e.order.Ignore(series)
	default:
		e.order.Await(series, e.soonest(series))
	}
}

// soonest is the earliest that a series' next bar can close. A replay has every row at hand and looks at each before
// it goes on, so there it is no bound at all.
func (e *engine) soonest(series int) int64 {
	book := &e.Account.Books[series]
	if !e.live || book.Bar.Close == 0 {
		return join.Unbounded
	}
	in := &e.books.Instruments[series]
	return in.Closes(in.Closes(book.Bar.Time))
}

// awaited is the series whose row the account needs next, or -1.
func (e *engine) awaited() int { return e.order.Awaited() }

// take gives the account a series' next row.
func (e *engine) take(series int, row *market.Calibrated) {
	s := &e.series[series]
	s.Latest = *row
	if e.live && e.recorded == nil {
		e.noteTime(series)
	}
	s.Waiting = true
	e.Taken++
	e.enqueue(series)
	e.playReady()
}

// takeSome takes a series' rows for as long as it is the awaited one and nothing is written, and counts them. It
// takes at least one.
func (e *engine) takeSome(series int, rows []market.Calibrated) int {
	written := len(e.books.Ledger)
	for i := range rows {
		e.take(series, &rows[i])
		if len(e.books.Ledger) > written || e.err != nil || e.awaited() != series {
			return i + 1
		}
	}
	return len(rows)
}

// end tells the account that a series has no more rows. Its position closes at its last price.
func (e *engine) end(series int) {
	e.series[series].Ended = true
	e.enqueue(series)
	first := len(e.books.Ledger)
	e.books.Clear(series, trading.ByEnd)
	e.announce(first)
	if e.ended == len(e.series) {
		e.markEquity(e.books.Equity())
		e.writeStatement()
	}
	e.playReady()
}

// playReady plays the bars that close first, for as long as no series could still bring one as early.
func (e *engine) playReady() {
	for closes, ready := e.order.Ready(); ready; closes, ready = e.order.Ready() {
		e.play(closes)
		for _, arrival := range e.arrivals {
			e.enqueue(arrival.Series)
		}
	}
}

// gather makes arrivals of the waiting rows that close at a time, in the order of the series.
func (e *engine) gather(closes int64) {
	e.arrivals = e.arrivals[:0]
	e.barred = e.barred[:0]
	for series, found := e.order.Release(closes); found; series, found = e.order.Release(closes) {
		s := &e.series[series]
		s.Waiting = false
		if s.Hold.Opening != "" {
			e.dropHeldOpening(series, closes)
		}
		e.arrivals = append(e.arrivals, trading.Arrival{Series: series, Bar: s.Latest.Bar})
		e.barred = append(e.barred, e.whyBarred(series, closes))
	}
}
