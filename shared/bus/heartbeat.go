package bus

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
)

// A process that publishes statuses is their owner. It keeps a key of its own fresh in the table of statuses, so that
// one write vouches for all of them. Ages are by the server's clock alone.

const (
	// ownerPrefix begins the keys of the heartbeats. No run's name begins so.
	ownerPrefix     = "_owner."
	heartbeatPeriod = 3 * time.Second
	// deadAfter is the age of the last heartbeat at which an owner is taken for dead.
	deadAfter = 4 * heartbeatPeriod
)

type heartbeat struct {
	mutex sync.Mutex
	// owner is this process's name, and is empty until its first heartbeat is stored.
	owner string
	stop  context.CancelFunc
	beats fault.Group
}

// Owner gives the name by which this process owns statuses. Its heartbeat runs from the first call until Close.
func (b *Bus) Owner(ctx context.Context) (string, error) {
	h := &b.heartbeat
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.owner != "" {
		return h.owner, nil
	}
	owner := rand.Text()[:12]
	key := ownerPrefix + owner
	if err := b.Statuses.Put(ctx, key, Status{Key: key}); err != nil {
		return "", err
	}
	h.owner = owner
	var beating context.Context
	beating, h.stop = context.WithCancel(context.Background())
	h.beats.Go(func() error {
		b.eraseDeadOwners(beating)
		for retry.Sleep(beating, heartbeatPeriod) == nil {
			_ = b.Statuses.Put(beating, key, Status{Key: key}) // While this fails, the statuses rightly look stale.
		}
		return nil
	})
	return owner, nil
}

// stopHeartbeat also erases the heartbeat, so that the statuses are stale at once. If that fails, they soon are anyway.
func (b *Bus) stopHeartbeat() {
	h := &b.heartbeat
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.stop == nil {
		return
	}
	h.stop()
	h.stop = nil
	_ = h.beats.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = b.Statuses.Erase(ctx, ownerPrefix+h.owner)
}

// eraseDeadOwners removes the heartbeats that killed processes have left. One that stays only takes room.
func (b *Bus) eraseDeadOwners(ctx context.Context) {
	const longDead = time.Hour
	ages, _ := b.heartbeatAges(ctx)
	for owner, age := range ages {
		if age > longDead {
			_ = b.Statuses.Erase(ctx, ownerPrefix+owner)
		}
	}
}

// LiveOwners gives the set of the owners whose processes are running.
func (b *Bus) LiveOwners(ctx context.Context) (map[string]bool, error) {
	ages, err := b.heartbeatAges(ctx)
	live := map[string]bool{}
	for owner, age := range ages {
		if age < deadAfter {
			live[owner] = true
		}
	}
	return live, err
}

func (b *Bus) heartbeatAges(ctx context.Context) (map[string]time.Duration, error) {
	prefix := b.Statuses.topic(ownerPrefix)
	stream, err := b.stream(ctx, prefix)
	if err != nil {
		return nil, err
	}
	now := stream.CachedInfo().TimeStamp
	ages := map[string]time.Duration{}
	for beat, err := range b.Statuses.snapshot(ctx, ownerPrefix+"*") {
		if err != nil {
			return nil, err
		}
		ages[beat.Subject[len(prefix.Subject):]] = now.Sub(beat.Time)
	}
	return ages, nil
}
