package executor

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/trading"
)

// glance is how often an account that waits for bars looks at the clock.
const glance = 100 * time.Millisecond

// listener brings the events to the account of a run that follows its bars.
type listener struct {
	*desk
	command atomic.Pointer[bus.Command]
	wake    chan struct{}
	// gateway is nil with the simulated broker.
	gateway *gateway
	// heldUp is since when the awaited series has kept another waiting.
	heldUp time.Time
}

func listen(ctx context.Context, h *runner.Host, run bus.Run, d *desk) (l *listener, err error) {
	l = &listener{desk: d, wake: make(chan struct{}, 1)}
	command, _, err := h.Bus.Commands.Get(ctx, run.Name)
	if l.command.Store(&command); err == nil && run.Settings.Remote() {
		l.gateway, err = openGateway(ctx, h, run, d, l.rouse)
	}
	if err != nil {
		return nil, err
	}
	go h.Bus.Commands.Follow(ctx, run.Name, func(command bus.Command) {
		l.command.Store(&command)
		l.rouse()
	})
	go func() {
		for run.Live && bus.Sleep(ctx, glance) == nil {
			l.rouse()
		}
	}()
	return l, nil
}

func (l *listener) rouse() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *listener) hear(catching bool, has func(series int) bool, ledger []trading.Entry) ([]trading.Entry, error) {
	if l.broker.Ledger = ledger; catching {
		l.replay()
		return l.broker.Ledger, l.failure()
	}
	now := l.wall()
	if l.gateway != nil {
		l.gateway.hear(now)
	}
	if l.obey(*l.command.Load(), now.Unix()); l.live {
		l.release(has, now)
	}
	return l.broker.Ledger, l.failure()
}

// release goes on without a series that has kept the others waiting past the deadline, until it has a bar again.
func (l *listener) release(has func(series int) bool, now time.Time) {
	for series := range l.Heads {
		if l.Heads[series].Skipped && has(series) {
			l.apply(l.about(series, trading.Entry{Time: now.Unix(), Kind: trading.Rejoined}))
		}
	}
	awaited, othersWait := l.want(), false
	for series := range l.Heads {
		othersWait = othersWait || series != awaited && (l.Heads[series].Waiting || has(series))
	}
	switch {
	case !othersWait || has(awaited):
		l.heldUp = time.Time{}
	case l.heldUp.IsZero():
		l.heldUp = now
	case now.Sub(l.heldUp).Seconds() >= l.terms.Deadline:
		// heldUp stays, so that any others which are as late go too.
		l.apply(l.about(awaited, trading.Entry{Time: now.Unix(), Kind: trading.Skipped}))
	}
}

// earlyBy is how far the clock of whoever makes the bars may be ahead of ours.
const earlyBy = 10

// timing says what is wrong with a series' waiting bar at some time, if anything is. It is late if it closed more
// than its own length before. One that has not closed yet is on the wrong clock, and may be hours old.
func (d *desk) timing(series int, now int64) string {
	in := &d.broker.Instruments[series]
	switch age := now - in.Closes(d.Heads[series].Row.Time); {
	case age > int64(in.Timeframe):
		return "late_bar"
	case age < -earlyBy:
		return "early_bar"
	}
	return ""
}

// tick records the time, where that changes the timing of a waiting bar. The bar being taken counts as one.
func (d *desk) tick(taking int) {
	now := d.wall().Unix()
	for series := range d.Heads {
		if (series == taking || d.Heads[series].Waiting) && d.timing(series, now) != d.timing(series, d.Clock) {
			d.apply(trading.Entry{Time: now, Kind: trading.Ticked})
		}
	}
}
