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

// Output gives what an Archived machine has written so far: its archive, and then what only the bus has.
// A finished run needs no bus. Rows that are in neither place for a moment end it early.
func Output[T any](ctx context.Context, s store.Store, b *bus.Bus, t bus.Topic, schema wire.Schema[T]) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var next bus.Cursor
		for rows, err := range Archive(s, t, schema).Parts(ctx) {
			if next.Row += int64(len(rows)); !yield(rows, err) || err != nil {
				return
			}
		}
		if b == nil {
			return
		}
		tail, last, err := bus.Tail(ctx, b, t, schema)
		if err != nil {
			yield(nil, err)
		} else if tail.Next() > next.Row {
			for rows, err := range bus.Read(ctx, b, t, schema, next, last) {
				if errors.Is(err, bus.ErrGap) || !yield(rows, err) {
					return
				}
			}
		}
	}
}

// Watch gives all that an Archived machine writes, to its end, while it runs. Only batches from the bus have Inputs.
func Watch[T any](ctx context.Context, s store.Store, b *bus.Bus, t bus.Topic, schema wire.Schema[T]) iter.Seq[bus.Batch[T]] {
	return func(yield func(bus.Batch[T]) bool) {
		for next, gapAt := int64(0), int64(-1); ; gapAt = next {
			row := int64(0)
			for rows, err := range Archive(s, t, schema).Parts(ctx) {
				fresh := rows[min(next-row, int64(len(rows))):]
				row, next = row+int64(len(rows)), next+int64(len(fresh))
				if !yield(bus.Batch[T]{Rows: fresh, Err: err}) || err != nil {
					return
				}
			}
			for batch := range bus.Batches(ctx, b, t, schema, bus.Cursor{Row: next}) {
				if errors.Is(batch.Err, bus.ErrGap) && next != gapAt {
					break // what has left the bus is in the archive
				}
				if next += int64(len(batch.Rows)); !yield(batch) || batch.Err != nil || batch.End {
					return
				}
			}
		}
	}
}
