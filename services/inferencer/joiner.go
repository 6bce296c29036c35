package inferencer

import (
	"math"
	"time"

	"github.com/barcast/barcast/shared/join"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

// A joinEntry is a row of a joint run's log of frames.
type joinEntry struct {
	// Time is a frame's closing time, or the clock's at an event.
	Time int64
	Kind string
	// Nodes counts a frame's bars.
	Nodes int64
	// An event concerns a Series. Its Step is one more than the rows and ends that had been taken.
	Series, Step int64
}

// The kinds of entry. The last two are events: the join goes on without a series, or waits for it again.
const (
	framed   = "frame"
	skipped  = "skip"
	rejoined = "rejoin"
)

var joinSchema = wire.Schema[joinEntry]{
	wire.Time("time", func(e *joinEntry) *int64 { return &e.Time }),
	wire.Text("kind", 8, func(e *joinEntry) *string { return &e.Kind }),
	wire.Number("nodes", func(e *joinEntry) *int64 { return &e.Nodes }),
	wire.Number("series", func(e *joinEntry) *int64 { return &e.Series }),
	wire.Number("step", func(e *joinEntry) *int64 { return &e.Step }),
}

// joinState is what a snapshot holds of the join.
type joinState struct {
	Series []joinedSeries
	// Taken counts the rows and the ends of all the series.
	Taken int64
	// Frames counts those so far, of which the last closed at Closed.
	Frames, Closed int64
}

type joinedSeries struct {
	// Row is the last of the Seen rows that have been taken. It is Held until its frame is whole.
	Row                  market.Features
	Seen                 int64
	Held, Ended, Skipped bool
}

// A joined is a frame, or a lone bar that came after its frame and is only passed on.
type joined struct {
	market.Frame
	late bool
}

// A joiner makes frames of the rows of a run's series.
type joiner struct {
	*joinState
	listings []market.Listing
	// follows is set where a series' next row may not exist yet.
	follows bool
	order   join.Order
	// made is the frames that nobody has collected, whose nodes are cut from slab.
	made []joined
	slab []market.Node
}

func newJoiner(state *joinState, listings []market.Listing, follows bool) *joiner {
	*state = joinState{Series: make([]joinedSeries, len(listings)), Closed: math.MinInt64}
	j := &joiner{joinState: state, listings: listings, follows: follows}
	j.restore()
	return j
}

// restore makes the order from the state.
func (j *joiner) restore() {
	j.order = join.NewOrder(len(j.Series))
	for series := range j.Series {
		j.enqueue(series)
	}
}

func (j *joiner) enqueue(series int) {
	switch s := &j.Series[series]; {
	case s.Held:
		j.order.Hold(series, j.listings[series].Closes(s.Row.Time))
	case s.Ended || s.Skipped:
		j.order.Ignore(series)
	default:
		j.order.Await(series, j.soonest(series))
	}
}

// soonest is the earliest that a series' next bar can close. A long bar is an hour shorter when the clocks change.
func (j *joiner) soonest(series int) int64 {
	s := &j.Series[series]
	if !j.follows || s.Seen == 0 {
		return join.Unbounded
	}
	listing := j.listings[series]
	next := listing.Closes(listing.Closes(s.Row.Time))
	if listing.Timeframe > market.Hour {
		next -= int64(market.Hour)
	}
	return next
}

func (j *joiner) length(series int) time.Duration {
	return time.Duration(j.listings[series].Timeframe) * time.Second
}

// take gives the join the next row of the awaited series, and appends the entries of the frames that are then whole.
func (j *joiner) take(series int, row *market.Features, out []joinEntry) []joinEntry {
	s := &j.Series[series]
	s.Row = *row
	s.Seen++
	j.Taken++
	closes := j.listings[series].Closes(row.Time)
	s.Held = closes > j.Closed
	if !s.Held {
		frame := market.Frame{Closes: closes, Nodes: []market.Node{j.node(series)}}
		j.made = append(j.made, joined{Frame: frame, late: true})
	}
	j.enqueue(series)
	return j.release(out)
}

// end tells the join that the awaited series has no more rows.
func (j *joiner) end(series int, out []joinEntry) []joinEntry {
	j.Series[series].Ended = true
	j.Taken++
	j.enqueue(series)
	return j.release(out)
}

// apply appends an event, and all that follows from it.
func (j *joiner) apply(event joinEntry, out []joinEntry) []joinEntry {
	event.Step = j.Taken + 1
	j.Series[event.Series].Skipped = event.Kind == skipped
	j.enqueue(int(event.Series))
	return j.release(append(out, event))
}

func (j *joiner) node(series int) market.Node {
	s := &j.Series[series]
	return market.Node{Series: series, Seen: s.Seen - 1, Features: s.Row}
}

func (j *joiner) release(out []joinEntry) []joinEntry {
	for closes, ready := j.order.Ready(); ready; closes, ready = j.order.Ready() {
		first := len(j.slab)
		for series, found := j.order.Release(closes); found; series, found = j.order.Release(closes) {
			j.slab = append(j.slab, j.node(series))
			j.Series[series].Held = false
			j.enqueue(series)
		}
		nodes := j.slab[first:]
		j.made = append(j.made, joined{Frame: market.Frame{Closes: closes, Nodes: nodes}})
		j.Frames++
		j.Closed = closes
		out = append(out, joinEntry{Time: closes, Kind: framed, Nodes: int64(len(nodes))})
	}
	return out
}

// collect gives the frames since its last call. They are valid until the join is next given anything.
func (j *joiner) collect() []joined {
	made := j.made
	j.made = j.made[:0]
	j.slab = j.slab[:0]
	return made
}
