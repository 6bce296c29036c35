package client

import (
	"context"
	"errors"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// A RowQuery asks for the latest rows of a log. They are numbered from 0.
type RowQuery struct {
	// From is the first that is wanted, and Most bounds their number. Where more have come, the latest are given.
	From, Most int64
	// Wait is how long to wait for one, if there is none from there on.
	Wait time.Duration
}

// A RowRange says which rows were given. To follow a log, ask again from Next. If First is then not that, rows were
// left out or the run was made anew, and those from before should be dropped.
type RowRange struct {
	First int64 `json:"first"`
	Next  int64 `json:"next"`
	// Ended says that the log will have no more.
	Ended bool `json:"ended"`
}

// A rowReader answers a RowQuery from the bus, and from the archive where the bus no longer has the rows.
type rowReader[T any] struct {
	*Client
	topic  bus.Topic
	schema wire.Schema[T]
	// see must not keep the row.
	see func(*T)
	RowRange
}

func (r *rowReader[T]) read(ctx context.Context, q RowQuery) error {
	tail, sequence, err := bus.Tail(ctx, r.bus, r.topic, r.schema)
	r.Ended = tail.End || bus.IsGone(err)
	end := tail.Next()
	if bus.IsGone(err) {
		end, err = runner.Archive(r.store, r.topic, r.schema).End(ctx)
	}
	if err != nil {
		return err
	}
	r.First = max(end-q.Most, 0)
	if q.From <= end {
		r.First = max(r.First, q.From)
	}
	r.Next = r.First
	if r.First < tail.Row {
		sequence = 0 // They begin in some earlier message.
	}
	if r.Next < end {
		return r.readUntil(ctx, sequence, end)
	}
	if r.Ended || q.Wait == 0 {
		return nil
	}
	waiting, stop := context.WithTimeout(ctx, q.Wait)
	defer stop()
	if err := r.fromBus(waiting, sequence, end+1); waiting.Err() == nil && !leftTheBus(err) {
		return err
	}
	return nil
}

func leftTheBus(err error) bool { return errors.Is(err, bus.ErrGap) || bus.IsGone(err) }

// readUntil may stop short, since rows can leave the bus a moment before they reach the archive.
func (r *rowReader[T]) readUntil(ctx context.Context, sequence uint64, end int64) error {
	if err := r.fromBus(ctx, sequence, end); !leftTheBus(err) {
		return err
	}
	for rows, err := range runner.OutputFrom(ctx, r.store, r.bus, r.topic, r.schema, r.Next) {
		if err != nil {
			return err
		}
		r.take(rows)
	}
	r.Ended = r.Ended && r.Next >= end
	return nil
}

// fromBus reads from a sequence until it has the rows before an end.
func (r *rowReader[T]) fromBus(ctx context.Context, sequence uint64, end int64) error {
	for batch := range bus.Batches(ctx, r.bus, r.topic, r.schema, bus.Cursor{Row: r.Next, Sequence: sequence}) {
		r.take(batch.Rows)
		if batch.Err != nil || r.Next >= end {
			return batch.Err
		}
	}
	return nil
}

func (r *rowReader[T]) take(rows []T) {
	for i := range rows {
		r.see(&rows[i])
	}
	r.Next += int64(len(rows))
}
