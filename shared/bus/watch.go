package bus

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/retry"
)

// Change is what a key has become. Err is set where its value cannot be read.
type Change[T any] struct {
	Key      string
	Revision uint64
	Deleted  bool
	Value    T
	Err      error
}

// Changes gives the latest of each key that matches a subject pattern. If it is to follow, it goes on with every later
// one, and ends only with an error. After a lost connection it may give a revision again.
func (t Table[T]) Changes(ctx context.Context, pattern string, follow bool) iter.Seq2[Change[T], error] {
	messages := t.snapshot(ctx, pattern)
	if follow {
		messages = t.updates(ctx, pattern)
	}
	return func(yield func(Change[T], error) bool) {
		for found, err := range messages {
			if err != nil {
				yield(Change[T]{}, err)
				return
			}
			if !yield(t.change(ctx, found), nil) {
				return
			}
		}
	}
}

func (t Table[T]) change(ctx context.Context, m *message) Change[T] {
	key := strings.TrimPrefix(m.Subject, t.topic("").Subject)
	change := Change[T]{Key: key, Revision: m.Sequence, Deleted: deleted(m)}
	if !change.Deleted {
		change.Value, change.Err = decodeRecord[T](ctx, t.bus, key, m.Data)
	}
	return change
}

// snapshot gives one message for each key, in order of revision. A key that is set during the walk is met twice, so
// nothing is given until the walk has ended.
func (t Table[T]) snapshot(ctx context.Context, pattern string) iter.Seq2[*message, error] {
	return func(yield func(*message, error) bool) {
		latest := map[string]*message{}
		for from := uint64(1); ; {
			found, err := t.bus.next(ctx, t.topic(pattern), from)
			if err != nil {
				yield(nil, err)
				return
			}
			if found == nil {
				break
			}
			latest[found.Subject] = found
			from = found.Sequence + 1
		}
		byRevision := func(a, b *message) int { return cmp.Compare(a.Sequence, b.Sequence) }
		for _, found := range slices.SortedFunc(maps.Values(latest), byRevision) {
			if !yield(found, nil) {
				return
			}
		}
	}
}

// updates gives the messages of the keys for ever. It starts again from the first after a lost connection, since a
// server that has lost its data numbers its messages afresh.
func (t Table[T]) updates(ctx context.Context, pattern string) iter.Seq2[*message, error] {
	return func(yield func(*message, error) bool) {
		for {
			if !t.updatesWhileConnected(ctx, pattern, yield) {
				return
			}
		}
	}
}

// updatesWhileConnected returns false if the loop over the updates has ended.
func (t Table[T]) updatesWhileConnected(ctx context.Context, pattern string, yield func(*message, error) bool) bool {
	reconnections := &t.bus.notices.reconnections
	before := reconnections.Load()
	messages, err := t.bus.follow(t.topic(pattern), 1)
	if err != nil {
		yield(nil, err)
		return false
	}
	defer messages.close()
	for reconnections.Load() == before {
		found, err := messages.poll(ctx)
		if found != nil {
			if !yield(found, nil) {
				return false
			}
			continue
		}
		if err == nil {
			err = messages.listener.wait(ctx)
		}
		if err != nil {
			yield(nil, err)
			return false
		}
	}
	return true
}

// Watch gives the values of Changes, without what was deleted.
func (t Table[T]) Watch(ctx context.Context, pattern string, follow bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for change, err := range t.Changes(ctx, pattern, follow) {
			if err == nil {
				err = change.Err
			}
			if !change.Deleted && !yield(change.Value, err) {
				return
			}
		}
	}
}

// Follow shows a key's value, and each later one, until the context ends. It gets over any trouble by itself.
func (t Table[T]) Follow(ctx context.Context, key string, see func(T)) {
	pauses := retry.Policy{First: 200 * time.Millisecond, Longest: 2 * time.Second}.Pauses()
	for {
		for value, err := range t.Watch(ctx, key, true) {
			if err == nil {
				see(value)
			}
		}
		if pauses.Wait(ctx) != nil {
			return
		}
	}
}
