package executor

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/join"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/trading"
)

// poller brings the events to the account of a run that follows its bars as they come.
type poller struct {
	*engine
	// commands is the operator's log, as last seen.
	commands atomic.Pointer[bus.Command]
	// wakes ends the runner's wait for a row, and ticked says that a join.TickPeriod has passed.
	wakes    chan struct{}
	ticked   atomic.Bool
	patience join.Patience
}

func newPoller(e *engine) *poller {
	p := &poller{engine: e, wakes: make(chan struct{}, 1)}
	p.patience.Deadline = e.settings.Deadline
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
	p.patience.OnItsWay = func(series int) bool { return isOnItsWay(ctx, b, run, series) }
	fault.Go(ctx, func() {
		b.Commands.Follow(ctx, run.Name, func(commands bus.Command) {
			p.commands.Store(&commands)
			p.wake()
		})
	})
	fault.Go(ctx, func() {
		for retry.Sleep(ctx, join.TickPeriod) == nil {
			p.ticked.Store(true)
			p.wake()
		}
	})
	return nil
}

// isOnItsWay reports whether a series' next bar is somewhere before the ledger. A bus that cannot say counts as that.
func isOnItsWay(ctx context.Context, b *bus.Bus, run bus.Run, series int) bool {
	committed, _, err := bus.Tail(ctx, b, run.Account(bus.Ledger), trading.LedgerSchema)
	if err != nil || series >= len(committed.Inputs) {
		return true
	}
	return b.IsBarOnItsWay(ctx, run.Topic(bus.Bars, run.Series[series].Series), committed.Inputs[series])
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
		p.patience.Reset()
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
	length := func(series int) time.Duration {
		return time.Duration(p.books.Instruments[series].Timeframe) * time.Second
	}
	for {
		late := p.patience.Late(&p.order, hasRow, length, now)
		if late < 0 {
			return
		}
		p.Report(late, trading.Entry{Time: now.Unix(), Kind: trading.Skipped})
	}
}
