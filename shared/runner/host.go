// Package runner gives every streaming service its ordering, exactly-once output, snapshots, recovery and back-pressure.
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// statusPeriod is how often progress is published.
const statusPeriod = 250 * time.Millisecond

// Host is what a service runs in.
type Host struct {
	Bus   *bus.Bus
	Store store.Store
	// Device opens the device for networks, given how many samples can be worked on side by side.
	Device func(samples int) (backend.Device, error)
	Log    *slog.Logger
	// Strict ends the service at the first error. Otherwise work is tried again, or marked as failed.
	Strict bool
}

// Work is a service's part in a run. Starting it again after any failure must be safe.
type Work struct {
	// Key names its status.
	Key string
	Do  func(ctx context.Context, progress *Progress) error
}

// Progress collects a status for publishing.
type Progress struct{ latest atomic.Pointer[bus.Status] }

// Count sets a status that has no detail.
func (p *Progress) Count(count int64) { p.latest.Store(&bus.Status{Count: count}) }

// Report sets the status.
func Report[Detail any](p *Progress, count, total int64, detail Detail) error {
	data, err := json.Marshal(detail)
	p.latest.Store(&bus.Status{Count: count, Total: total, Detail: data})
	return fault.Permanent(err)
}

// Serve does a service's work for every run, present and future, until the context ends.
func (h *Host) Serve(ctx context.Context, workOf func(bus.Run) []Work) error {
	group, ctx := errgroup.WithContext(ctx)
	started := map[string]bool{}
	group.Go(func() error {
		return h.Persevere(ctx, "runs", func() error {
			for run, err := range h.Bus.Runs.Watch(ctx, "*", true) {
				if fault.IsPermanent(err) {
					h.Log.Error("cannot read a run", "error", err)
					continue
				} else if err != nil {
					return err
				}
				if !started[run.Name] {
					started[run.Name] = true
					for _, work := range workOf(run) {
						group.Go(func() error { return h.Persevere(ctx, work.Key, func() error { return h.Attempt(ctx, work) }) })
					}
				}
			}
			return nil
		})
	})
	return group.Wait()
}

// ServeSeries is Serve for a service that works on each series alone.
func (h *Host) ServeSeries(ctx context.Context, workOf func(bus.Run, market.Series) []Work) error {
	return h.Serve(ctx, func(run bus.Run) (work []Work) {
		for _, history := range run.Series {
			work = append(work, workOf(run, history.Series)...)
		}
		return work
	})
}

// Persevere repeats an action, with growing pauses, until it succeeds or the context ends.
func (h *Host) Persevere(ctx context.Context, what string, action func() error) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := action()
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err == nil || h.Strict {
			return err
		}
		h.Log.Warn("will try again", "work", what, "error", err)
		if err := bus.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Attempt does work that has not yet ended, and publishes its status. It returns an error only if the
// work should be tried again, or the host is strict.
func (h *Host) Attempt(ctx context.Context, work Work) error {
	status, _, err := h.Bus.Statuses.Get(ctx, work.Key)
	if err != nil || status.Done || status.Failed {
		return err
	}
	h.Log.Info("starting", "work", work.Key)
	progress := &Progress{}
	progress.latest.Store(&status)
	working, stop := context.WithCancel(ctx)
	var publisher sync.WaitGroup
	publisher.Go(func() { h.publish(working, work.Key, progress) })
	err = work.Do(working, progress)
	stop()
	publisher.Wait()

	status = *progress.latest.Load()
	status.Key, status.Done, status.Failed, status.Error = work.Key, err == nil, fault.IsPermanent(err), ""
	switch {
	case err == nil:
		h.Log.Info("done", "work", work.Key)
	case errors.Is(err, bus.ErrReplaced):
		h.Log.Warn("replaced by another owner", "work", work.Key)
		return nil
	case ctx.Err() != nil || h.Strict:
		return err
	case status.Failed:
		h.Log.Error("failed", "work", work.Key, "error", err)
		status.Error, err = err.Error(), nil
	default:
		status.Error = err.Error()
	}
	return errors.Join(err, h.update(ctx, status))
}

func (h *Host) publish(ctx context.Context, key string, progress *Progress) {
	for published := progress.latest.Load(); bus.Sleep(ctx, statusPeriod) == nil; {
		if latest := progress.latest.Load(); latest != published {
			status := *latest
			status.Key = key
			// It is not cut short by the end of the work, so that it cannot land after the final status.
			if h.update(context.WithoutCancel(ctx), status) == nil {
				published = latest
			}
		}
	}
}

// update never takes back a "done", which a replaced owner that wakes up late would otherwise do.
func (h *Host) update(ctx context.Context, status bus.Status) error {
	if status.Done {
		return h.Bus.Statuses.Put(ctx, status.Key, status)
	}
	earlier, revision, err := h.Bus.Statuses.Get(ctx, status.Key)
	if err != nil || earlier.Done {
		return err
	}
	return h.Bus.Statuses.Replace(ctx, status.Key, revision, status)
}
