package join

import "time"

const (
	// TickPeriod is how often a live join looks for series that are late, or that are back.
	TickPeriod = 100 * time.Millisecond
	// longestPatience bounds the wait for a bar that is known to be on its way, and recheckAfter is how long that
	// knowledge is trusted.
	longestPatience = 2 * time.Minute
	recheckAfter    = time.Second
)

// Patience decides when a live join goes on without a series.
type Patience struct {
	// Deadline is the seconds for which a series may keep the others waiting.
	Deadline float64
	// OnItsWay reports whether a series' next bar is somewhere in the services.
	OnItsWay func(series int) bool

	// heldUpSince is when the wait began. All the series that are late for that bar share it. nextCheck is when
	// OnItsWay may be asked again.
	heldUpSince, nextCheck time.Time
}

// Reset says that no series is kept waiting.
func (p *Patience) Reset() { p.heldUpSince = time.Time{} }

// Late gives the awaited series if it has kept others waiting for too long, and otherwise -1. hasRow says whether a
// series has a row at hand, and length gives that of its bars.
func (p *Patience) Late(order *Order, hasRow func(int) bool, length func(int) time.Duration, now time.Time) int {
	awaited := order.Awaited()
	if awaited < 0 || hasRow(awaited) || !order.OthersWait(hasRow) {
		p.Reset()
		return -1
	}
	if p.heldUpSince.IsZero() {
		p.heldUpSince = now
	}
	if !p.isOver(awaited, length(awaited), now) {
		return -1
	}
	return awaited
}

// isOver decides whether the wait for a series is over. A bar that is on its way gets longer than the deadline, but no
// more than half of its own length, so that the bars which wait behind it are still on time.
func (p *Patience) isOver(series int, length time.Duration, now time.Time) bool {
	waited := now.Sub(p.heldUpSince)
	switch {
	case waited.Seconds() < p.Deadline:
		return false
	case waited >= min(length/2, longestPatience):
		return true
	case now.Before(p.nextCheck):
		return false
	case p.OnItsWay(series):
		p.nextCheck = now.Add(recheckAfter)
		return false
	}
	return true
}

// OthersWait reports whether any row is held, or is at hand.
func (o *Order) OthersWait(hasRow func(series int) bool) bool {
	if o.Holding() > 0 {
		return true
	}
	for series := range o.waits {
		if hasRow(series) {
			return true
		}
	}
	return false
}
