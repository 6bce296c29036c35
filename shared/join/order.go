// Package join puts the bars of several series in the order of their closing times.
//
// The series arrive apart. So whoever joins them takes one row of each series, and holds it. The rows that close first
// are released once no other series could still bring one as early, and the next rows of their series are then awaited.
package join

import (
	"container/heap"
	"iter"
	"math"
)

// Unbounded is the soonest that a bar can close where nothing is known of it. Its series is heard before any release.
const Unbounded = math.MinInt64

// Order says which series to hear next, and which rows to release. It keeps the series in two queues, so that a bar's
// work hardly grows with their number. It holds no rows, and is made again from its owner's state after a restart.
type Order struct {
	// awaited has the series whose next row is needed, by the soonest that this can close. An entry that no longer
	// matches its series' wait is dropped when it comes to the front.
	awaited queue
	waits   []wait
	// held has the series whose row has not been released, by its closing time.
	held queue
}

type wait struct {
	active  bool
	soonest int64
}

// NewOrder is an order of some number of series, of which none is yet awaited.
func NewOrder(series int) Order { return Order{waits: make([]wait, series)} }

// Await asks for a series' next row, which cannot close before some time.
func (o *Order) Await(series int, soonest int64) {
	o.waits[series] = wait{active: true, soonest: soonest}
	o.awaited.add(soonest, series)
}

// Hold records that a series' row has come, and when it closes.
func (o *Order) Hold(series int, closes int64) {
	o.Ignore(series)
	o.held.add(closes, series)
}

// Ignore stops the wait for a series that has ended or is late.
func (o *Order) Ignore(series int) { o.waits[series] = wait{} }

// Awaited is the series whose row is needed next, or -1.
func (o *Order) Awaited() int {
	for q := &o.awaited; len(*q) > 0; q.dropFront() {
		front := (*q)[0]
		if o.waits[front.series] == (wait{active: true, soonest: front.time}) {
			return front.series
		}
	}
	return -1
}

// Ready gives the closing time of the first held rows, unless some series could still bring one as early.
func (o *Order) Ready() (closes int64, ok bool) {
	awaited := o.Awaited()
	if len(o.held) == 0 {
		return 0, false
	}
	closes = o.held[0].time
	return closes, awaited < 0 || o.waits[awaited].soonest > closes
}

// Release lets go of the first held row if that closes at a time, and gives its series. Of several, the first series
// comes first.
func (o *Order) Release(closes int64) (series int, ok bool) {
	if len(o.held) == 0 || o.held[0].time != closes {
		return 0, false
	}
	series = o.held[0].series
	o.held.dropFront()
	return series, true
}

// Holding counts the held rows.
func (o *Order) Holding() int { return len(o.held) }

// Held gives the series that have a held row, in no order.
func (o *Order) Held() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, entry := range o.held {
			if !yield(entry.series) {
				return
			}
		}
	}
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
