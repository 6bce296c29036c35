// Package runner gives every streaming service its ordering, exactly-once output, snapshots, recovery and back-pressure.
package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/settings"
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
	OANDA  *oanda.Client
	settings.Feed
	// Strict is for a service with no other replicas, and ends it at the first error. Otherwise work is tried again, or marked as failed.
	Strict bool
}

// Work is a service's part in a run. Starting it again after any failure must be safe.
type Work struct {
	// Key names its status.
	Key string
	Do  func(ctx context.Context, progress *Progress) error
}

// Progress collects a status for publishing.
type Progress struct {
	latest atomic.Pointer[bus.Status]
	// Key is the work's.
	Key string
}

// Count sets a status that has no detail.
func (p *Progress) Count(count int64) { p.latest.Store(&bus.Status{Count: count}) }

// Report sets the status.
func Report[Detail any](p *Progress, count, total int64, detail Detail) error {
	data, err := json.Marshal(detail)
	if was := p.latest.Load(); was == nil || was.Count != count || was.Error != "" || !bytes.Equal(was.Detail, data) {
		p.latest.Store(&bus.Status{Count: count, Total: total, Detail: data})
	}
	return fault.Permanent(err)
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
		gauge(status)
		return err
	}
	h.Log.Info("starting", "work", work.Key)
	progress := &Progress{Key: work.Key}
	progress.latest.Store(&status)
	working, stop := context.WithCancel(ctx)
	var publisher sync.WaitGroup
	publisher.Go(func() { h.publish(working, work.Key, progress) })
	err = fault.Scope(working, func(ctx context.Context) error { return work.Do(ctx, progress) })
	stop()
	publisher.Wait()

	status = *progress.latest.Load()
	status.Key, status.Done, status.Failed, status.Error = work.Key, err == nil, fault.IsPermanent(err), ""
	switch {
	case err == nil:
		h.Log.Info("done", "work", work.Key)
	case errors.Is(err, bus.ErrReplaced):
		return err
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

// gauge shows a status to Prometheus. Work that is done has nothing more to show.
func gauge(status bus.Status) {
	if status.Done {
		metrics.Forget(status.Key)
	} else if status.Key != "" {
		metrics.Rows.WithLabelValues(metrics.Labels(status.Key)...).Set(float64(status.Count))
		metrics.Trouble.WithLabelValues(metrics.Labels(status.Key)...).Set(metrics.Flag(status.Error != "") + metrics.Flag(status.Failed))
	}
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
	if gauge(status); status.Done {
		return h.Bus.Statuses.Put(ctx, status.Key, status)
	}
	earlier, revision, err := h.Bus.Statuses.Get(ctx, status.Key)
	if err != nil || earlier.Done {
		return err
	}
	return h.Bus.Statuses.Replace(ctx, status.Key, revision, status)
}
