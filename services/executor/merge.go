package executor

import (
	"container/heap"
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// The series arrive apart, and the account must see their bars in the order of their closing times. So the engine
// takes one row of each series and lets it wait. It plays the rows that close first once no other series could still
// bring one as early, and then awaits the next row of those series.

// merger has the series in two queues, so that a bar's work hardly grows with their number.
type merger struct {
	// awaited has the series whose next row is needed, by the earliest time at which that can close. A series that
	// has stopped being awaited is dropped when it comes to the front.
	awaited queue
	// waiting has the series whose row has not been played, by its closing time.
	waiting queue
	ended   int
}

type queued struct {
	time   int64
	series int
}

// queue is a heap that has the earliest time at its front, and of equal times the first series.
type queue []queued

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q queue) Less(i, j int) bool {
	return q[i].time < q[j].time || q[i].time == q[j].time && q[i].series < q[j].series
}

// Push and Pop only complete heap.Interface. They pass no value, which would cost an allocation for each bar.
func (*queue) Push(any) {}
func (q *queue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}

// add and dropFront skip the heap's work for a queue of one, which is all that a run of one series ever has.
func (q *queue) add(time int64, series int) {
	*q = append(*q, queued{time, series})
	if len(*q) > 1 {
		heap.Push(q, nil)
	}
}

func (q *queue) dropFront() {
	if len(*q) == 1 {
		*q = (*q)[:0]
		return
	}
	heap.Pop(q)
}

// enqueue puts a series where its state says that it belongs.
func (e *engine) enqueue(series int) {
	switch s := &e.series[series]; {
	case s.Waiting:
		e.merger.waiting.add(e.books.Instruments[series].Closes(s.Latest.Time), series)
	case s.Ended:
		e.merger.ended++
	case !s.Skipped:
		e.merger.awaited.add(e.soonest(series), series)
	}
}

// soonest is the earliest that a series' next bar can close. A replay has every row at hand and looks at each before
// it goes on, so there it is no bound at all.
func (e *engine) soonest(series int) int64 {
	book := &e.Account.Books[series]
	if !e.live || book.Bar.Close == 0 {
		return math.MinInt64
	}
	in := &e.books.Instruments[series]
	return in.Closes(in.Closes(book.Bar.Time))
}

// awaited is the series whose row the account needs next, or -1.
func (e *engine) awaited() int {
	for q := &e.merger.awaited; len(*q) > 0; q.dropFront() {
		front := (*q)[0]
		s := &e.series[front.series]
		if !s.Waiting && !s.Ended && !s.Skipped && front.time == e.soonest(front.series) {
			return front.series
		}
	}
	return -1
}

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
	if e.merger.ended == len(e.series) {
		e.markEquity(e.books.Equity())
		e.writeStatement()
	}
	e.playReady()
}

// playReady plays the bars that close first, for as long as no series could still bring one as early.
func (e *engine) playReady() {
	for {
		awaited := e.awaited()
		if len(e.merger.waiting) == 0 {
			return
		}
		closes := e.merger.waiting[0].time
		if awaited >= 0 && e.soonest(awaited) <= closes {
			return
		}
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
	for q := &e.merger.waiting; len(*q) > 0 && (*q)[0].time == closes; q.dropFront() {
		series := (*q)[0].series
		s := &e.series[series]
		s.Waiting = false
		if s.Hold.Opening != "" {
			e.dropHeldOpening(series, closes)
		}
		e.arrivals = append(e.arrivals, trading.Arrival{Series: series, Bar: s.Latest.Bar})
		e.barred = append(e.barred, e.whyBarred(series, closes))
	}
}
