package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/metrics"
)

const (
	// statusDelay is how long a change of status waits, so that one write takes many changes.
	statusDelay = 250 * time.Millisecond
	// statusSpacing lengthens that wait for the work on a series, by so much for each piece of work in the process.
	// So the writes a second are bounded, however many series there are.
	statusSpacing = 5 * time.Millisecond
)

// publishers counts the pieces of work that this process is doing.
var publishers atomic.Int64

// Progress collects a status for publishing. The zero value publishes nothing.
type Progress struct {
	// Key is the work's.
	Key       string
	latest    atomic.Pointer[bus.Status]
	publisher *publisher
	onWait    func()
}

// WaitsForRoom says that the work cannot go on until its output has been read. Any goroutine may call it.
func (p *Progress) WaitsForRoom() {
	if p.onWait != nil {
		p.onWait()
	}
}

// Count sets a status that has no detail.
func (p *Progress) Count(count int64) { p.set(count, 0, nil) }

// Report sets the status.
func Report[Detail any](p *Progress, count, total int64, detail Detail) error {
	data, err := json.Marshal(detail)
	if err != nil {
		return fault.Permanent(err)
	}
	p.set(count, total, data)
	return nil
}

func (p *Progress) set(count, total int64, detail json.RawMessage) {
	was := p.latest.Load()
	if was != nil && was.Count == count && was.Total == total && was.Error == "" && bytes.Equal(was.Detail, detail) {
		return
	}
	p.latest.Store(&bus.Status{Key: p.Key, Count: count, Total: total, Detail: detail})
	if p.publisher != nil {
		p.publisher.schedule(p.publisher.delay())
	}
}

// publisher writes the status of one attempt at some work. While nothing changes it has no goroutine and no timer.
type publisher struct {
	bus      *bus.Bus
	progress *Progress
	owner    string
	ofSeries bool
	// background is for the writes on a timer. The end of the work does not cut one short, so that it cannot land
	// after the final status.
	background context.Context
	scheduled  atomic.Bool

	// mutex is held during a write on a timer, and guards what follows.
	mutex   sync.Mutex
	stopped bool
}

// startPublisher goes on from a stored status, which has a revision unless it is new.
func startPublisher(ctx context.Context, b *bus.Bus, status bus.Status, revision uint64) (*publisher, error) {
	owner, err := b.Owner(ctx)
	if err != nil {
		return nil, err
	}
	p := &publisher{
		bus:        b,
		owner:      owner,
		ofSeries:   metrics.Labels(status.Key)[2] != "",
		background: context.WithoutCancel(ctx),
	}
	p.progress = &Progress{Key: status.Key, publisher: p}
	p.progress.latest.Store(&status)
	publishers.Add(1)
	if revision != 0 && status.Owner != owner {
		p.schedule(statusDelay) // The status would look stale until the work moved, which may be hours away.
	}
	return p, nil
}

func (p *publisher) delay() time.Duration {
	if !p.ofSeries {
		return statusDelay
	}
	return SeriesStatusDelay(int(publishers.Load()))
}

// SeriesStatusDelay is how long the status of a series' stage may lag, in a process with so many pieces of work.
func SeriesStatusDelay(pieces int) time.Duration {
	return max(statusDelay, statusSpacing*time.Duration(pieces))
}

// schedule has the latest status written after a delay, unless a write is already due.
func (p *publisher) schedule(delay time.Duration) {
	if p.scheduled.CompareAndSwap(false, true) {
		time.AfterFunc(delay, p.publishLatest)
	}
}

func (p *publisher) publishLatest() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.stopped {
		return
	}
	p.scheduled.Store(false)
	err := fault.Guard(func() error { return p.publish(p.background, *p.progress.latest.Load()) })
	if err != nil {
		p.schedule(p.delay())
	}
}

// stop ends the writes on a timer, and returns the latest status.
func (p *publisher) stop() bus.Status {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stopped = true
	publishers.Add(-1)
	return *p.progress.latest.Load()
}

// publish never takes back a "done", which a replaced owner that wakes up late would otherwise do.
func (p *publisher) publish(ctx context.Context, status bus.Status) error {
	status.Owner = p.owner
	showStatus(status)
	if status.Done {
		return p.bus.Statuses.Put(ctx, status.Key, status)
	}
	for {
		earlier, revision, err := p.bus.Statuses.Get(ctx, status.Key)
		if err != nil || earlier.Done {
			return err
		}
		err = p.bus.Statuses.Replace(ctx, status.Key, revision, status)
		if !errors.Is(err, bus.ErrConflict) {
			return err
		}
	}
}

// showStatus sets a status's metrics. Work that is done has nothing more to show.
func showStatus(status bus.Status) {
	if status.Done {
		metrics.Forget(status.Key)
		return
	}
	metrics.Rows.Set(status.Key, float64(status.Count))
	metrics.Trouble.Set(status.Key, metrics.Flag(status.Error != "")+metrics.Flag(status.Failed))
}
