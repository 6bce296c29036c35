package bus

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/pool"
	"github.com/barcast/barcast/shared/wire"
)

// ErrGap means that rows are missing from a log.
var ErrGap = fault.Permanent(errors.New("the log has a gap"))

// ReusedRows is the fewest rows for which a stage keeps a buffer of its own for the next message. Messages are smaller
// where the series are many, and there a buffer for each series and stage would take gigabytes.
const ReusedRows = 2 * BurstRows

// Cursor is a place in a log: the next row to read, and a sequence at or before its message.
type Cursor struct {
	Row      int64
	Sequence uint64
}

// Batch is the unread rows of one message, or why there are none.
type Batch[T any] struct {
	Rows     []T
	Sequence uint64
	// Stored is when the message was stored.
	Stored time.Time
	// Behind is how many more messages of this one's size were known to wait after it, when it was read.
	Behind uint64
	// Inputs is the writer's position, as in a Header.
	Inputs []int64
	End    bool
	Err    error
}

// Pace says when a reader fetches a message.
type Pace int

const (
	// Ahead fetches the next message while the last is in use.
	Ahead Pace = iota
	// OnRequest fetches one only when it is asked to.
	OnRequest
	// InTurns is OnRequest that also waits for a turn among the stream's readers, and has it until EndTurn.
	InTurns
)

// Reader follows one subject in order.
type Reader[T any] struct {
	decoder[T]
	// following is the context that the reader lasts for.
	following context.Context
	// ahead has the batches of a reader that reads ahead, and is nil for any other.
	ahead chan Batch[T]
}

// Follow reads and decodes messages from a cursor until the context ends. It moves malformed messages to the dead
// letters, and stops at a gap in the row numbers.
func Follow[T any](
	ctx context.Context, b *Bus, t Topic, schema wire.Schema[T], from Cursor, pace Pace,
) (*Reader[T], error) {
	messages, err := b.follow(t, from.Sequence)
	if err != nil {
		return nil, err
	}
	r := &Reader[T]{following: ctx}
	r.decoder = decoder[T]{messages: messages, schema: schema, nextRow: from.Row, pooled: pace != Ahead}
	if pace == Ahead {
		r.ahead = make(chan Batch[T])
		fault.Go(ctx, r.readAhead)
		return r, nil
	}
	if pace == InTurns {
		messages.turn = &turn{places: b.access(t).turns}
	}
	context.AfterFunc(ctx, func() {
		r.EndTurn()
		messages.close()
	})
	return r, nil
}

func (r *Reader[T]) readAhead() {
	defer r.messages.close()
	for {
		batch := r.nextBatch(r.following)
		select {
		case r.ahead <- batch:
		case <-r.following.Done():
			return
		}
		if batch.End || batch.Err != nil {
			return
		}
	}
}

// Ask gives the channel on which the next batch will come. Receive that before asking again, and ask no more after
// one with End or Err set. The rows of a reader that reads ahead are valid until the next batch is received, and those
// of any other until Recycle.
func (r *Reader[T]) Ask() <-chan Batch[T] {
	if r.ahead != nil {
		return r.ahead
	}
	coming := make(chan Batch[T], 1)
	fault.Go(r.following, func() {
		coming <- r.nextBatch(r.following)
		if r.following.Err() != nil {
			r.EndTurn() // The turn may have been taken just after the context ended.
		}
	})
	return coming
}

// Recycle lets other readers have the memory of the last batch. Call it before asking for the next.
func (r *Reader[T]) Recycle() {
	if r.pooled {
		pool.Put(r.borrowed)
		r.borrowed = nil
	}
}

// EndTurn lets another reader of the stream work. It is safe to repeat, and to call from any goroutine.
func (r *Reader[T]) EndTurn() { r.messages.turn.end() }

// decoder turns a log's messages into batches.
type decoder[T any] struct {
	messages *follower
	schema   wire.Schema[T]
	nextRow  int64
	// A pooled decoder has borrowed the rows of its last batch.
	pooled   bool
	borrowed []T
	// Any other uses its buffers in turn: one is with the receiver while the other is filled.
	buffers    [2][]T
	nextBuffer int
	// tailRow is the number of rows that the log was last seen to have. It is 0 until the log has been asked.
	tailRow int64
}

func (d *decoder[T]) nextBatch(ctx context.Context) Batch[T] {
	var batch Batch[T]
	err := fault.Guard(func() (err error) {
		batch, err = d.read(ctx)
		return err
	})
	batch.Err = err
	return batch
}

func (d *decoder[T]) read(ctx context.Context) (Batch[T], error) {
	for {
		found, err := d.messages.next(ctx)
		if err != nil {
			return Batch[T]{}, err
		}
		batch, err := d.decode(found)
		if isMalformed(err) {
			if err := d.messages.bus.removeMalformed(ctx, d.messages.topic, found, err); err != nil {
				return Batch[T]{}, err
			}
			continue
		}
		if err != nil {
			return Batch[T]{}, err
		}
		batch.Behind, err = d.behind(ctx, len(batch.Rows))
		return batch, err
	}
}

func (d *decoder[T]) decode(found *message) (Batch[T], error) {
	header, rows, err := unpack(found, d.schema, d.nextRow, d.buffer)
	if err != nil {
		return Batch[T]{}, err
	}
	if header.Row > d.nextRow {
		return Batch[T]{}, fmt.Errorf("%s: %w: rows %d to %d", found.Subject, ErrGap, d.nextRow, header.Row-1)
	}
	batch := Batch[T]{Sequence: found.Sequence, Stored: found.Time, Inputs: header.Inputs, End: header.End}
	if rows != nil {
		batch.Rows = rows[d.nextRow-header.Row:]
	}
	if d.pooled {
		d.borrowed = rows
	} else if len(rows) >= ReusedRows {
		d.buffers[d.nextBuffer] = rows
	}
	d.nextRow += int64(len(batch.Rows))
	d.nextBuffer = (d.nextBuffer + 1) % len(d.buffers)
	return batch, nil
}

// buffer gives an empty slice to decode some rows into.
func (d *decoder[T]) buffer(rows int) []T {
	if d.pooled {
		return pool.Get[T](rows)
	}
	return d.buffers[d.nextBuffer][:0]
}

// behind estimates the messages after one of some rows. Notices say how long the log is. A reader that has had none,
// as when the writer is waiting for room, asks once. That costs a whole message, so it is left out on a private bus,
// whose lag nobody watches.
func (d *decoder[T]) behind(ctx context.Context, rows int) (uint64, error) {
	if rows == 0 {
		return 0, nil
	}
	d.tailRow = max(d.tailRow, d.messages.latest.nextRow)
	if d.tailRow == 0 && !d.messages.bus.isPrivate() {
		tail, _, err := Tail(ctx, d.messages.bus, d.messages.topic, d.schema)
		if err != nil {
			return 0, err
		}
		d.tailRow = tail.Next()
	}
	waiting := max(d.tailRow-d.nextRow, 0)
	return uint64((waiting + int64(rows) - 1) / int64(rows)), nil
}

// Next waits for a batch.
func (r *Reader[T]) Next(ctx context.Context) Batch[T] {
	select {
	case batch := <-r.Ask():
		return batch
	case <-ctx.Done():
		return Batch[T]{Err: ctx.Err()}
	}
}

// Batches gives a log's messages from a cursor, up to one with End or Err set.
func Batches[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T], from Cursor) iter.Seq[Batch[T]] {
	return func(yield func(Batch[T]) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		r, err := Follow(ctx, b, t, schema, from, Ahead)
		if err != nil {
			yield(Batch[T]{Err: err})
			return
		}
		for {
			batch := r.Next(ctx)
			if !yield(batch) || batch.Err != nil || batch.End {
				return
			}
		}
	}
}

// Read gives a log's rows from a cursor, up to its end or to the message at the sequence until, if that is not 0.
func Read[T any](
	ctx context.Context, b *Bus, t Topic, schema wire.Schema[T], from Cursor, until uint64,
) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		for batch := range Batches(ctx, b, t, schema, from) {
			if !yield(batch.Rows, batch.Err) {
				return
			}
			if until != 0 && batch.Sequence >= until {
				return
			}
		}
	}
}
