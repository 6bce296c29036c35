package console

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/barcast/barcast/client"
)

const (
	// A snapshot serves for shortestUse, or for restFactor times as long as it took to read. So however large the
	// system and however many the pages, the console takes a bounded share of the bus.
	shortestUse = 700 * time.Millisecond
	restFactor  = 5
	// snapshotTimeout is long enough for thousands of series.
	snapshotTimeout = time.Minute
	// pingTimeout is how long NATS may be silent before it counts as out of reach.
	pingTimeout = 3 * time.Second
)

// errUnreachable marks the errors that may pass by themselves.
var errUnreachable = errors.New("NATS does not answer")

// reach fails soon if NATS is down. Any other request would wait for it to come back.
func reach(ctx context.Context, system *client.Client) error {
	ctx, stop := context.WithTimeout(ctx, pingTimeout)
	defer stop()
	if err := system.Ping(ctx); err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return nil
}

// latestSnapshot shares one reading of the system among all the pages and the alerts.
type latestSnapshot struct {
	read func(context.Context) (client.Snapshot, error)

	mutex    sync.Mutex
	snapshot client.Snapshot
	expires  time.Time
}

func (l *latestSnapshot) get(ctx context.Context) (client.Snapshot, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	began := time.Now()
	if began.Before(l.expires) {
		return l.snapshot, nil
	}
	ctx, stop := context.WithTimeout(ctx, snapshotTimeout)
	defer stop()
	snapshot, err := l.read(ctx)
	if err != nil {
		return snapshot, err
	}
	l.snapshot = snapshot
	l.expires = time.Now().Add(min(max(shortestUse, restFactor*time.Since(began)), snapshotTimeout))
	return snapshot, nil
}

// expire has the next reader read the system again.
func (l *latestSnapshot) expire() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.expires = time.Time{}
}
