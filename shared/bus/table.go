package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrConflict means that a key was not at the revision that its writer had read.
var ErrConflict = errors.New("someone else changed it at the same time")

// Table is a key-value bucket of JSON values.
type Table[T any] struct {
	bus *Bus
	kv  jetstream.KeyValue
}

func bucketStream(bucket string) string { return "KV_" + bucket }

// open creates the table's bucket if it is missing.
func (t *Table[T]) open(ctx context.Context, b *Bus, bucket string) error {
	t.bus = b
	config := jetstream.KeyValueConfig{Bucket: bucket, Replicas: b.limits.replicas, MaxBytes: b.limits.maxBytes}
	return request(ctx, func(ctx context.Context) (err error) {
		t.kv, err = b.js.KeyValue(ctx, bucket)
		if errors.Is(err, jetstream.ErrBucketNotFound) {
			t.kv, err = b.js.CreateKeyValue(ctx, config)
		}
		return err
	})
}

// topic is where the bucket keeps a key, or the keys that match a subject pattern.
func (t Table[T]) topic(key string) Topic {
	return Topic{Stream: bucketStream(t.kv.Bucket()), Subject: "$KV." + t.kv.Bucket() + "." + key}
}

// Get gives a key's value and revision, which are never stale. It gives the zero value and 0 for a missing key.
func (t Table[T]) Get(ctx context.Context, key string) (value T, revision uint64, err error) {
	last, err := t.bus.last(ctx, t.topic(key))
	if last == nil || deleted(last) {
		return value, 0, err
	}
	value, err = decodeRecord[T](ctx, t.bus, key, last.Data)
	return value, last.Sequence, err
}

// deleted reports whether a bucket's message marks the removal of its key.
func deleted(m *message) bool { return m.Header.Get("KV-Operation") != "" }

// Put sets a key.
func (t Table[T]) Put(ctx context.Context, key string, value T) error {
	data, err := encodeRecord(ctx, t.bus, value)
	if err != nil {
		return err
	}
	var revision uint64
	err = t.bus.access(t.topic(key)).request(ctx, func(ctx context.Context) (err error) {
		revision, err = t.kv.Put(ctx, key, data)
		return err
	})
	t.notify(key, revision)
	return err
}

// Replace sets a key if it is still at a revision that Get returned. Otherwise its error matches ErrConflict.
func (t Table[T]) Replace(ctx context.Context, key string, revision uint64, value T) error {
	data, err := encodeRecord(ctx, t.bus, value)
	if err != nil {
		return err
	}
	err = t.update(ctx, key, revision, data)
	if revision != 0 || !errors.Is(err, ErrConflict) {
		return err
	}
	// Get shows a deleted key as missing, but its mark has a revision.
	last, failure := t.bus.last(ctx, t.topic(key))
	if failure != nil {
		return failure
	}
	if last == nil || !deleted(last) {
		return err
	}
	return t.update(ctx, key, last.Sequence, data)
}

func (t Table[T]) update(ctx context.Context, key string, revision uint64, data []byte) error {
	var next uint64
	err := t.bus.access(t.topic(key)).once(ctx, func(ctx context.Context) (err error) {
		next, err = t.kv.Update(ctx, key, data, revision)
		return err
	})
	if wrongSequence(err) || errors.Is(err, jetstream.ErrKeyExists) {
		return fmt.Errorf("%s: %w", key, ErrConflict)
	}
	t.notify(key, next)
	return explain(err)
}

// Delete removes a key, and tells those who watch it.
func (t Table[T]) Delete(ctx context.Context, key string) error {
	err := request(ctx, func(ctx context.Context) error { return t.kv.Delete(ctx, key) })
	t.notify(key, 0)
	return err
}

// Erase removes the keys that match a subject pattern, and leaves no trace of them.
func (t Table[T]) Erase(ctx context.Context, pattern string) error {
	return t.bus.Drop(ctx, t.topic(pattern))
}

// notify wakes those who watch a key. The revision is 0 where it is not known, as after a write in doubt.
func (t Table[T]) notify(key string, revision uint64) {
	t.bus.notifyStored(&nats.Msg{Subject: t.topic(key).Subject}, notice{sequence: revision})
}
