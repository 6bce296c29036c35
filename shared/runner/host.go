// Package runner gives every streaming service its ordering, exactly-once output, snapshots, recovery and
// back-pressure. It shares each run's work among a service's replicas, and publishes the status of that work.
package runner

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

// Host is what a service runs in.
type Host struct {
	Bus   *bus.Bus
	Store store.Store
	Log   *slog.Logger
	// Strict is for a service with no other replicas, and ends it at the first error. Otherwise work is tried again,
	// or marked as failed.
	Strict bool
	// NoArchives keeps every machine's output out of the store, where nothing will read it.
	NoArchives bool
	// KeepsGoing makes a strict host mark work that can never succeed as failed, and go on with the rest.
	KeepsGoing bool
}

// Work is a service's part in a run. Starting it again after any failure must be safe.
type Work struct {
	// Key names its status.
	Key string
	Do  func(ctx context.Context, progress *Progress) error
}

// longestPause is the longest that a service waits before it tries again.
const longestPause = 5 * time.Second

// RetryPolicy is how a service tries again after any error, and logs each. A strict host tries only once.
func (h *Host) RetryPolicy(what string) retry.Policy {
	return retry.Policy{
		First:     100 * time.Millisecond,
		Longest:   longestPause,
		Retryable: func(error) bool { return !h.Strict },
		Notify:    func(err error) { h.Log.Warn("will try again", "work", what, "error", err) },
	}
}

// Retry repeats an action by the host's policy, until it succeeds or the context ends. A panic counts as an error.
func (h *Host) Retry(ctx context.Context, what string, action func() error) error {
	err := h.RetryPolicy(what).Do(ctx, func() error { return fault.Guard(action) })
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// Attempt does work from a queue, unless it has already ended, and publishes its status. It returns an error only if
// the work should be tried again, or the host is strict.
//
// The work's metrics end with it. After an error they stay for a while, since the next try may be here or elsewhere.
func (h *Host) Attempt(ctx context.Context, work Work) error {
	err := h.attempt(ctx, work)
	if err != nil && ctx.Err() == nil {
		metrics.ForgetUnlessSet(work.Key, 6*longestPause)
	} else {
		metrics.Forget(work.Key)
	}
	return err
}

// attempt is Attempt that leaves the metrics to its caller.
func (h *Host) attempt(ctx context.Context, work Work) error {
	status, revision, err := h.Bus.Statuses.Get(ctx, work.Key)
	if err != nil {
		return err
	}
	status.Key = work.Key
	showStatus(status)
	if status.Ended() {
		return nil
	}
	h.Log.Info("starting", "work", work.Key)
	publisher, err := startPublisher(ctx, h.Bus, status, revision)
	if err != nil {
		return err
	}
	err = fault.Scope(ctx, func(ctx context.Context) error { return work.Do(ctx, publisher.progress) })
	status = publisher.stop()

	status.Error = ""
	switch {
	case err == nil:
		h.Log.Info("done", "work", work.Key)
		status.Done = true
		return publisher.publish(ctx, status)
	case errors.Is(err, bus.ErrReplaced) || ctx.Err() != nil:
		return err
	case h.Strict && (!h.KeepsGoing || !fault.IsPermanent(err)):
		return err
	case fault.IsPermanent(err):
		h.Log.Error("failed", "work", work.Key, "error", err)
		status.Failed = true
		status.Error = err.Error()
		return publisher.publish(ctx, status)
	default:
		status.Error = err.Error()
		return errors.Join(err, publisher.publish(ctx, status))
	}
}
