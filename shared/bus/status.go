package bus

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/barcast/barcast/shared/fault"
)

// Status is how far the writer of a topic, or a job, has come.
type Status struct {
	Key string `json:"key"`
	// Count is in rows read, or in training steps. Total is 0 where it is not known.
	Count int64 `json:"count"`
	Total int64 `json:"total,omitempty"`
	Done  bool  `json:"done"`
	// Error is the latest trouble. Failed says that it is final.
	Error  string `json:"error,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Detail is the service's own.
	Detail json.RawMessage `json:"detail,omitempty"`
	// Owner names the process that wrote the status.
	Owner string `json:"owner,omitempty"`
	// Stale says that the work has not ended, and that its owner has stopped or died. So the rest may no longer be
	// true. It is not stored: Bus.Status and Bus.Latest work it out.
	Stale bool `json:"stale,omitempty"`
}

// Ended reports whether the work is done or has failed.
func (s Status) Ended() bool { return s.Done || s.Failed }

// Await watches the statuses under a run's or job's name until those with the given keys are all
// done, or any has failed. It shows every change to observe.
func (b *Bus) Await(ctx context.Context, name string, keys []string, observe func(Status)) (map[string]Status, error) {
	pending := map[string]bool{}
	for _, key := range keys {
		pending[key] = true
	}
	latest := map[string]Status{}
	for status, err := range b.Statuses.Watch(ctx, name+".>", true) {
		if err != nil {
			return nil, err
		}
		if status.Failed {
			return nil, fault.Permanent(errors.New(status.Error))
		}
		observe(status)
		latest[status.Key] = status
		if status.Done {
			delete(pending, status.Key)
		}
		if len(pending) == 0 {
			break
		}
	}
	return latest, nil
}

// Status gives the status with a key, or the zero value if there is none.
func (b *Bus) Status(ctx context.Context, key string) (Status, error) {
	status, revision, err := b.Statuses.Get(ctx, key)
	if err != nil || revision == 0 || status.Ended() {
		return status, err
	}
	live, err := b.LiveOwners(ctx)
	status.Stale = !live[status.Owner]
	return status, err
}

// Latest gives the statuses whose keys match a subject pattern.
func (b *Bus) Latest(ctx context.Context, pattern string) (map[string]Status, error) {
	latest := map[string]Status{}
	for status, err := range b.Statuses.Watch(ctx, pattern, false) {
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(status.Key, ownerPrefix) {
			latest[status.Key] = status
		}
	}
	// An owner's first heartbeat comes before its first status, so the heartbeats are read last.
	live, err := b.LiveOwners(ctx)
	if err != nil {
		return nil, err
	}
	for key, status := range latest {
		status.Stale = !status.Ended() && !live[status.Owner]
		latest[key] = status
	}
	return latest, nil
}

// Keys names the statuses of topics.
func Keys(topics []Topic) []string {
	var keys []string
	for _, t := range topics {
		keys = append(keys, t.Key())
	}
	return keys
}
