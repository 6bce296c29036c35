package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/wire"
)

// Cursor is a place in a log: the next row to read, and a sequence at or before its message.
type Cursor struct {
	Row      int64
	Sequence uint64
}

// Batch is the unread rows of one message, or why there are none.
type Batch[T any] struct {
	Rows     []T
	Sequence uint64
	// Stored is when the message was, and Behind is how many waited after it as it was read.
	Stored time.Time
	Behind uint64
	// Inputs is the writer's position, as in a Mark.
	Inputs []int64
	End    bool
	Err    error
}

// Reader follows one subject in order.
type Reader[T any] struct {
	// Batches ends with one that has End or Err set. Its rows are valid until the next is received.
	Batches <-chan Batch[T]
	topic   Topic
	stream  jetstream.Stream
}

// Follow reads and decodes ahead from a cursor until the context ends. It sets malformed messages aside, and
// stops at a gap in the row numbers.
func Follow[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T], from Cursor) (*Reader[T], error) {
	stream, err := b.stream(ctx, t)
	if err != nil {
		return nil, err
	}
	var consumer jetstream.Consumer
	err = persist(ctx, func(ctx context.Context) error {
		consumer, err = stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
			FilterSubjects: []string{t.Subject}, DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
			OptStartSeq: max(from.Sequence, 1), InactiveThreshold: 5 * time.Minute,
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(3), jetstream.PullHeartbeat(2*time.Second), jetstream.PullExpiry(10*time.Second))
	if err != nil {
		return nil, err
	}
	batches := make(chan Batch[T], 1)
	go func() {
		defer messages.Stop()
		var buffers [3][]T // one with the receiver, one in the channel, one being filled
		for next, turn := from.Row, 0; ; turn++ {
			batch, err := Batch[T]{}, error(malformed{})
			for isMalformed(err) {
				var message jetstream.Msg
				if message, err = receive(ctx, messages); err == nil {
					batch, err = open(message, schema, next, &buffers[turn%len(buffers)])
				}
				if isMalformed(err) {
					err = cmp.Or(b.setAside(ctx, stream, t, batch.Sequence, message.Data(), err), err)
				}
			}
			batch.Err, next = err, next+int64(len(batch.Rows))
			select {
			case batches <- batch:
			case <-ctx.Done():
				return
			}
			if batch.End || err != nil {
				return
			}
		}
	}()
	return &Reader[T]{batches, t, stream}, nil
}

// receive waits in two goes. If a request's messages are all taken before the client has marked it as sent, the client makes
// no further request until it is called again or misses its heartbeats. One long wait must follow, or it would never miss them.
func receive(ctx context.Context, messages jetstream.MessagesContext) (jetstream.Msg, error) {
	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	message, err := messages.Next(jetstream.NextContext(brief))
	if errors.Is(err, context.DeadlineExceeded) {
		return messages.Next(jetstream.NextContext(ctx))
	}
	return message, err
}

func open[T any](message jetstream.Msg, schema wire.Schema[T], next int64, buffer *[]T) (batch Batch[T], err error) {
	metadata, err := message.Metadata()
	if err != nil {
		return batch, err
	}
	batch = Batch[T]{Sequence: metadata.Sequence.Stream, Stored: metadata.Timestamp, Behind: metadata.NumPending}
	mark, rows, err := unpack(message.Subject(), message.Headers(), message.Data(), schema, next, (*buffer)[:0])
	if err != nil {
		return batch, err
	}
	if mark.Row > next {
		return batch, fmt.Errorf("%s: %w: rows %d to %d", message.Subject(), ErrGap, next, mark.Row-1)
	}
	if batch.End, batch.Inputs = mark.End, mark.Inputs; rows != nil {
		batch.Rows, *buffer = rows[next-mark.Row:], rows
	}
	return batch, nil
}

// ErrGap means that rows are missing from a log.
var ErrGap = fault.Permanent(errors.New("the log has a gap"))

// Next waits for a batch.
func (r *Reader[T]) Next(ctx context.Context) Batch[T] {
	select {
	case batch := <-r.Batches:
		return batch
	case <-ctx.Done():
		return Batch[T]{Err: ctx.Err()}
	}
}

// Release drops the subject's messages before a sequence, which makes room for its writer. The message
// at the sequence stays, so the subject always has a tail.
func (r *Reader[T]) Release(ctx context.Context, sequence uint64) error {
	if sequence == 0 {
		return nil // to the server, 0 means everything
	}
	return persist(ctx, func(ctx context.Context) error {
		return r.stream.Purge(ctx, jetstream.WithPurgeSubject(r.topic.Subject), jetstream.WithPurgeSequence(sequence))
	})
}

// Batches gives a log's messages from a cursor, up to one with End or Err set.
func Batches[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T], from Cursor) iter.Seq[Batch[T]] {
	return func(yield func(Batch[T]) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		r, err := Follow(ctx, b, t, schema, from)
		if err != nil {
			yield(Batch[T]{Err: err})
			return
		}
		for {
			if batch := r.Next(ctx); !yield(batch) || batch.Err != nil || batch.End {
				return
			}
		}
	}
}

// Read gives a log's rows from a cursor, up to its end or to the message at the sequence until, if that is not 0.
func Read[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T], from Cursor, until uint64) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		for batch := range Batches(ctx, b, t, schema, from) {
			if !yield(batch.Rows, batch.Err) || until != 0 && batch.Sequence >= until {
				return
			}
		}
	}
}
