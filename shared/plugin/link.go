package plugin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// Link is a stage's way to its run's plug-in. One goroutine uses it, and its sessions, at a time.
type Link struct {
	name   string
	caller *bus.Caller
	store  store.Store
	run    bus.Run
	// message is used afresh for each call.
	message []byte

	// description has no role until the plug-in has been reached.
	description Description
	// trouble is the failure of the last call of a live run, and failedAt is when that call's bar closed.
	trouble  string
	failedAt int64
}

// NewLink does not yet call the plug-in, so a live account goes on even while nobody serves that.
func NewLink(b *bus.Bus, s store.Store, run bus.Run) (*Link, error) {
	if b == nil {
		return nil, fault.Permanent(errors.New("--plugin works only with run, replay and trade"))
	}
	name, _ := settings.SplitHash(run.Settings.Plugin)
	if err := bus.CheckName(name); err != nil {
		return nil, fault.Permanent(fmt.Errorf("%q is no plug-in's name, and services run no commands", name))
	}
	return &Link{name: name, caller: b.Caller(name), store: s, run: run}, nil
}

// Describe asks whoever serves a name for its description. The error matches bus.ErrNotServed if nobody does.
func Describe(ctx context.Context, b *bus.Bus, name string) (Description, error) {
	link := Link{caller: b.Caller(name)}
	answer, err := link.try(ctx, request{Call: describeCall})
	return answer.Description, err
}

// try makes a call once. An error that comes from the plug-in itself is permanent.
func (l *Link) try(ctx context.Context, asked request) (reply, error) {
	message, err := asked.appendTo(l.message[:0])
	if err != nil {
		return reply{}, err
	}
	if asked.Call != fitCall { // A training span is too large to keep room for.
		l.message = message
	}
	data, err := l.caller.Call(ctx, message)
	if err != nil {
		return reply{}, err
	}
	answer, err := store.Unseal[reply]("its host's answer", data)
	if answer.Error != "" {
		return answer, fault.Permanent(errors.New(answer.Error))
	}
	return answer, err
}

// call waits for a host that has gone to come back, unless the last call has already waited in vain.
func (l *Link) call(ctx context.Context, asked request) (answer reply, err error) {
	var gone time.Time
	again := retry.Policy{First: 20 * time.Millisecond, Longest: 250 * time.Millisecond}
	again.Retryable = func(err error) bool {
		if gone.IsZero() {
			gone = time.Now()
		}
		return errors.Is(err, bus.ErrNotServed) && l.trouble == "" && time.Since(gone) < l.run.Settings.AnswerTimeout()
	}
	err = again.Do(ctx, func() (err error) {
		answer, err = l.try(ctx, asked)
		return err
	})
	if errors.Is(err, bus.ErrNotServed) {
		return answer, fmt.Errorf("%w: start `barcast serve plugin COMMAND --name %s`", bus.ErrNotServed, l.name)
	}
	return answer, err
}

// describe makes sure that the plug-in's description is known, and that it has a role.
func (l *Link) describe(ctx context.Context, role string) error {
	if l.description.Role == role {
		return nil
	}
	answer, err := l.call(ctx, request{Call: describeCall})
	if err != nil {
		return err
	}
	if answer.Description.Role != role {
		return fault.Permanent(fmt.Errorf("it is now a %s, and the run began with a %s", answer.Description.Role, role))
	}
	l.description = answer.Description
	return nil
}

// Trouble says why the plug-in gave a live run no answer when it was last asked. Otherwise it is empty.
func (l *Link) Trouble() string { return l.trouble }

// tolerates reports whether the run goes on without an answer for the bars up to one that closed at a time. Only a
// live run does, since its account must still be looked after. A fault in its history stops it before it trades.
func (l *Link) tolerates(failure error, closes int64) bool {
	if !l.run.Live || fault.IsPermanent(failure) && closes <= int64(l.run.Settings.TradeFrom) {
		return false
	}
	slog.Error("the plug-in gave no answer, so nothing opens",
		"run", l.run.Name, "closed", market.Stamp(closes), "error", failure)
	l.trouble = failure.Error()
	l.failedAt = closes
	return true
}

// hasFailed reports whether a call about bars that closed at a time has just failed. The run's other series then do
// without one too, so that a stall holds up the account only once.
func (l *Link) hasFailed(closes int64) bool { return l.trouble != "" && closes == l.failedAt }
