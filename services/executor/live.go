package executor

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

const (
	// tickPeriod is how often a live account looks for series that are late, or that are back.
	tickPeriod = 100 * time.Millisecond
	// longestPatience bounds the wait for a bar that is known to be on its way, and recheckAfter is how long that
	// knowledge is trusted.
	longestPatience = 2 * time.Minute
	recheckAfter    = time.Second
)

// poller brings the events to the account of a run that follows its bars as they come.
type poller struct {
	*engine
	// commands is the operator's log, as last seen.
	commands atomic.Pointer[bus.Command]
	// wakes ends the runner's wait for a row, and ticked says that a tickPeriod has passed.
	wakes  chan struct{}
	ticked atomic.Bool
	// onItsWay reports whether a series' next bar is somewhere in the services.
	onItsWay func(series int) bool
	// heldUpSince is when the account began to wait. All the series that are late for that bar share it. nextCheck is
	// when onItsWay may be asked again.
	heldUpSince, nextCheck time.Time
}

func newPoller(e *engine) *poller {
	p := &poller{engine: e, wakes: make(chan struct{}, 1)}
	p.commands.Store(&bus.Command{})
	return p
}

// connect reads the operator's commands so far, and follows them and the clock until the context ends.
func (p *poller) connect(ctx context.Context, b *bus.Bus, run bus.Run) error {
	commands, _, err := b.Commands.Get(ctx, run.Name)
	if err != nil {
		return err
	}
	p.commands.Store(&commands)
	p.onItsWay = func(series int) bool { return isOnItsWay(ctx, b, run, series) }
	fault.Go(ctx, func() {
		b.Commands.Follow(ctx, run.Name, func(commands bus.Command) {
			p.commands.Store(&commands)
			p.wake()
		})
	})
	fault.Go(ctx, func() {
		for retry.Sleep(ctx, tickPeriod) == nil {
			p.ticked.Store(true)
			p.wake()
		}
	})
	return nil
}

// isOnItsWay reports whether a series has published more bars than the ledger has taken, or has lost its publisher for
// the moment. Then a service is restarting, and the series itself is not late. A bus that cannot say counts as that.
func isOnItsWay(ctx context.Context, b *bus.Bus, run bus.Run, series int) bool {
	topic := run.Topic(bus.Bars, run.Series[series].Series)
	published, _, err := bus.Tail(ctx, b, topic, wire.Bars)
	if err != nil {
		return true
	}
	committed, _, err := bus.Tail(ctx, b, run.Account(bus.Ledger), trading.LedgerSchema)
	if err != nil || series >= len(committed.Inputs) || published.Next() > committed.Inputs[series] {
		return true
	}
	status, err := b.Status(ctx, topic.Key())
	return err != nil || status.Stale
}

func (p *poller) wake() {
	select {
	case p.wakes <- struct{}{}:
	default:
	}
}

// poll applies the events that have come. The runner calls it before each step and each wait, and says which series
// have a row at hand.
func (p *poller) poll(recovering bool, hasRow func(series int) bool) {
	if recovering {
		p.repeatEvents()
		return
	}
	now := p.wall()
	p.broker.Poll(now)
	p.obey(*p.commands.Load(), now.Unix())
	if !p.live {
		return
	}
	if awaited := p.awaited(); awaited >= 0 && hasRow(awaited) {
		p.heldUpSince = time.Time{}
	}
	// These two look at every series, so they go by the clock and not by the bars.
	if p.ticked.Swap(false) {
		p.rejoin(hasRow, now)
		p.skipLate(hasRow, now)
	}
}

// rejoin takes back the skipped series that have a row again.
func (p *poller) rejoin(hasRow func(series int) bool, now time.Time) {
	for series := range p.series {
		if p.series[series].Skipped && hasRow(series) {
			p.Report(series, trading.Entry{Time: now.Unix(), Kind: trading.Rejoined})
		}
	}
}

// skipLate goes on without each series that has kept the others waiting past the deadline.
func (p *poller) skipLate(hasRow func(series int) bool, now time.Time) {
	for {
		awaited := p.awaited()
		if awaited < 0 || hasRow(awaited) || !p.othersWait(hasRow) {
			p.heldUpSince = time.Time{}
			return
		}
		if p.heldUpSince.IsZero() {
			p.heldUpSince = now
		}
		if !p.isLate(awaited, now) {
			return
		}
		p.Report(awaited, trading.Entry{Time: now.Unix(), Kind: trading.Skipped})
	}
}

func (p *poller) othersWait(hasRow func(series int) bool) bool {
	if len(p.merger.waiting) > 0 {
		return true
	}
	for series := range p.series {
		if hasRow(series) {
			return true
		}
	}
	return false
}

// isLate decides whether the wait for a series is over. A bar that is on its way gets longer than the deadline, but no
// more than half of its own length, so that the bars which wait behind it are still on time.
func (p *poller) isLate(series int, now time.Time) bool {
	waited := now.Sub(p.heldUpSince)
	length := time.Duration(p.books.Instruments[series].Timeframe) * time.Second
	switch {
	case waited.Seconds() < p.settings.Deadline:
		return false
	case waited >= min(length/2, longestPatience):
		return true
	case now.Before(p.nextCheck):
		return false
	case p.onItsWay(series):
		p.nextCheck = now.Add(recheckAfter)
		return false
	}
	return true
}
