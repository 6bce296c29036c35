package bus

import (
	"context"
	"encoding/json"
	"errors"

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
}

// Await watches the statuses under a run's or job's name until those with the given keys are all
// done, or any has failed. It shows every change to observe.
func (b *Bus) Await(ctx context.Context, name string, keys []string, observe func(Status)) (map[string]Status, error) {
	pending, latest := map[string]bool{}, map[string]Status{}
	for _, key := range keys {
		pending[key] = true
	}
	for status, err := range b.Statuses.Watch(ctx, name+".>", true) {
		if err != nil {
			return nil, err
		}
		if status.Failed {
			return nil, fault.Permanent(errors.New(status.Error))
		}
		observe(status)
		if latest[status.Key] = status; status.Done {
			delete(pending, status.Key)
		}
		if len(pending) == 0 {
			break
		}
	}
	return latest, nil
}

// Latest gives the statuses whose keys match a subject pattern.
func (b *Bus) Latest(ctx context.Context, pattern string) (map[string]Status, error) {
	latest := map[string]Status{}
	for status, err := range b.Statuses.Watch(ctx, pattern, false) {
		if err != nil {
			return nil, err
		}
		latest[status.Key] = status
	}
	return latest, nil
}

// Keys names the statuses of topics.
func Keys(topics []Topic) (keys []string) {
	for _, t := range topics {
		keys = append(keys, t.Key())
	}
	return keys
}
