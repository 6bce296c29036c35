package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/store"
)

// Table is a key-value bucket of JSON values.
type Table[T any] struct {
	bus *Bus
	kv  jetstream.KeyValue
}

type stored[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func openTable[T any](ctx context.Context, b *Bus, name string) (t Table[T], err error) {
	t.bus = b
	err = persist(ctx, func(ctx context.Context) error {
		if t.kv, err = b.js.KeyValue(ctx, name); errors.Is(err, jetstream.ErrBucketNotFound) {
			t.kv, err = b.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: name, Replicas: b.replicas})
		}
		return err
	})
	return t, err
}

func marshal[T any](value T) ([]byte, error) { return json.Marshal(stored[T]{store.Format, value}) }

func unmarshal[T any](what string, data []byte) (T, error) {
	s, err := store.FromJSON[stored[T]](what, data)
	return s.Value, err
}

// Get gives the zero value and revision 0 for a missing key.
func (t Table[T]) Get(ctx context.Context, key string) (value T, revision uint64, err error) {
	var entry jetstream.KeyValueEntry
	err = persist(ctx, func(ctx context.Context) error {
		entry, err = t.kv.Get(ctx, key)
		return err
	})
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return value, 0, nil
	} else if err != nil {
		return value, 0, err
	}
	value, err = unmarshal[T](key, entry.Value())
	return value, entry.Revision(), err
}

// Put sets a key.
func (t Table[T]) Put(ctx context.Context, key string, value T) error {
	data, err := marshal(value)
	if err != nil {
		return err
	}
	return persist(ctx, func(ctx context.Context) error {
		_, err := t.kv.Put(ctx, key, data)
		return err
	})
}

// Replace sets a key if it is still at a revision that Get returned.
func (t Table[T]) Replace(ctx context.Context, key string, revision uint64, value T) error {
	data, err := marshal(value)
	if err == nil && revision == 0 {
		_, err = t.kv.Create(ctx, key, data) // also where the key was deleted
	} else if err == nil {
		_, err = t.kv.Update(ctx, key, data, revision)
	}
	if errors.Is(err, jetstream.ErrKeyExists) {
		return fmt.Errorf("someone else changed %s at the same time", key)
	}
	return err
}

// Delete removes a key, and tells those who watch it.
func (t Table[T]) Delete(ctx context.Context, key string) error {
	return persist(ctx, func(ctx context.Context) error { return t.kv.Delete(ctx, key) })
}

// Erase removes the keys that match a subject pattern, and leaves no trace of them.
func (t Table[T]) Erase(ctx context.Context, pattern string) error {
	return t.bus.Drop(ctx, Topic{"KV_" + t.kv.Bucket(), "$KV." + t.kv.Bucket() + "." + pattern})
}

// Change is what a key has become. Err is set where its value cannot be read.
type Change[T any] struct {
	Key      string
	Revision uint64
	Deleted  bool
	Value    T
	Err      error
}

// Watch gives the values of Changes, without what was deleted.
func (t Table[T]) Watch(ctx context.Context, pattern string, follow bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for change, err := range t.Changes(ctx, pattern, follow) {
			if !change.Deleted && !yield(change.Value, cmp.Or(err, change.Err)) {
				return
			}
		}
	}
}

// Follow shows a key's value, and each later one, until the context ends. It gets over any trouble by itself.
func (t Table[T]) Follow(ctx context.Context, key string, see func(T)) {
	for ; ctx.Err() == nil; _ = Sleep(ctx, 200*time.Millisecond) {
		for value, err := range t.Watch(ctx, key, true) {
			if err == nil {
				see(value)
			}
		}
	}
}

// Changes gives the latest of each key that matches a subject pattern. If it is to follow, it goes on with
// every later one, and ends only with an error.
func (t Table[T]) Changes(ctx context.Context, pattern string, follow bool) iter.Seq2[Change[T], error] {
	return func(yield func(Change[T], error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var watcher jetstream.KeyWatcher
		err := persist(ctx, func(context.Context) (err error) {
			watcher, err = t.kv.Watch(ctx, pattern)
			return err
		})
		if err != nil {
			yield(Change[T]{}, err)
			return
		}
		for entry := range watcher.Updates() {
			if entry == nil && !follow || entry != nil && !yield(changeOf[T](entry), nil) {
				stop()
				for range watcher.Updates() { // lets the watcher's goroutine finish
					continue
				}
				return
			}
		}
		yield(Change[T]{}, cmp.Or(ctx.Err(), errors.New("the connection to NATS was closed")))
	}
}

func changeOf[T any](entry jetstream.KeyValueEntry) Change[T] {
	change := Change[T]{Key: entry.Key(), Revision: entry.Revision(), Deleted: entry.Operation() != jetstream.KeyValuePut}
	if !change.Deleted {
		change.Value, change.Err = unmarshal[T](entry.Key(), entry.Value())
	}
	return change
}
