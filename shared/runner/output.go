package runner

import (
	"context"
	"errors"
	"iter"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// Archive is where a machine that is Archived keeps its output.
func Archive[T any](s store.Store, t bus.Topic, schema wire.Schema[T]) archive.Log[T] {
	return archive.Log[T]{Store: s, Folder: t.Folder("rows"), Schema: schema}
}

// Output gives what an Archived machine has written so far: its archive, and then what only the bus has. A finished
// run needs no bus, and may have no streams. Rows that are in neither place for a moment end it early.
func Output[T any](
	ctx context.Context, s store.Store, b *bus.Bus, t bus.Topic, schema wire.Schema[T],
) iter.Seq2[[]T, error] {
	return OutputFrom(ctx, s, b, t, schema, 0)
}

// OutputFrom is Output from some row on.
func OutputFrom[T any](
	ctx context.Context, s store.Store, b *bus.Bus, t bus.Topic, schema wire.Schema[T], from int64,
) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		fromBus := func(next int64) iter.Seq[bus.Batch[T]] { return batchesSoFar(ctx, b, t, schema, next) }
		for batch := range readOutput(ctx, Archive(s, t, schema), from, fromBus) {
			// The next stage may purge rows a moment before this one has archived them.
			if errors.Is(batch.Err, bus.ErrGap) || bus.IsGone(batch.Err) {
				return
			}
			if !yield(batch.Rows, batch.Err) {
				return
			}
		}
	}
}

// batchesSoFar gives a log's messages from a row up to its present tail.
func batchesSoFar[T any](
	ctx context.Context, b *bus.Bus, t bus.Topic, schema wire.Schema[T], from int64,
) iter.Seq[bus.Batch[T]] {
	return func(yield func(bus.Batch[T]) bool) {
		if b == nil {
			return
		}
		tail, last, err := bus.Tail(ctx, b, t, schema)
		if err != nil {
			yield(bus.Batch[T]{Err: err})
			return
		}
		if tail.Next() <= from {
			return
		}
		for batch := range bus.Batches(ctx, b, t, schema, bus.Cursor{Row: from}) {
			if !yield(batch) || batch.Sequence >= last {
				return
			}
		}
	}
}

// Watch gives all that an Archived machine writes, to its end, while it runs. Only batches from the bus have Inputs.
func Watch[T any](
	ctx context.Context, s store.Store, b *bus.Bus, t bus.Topic, schema wire.Schema[T],
) iter.Seq[bus.Batch[T]] {
	return readOutput(ctx, Archive(s, t, schema), 0, func(next int64) iter.Seq[bus.Batch[T]] {
		return bus.Batches(ctx, b, t, schema, bus.Cursor{Row: next})
	})
}

// readOutput gives an archive from a row on, and then the bus's batches from the next row on. Rows may leave the bus
// meanwhile. It then looks for them in the archive, and reports the gap only if they are not there either.
func readOutput[T any](
	ctx context.Context, log archive.Log[T], from int64, fromBus func(next int64) iter.Seq[bus.Batch[T]],
) iter.Seq[bus.Batch[T]] {
	return func(yield func(bus.Batch[T]) bool) {
		next := from
		var missing error
		for {
			before := next
			for rows, err := range log.From(ctx, next) {
				next += int64(len(rows))
				if !yield(bus.Batch[T]{Rows: rows, Err: err}) || err != nil {
					return
				}
			}
			if missing != nil && next == before {
				yield(bus.Batch[T]{Err: missing})
				return
			}
			missing = nil
			for batch := range fromBus(next) {
				if errors.Is(batch.Err, bus.ErrGap) || bus.IsGone(batch.Err) {
					missing = batch.Err
					break
				}
				next += int64(len(batch.Rows))
				if !yield(batch) {
					return
				}
			}
			if missing == nil {
				return
			}
		}
	}
}
