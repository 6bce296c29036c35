// Package retry repeats what may work later, with pauses that double. Each pause is moved at random by up to a quarter,
// so that those who failed together do not come back together.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/barcast/barcast/shared/fault"
)

const jitter = 0.25

// Policy says how to retry. First and Longest are required.
type Policy struct {
	// First is the first pause. Later ones double until they reach Longest.
	First, Longest time.Duration
	// GiveUpAfter bounds the time of all tries together. Zero sets no bound.
	GiveUpAfter time.Duration
	// Retryable says which errors are worth another try. If it is nil, all are but those marked by fault.Permanent.
	Retryable func(error) bool
	// Notify, if set, is given each error that will be followed by another try.
	Notify func(error)
}

// Do calls action until it succeeds, the policy gives up, or the context ends. It returns the action's last error,
// or the context's if that ended while another try was due.
func (p Policy) Do(ctx context.Context, action func() error) error {
	began := time.Now()
	pauses := p.Pauses()
	for {
		err := action()
		if err == nil || !p.retryable(err) {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if p.GiveUpAfter > 0 && time.Since(began) >= p.GiveUpAfter {
			return err
		}
		if p.Notify != nil {
			p.Notify(err)
		}
		if err := pauses.Wait(ctx); err != nil {
			return err
		}
	}
}

func (p Policy) retryable(err error) bool {
	if p.Retryable != nil {
		return p.Retryable(err)
	}
	return !fault.IsPermanent(err)
}

// Pauses are a policy's pauses alone, for a loop that polls, or that starts afresh after a success.
type Pauses struct{ schedule backoff.ExponentialBackOff }

// Pauses starts at the first pause.
func (p Policy) Pauses() *Pauses {
	return &Pauses{backoff.ExponentialBackOff{
		InitialInterval:     p.First,
		MaxInterval:         p.Longest,
		Multiplier:          2,
		RandomizationFactor: jitter,
	}}
}

// Next gives the length of the next pause.
func (p *Pauses) Next() time.Duration { return p.schedule.NextBackOff() }

// Wait sleeps for the next pause, unless the context ends first.
func (p *Pauses) Wait(ctx context.Context) error { return Sleep(ctx, p.Next()) }

// Reset goes back to the first pause.
func (p *Pauses) Reset() { p.schedule.Reset() }

// Sleep waits for a while, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
