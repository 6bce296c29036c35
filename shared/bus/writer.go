package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/pool"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/wire"
)

// ErrReplaced means that another process has claimed the subject. The writer must stop.
var ErrReplaced = errors.New("another owner has taken over")

// doubtPause gives a message whose fate is unknown a moment to land, before the writer looks for it.
const doubtPause = 10 * time.Millisecond

// Writer is the one owner of a subject, and its epoch is its fencing token. It has one message in flight, sent against
// the subject's last sequence. So each row lands once and in order, whatever is lost, repeated or delayed on the way.
type Writer[T any] struct {
	bus     *Bus
	topic   Topic
	schema  wire.Schema[T]
	encoded []byte
	sending fault.Group
	// republished says that the server tells the readers of each message, so the writer need not.
	republished bool
	// room is how many more messages the subject is known to have room for.
	room int

	// OnFull, if set, is called before each wait for room, from any goroutine.
	OnFull func()

	// Tail is the subject's last message, and Sequence is its place in the stream. Neither may be used between Start
	// and Flush.
	Tail     Header
	Sequence uint64
}

// Claim takes a subject over by writing an epoch record: a message with the tail's header, no rows and the next epoch.
func Claim[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T]) (*Writer[T], error) {
	return ClaimTelling(ctx, b, t, schema, nil)
}

// ClaimTelling is Claim for a writer that has its OnFull from the start, since the epoch record needs room too.
func ClaimTelling[T any](
	ctx context.Context, b *Bus, t Topic, schema wire.Schema[T], onFull func(),
) (*Writer[T], error) {
	config, err := b.config(ctx, t)
	if err != nil {
		return nil, err
	}
	w := &Writer[T]{bus: b, topic: t, schema: schema, republished: config.RePublish != nil, OnFull: onFull}
	// A claim in doubt may be a rival's with the same epoch, so only an acknowledged one counts.
	for {
		w.Tail, w.Sequence, err = Tail(ctx, b, t, schema)
		if err != nil || w.Tail.End {
			return w, err
		}
		if w.Sequence == 0 {
			w.room = int(config.MaxMsgsPerSubject)
		}
		header := w.Tail
		header.Epoch++
		header.Row = w.Tail.Next()
		header.Rows = 0
		landed, err := w.send(ctx, header, nil)
		if landed || err != nil {
			return w, err
		}
	}
}

// Tail gives a log's last message and its sequence, which is 0 if there is none. It asks the stream's leader, and moves
// what is malformed at the end to the dead letters.
func Tail[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T]) (Header, uint64, error) {
	for {
		last, err := b.last(ctx, t)
		if last == nil {
			return Header{}, 0, err
		}
		header, _, err := unpack(last, schema, 0, func(int) []T { return nil })
		if !isMalformed(err) {
			return header, last.Sequence, err
		}
		if err := b.removeMalformed(ctx, t, last, err); err != nil {
			return Header{}, 0, err
		}
	}
}

// Append commits rows as one message, with the Inputs, Notes and End of a header. It waits while the subject is full.
func (w *Writer[T]) Append(ctx context.Context, rows []T, header Header) error {
	if err := w.prepare(rows, &header); err != nil {
		return err
	}
	return w.land(ctx, header)
}

// Start is Append that waits only for the message before. The rows are free again at once.
func (w *Writer[T]) Start(ctx context.Context, rows []T, header Header) error {
	if err := w.prepare(rows, &header); err != nil {
		return err
	}
	w.sending.Go(func() error { return w.land(ctx, header) })
	return nil
}

// Flush waits until what was started has landed. A failure is final.
func (w *Writer[T]) Flush() error { return w.sending.Wait() }

// Check returns ErrReplaced if the subject has a later owner.
func (w *Writer[T]) Check(ctx context.Context) error {
	tail, _, err := Tail(ctx, w.bus, w.topic, w.schema)
	if err != nil {
		return err
	}
	if tail.Epoch > w.Tail.Epoch {
		return ErrReplaced
	}
	return nil
}

// prepare encodes the next message, and completes its header.
func (w *Writer[T]) prepare(rows []T, header *Header) error {
	if err := w.Flush(); err != nil {
		return err
	}
	header.Epoch = w.Tail.Epoch
	header.Row = w.Tail.Next()
	header.Rows = int64(len(rows))
	w.encoded = w.encoded[:0]
	if len(rows) == 0 {
		return nil
	}
	if len(rows) < ReusedRows {
		w.encoded = pool.Grow(w.encoded, len(rows)*w.schema.RowBytes()+w.schema.FixedBytes())
	}
	var err error
	w.encoded, err = w.schema.Encode(w.encoded, rows)
	return fault.Permanent(err)
}

// land sends the prepared message until it is in the log. After a try in doubt, the tail tells "mine landed" from
// "try again" and from "I was replaced".
func (w *Writer[T]) land(ctx context.Context, header Header) error {
	// A refusal costs little for a small message, and less than a look at the room would cost a live bar.
	if len(w.encoded) > mostCopied {
		if err := w.AwaitRoom(ctx, 1); err != nil {
			return err
		}
	}
	for {
		landed, err := w.send(ctx, header, w.encoded)
		if landed || err != nil {
			return err
		}
		tail, sequence, err := Tail(ctx, w.bus, w.topic, w.schema)
		switch {
		case err != nil:
			return err
		case tail.Epoch > header.Epoch:
			return ErrReplaced
		case sequence <= w.Sequence:
			continue
		case tail.Epoch != header.Epoch || tail.Next() != header.Next():
			return fault.Permanent(fmt.Errorf("%s has a message from someone who did not claim it", w.topic.Subject))
		}
		w.landed(header, w.encoded, sequence)
		return nil
	}
}

// send tries once. With no error and no landing, the message may or may not be in the log.
func (w *Writer[T]) send(ctx context.Context, header Header, data []byte) (landed bool, _ error) {
	var ack *jetstream.PubAck
	err := w.bus.access(w.topic).once(ctx, func(ctx context.Context) (err error) {
		out := &nats.Msg{Subject: w.topic.Subject, Header: header.encode(), Data: data}
		ack, err = w.bus.js.PublishMsg(ctx, out, jetstream.WithExpectLastSequencePerSubject(w.Sequence))
		return err
	})
	switch {
	case err == nil:
		w.landed(header, data, ack.Sequence)
		return true, nil
	case subjectFull(err):
		w.room = 0
		return false, w.AwaitRoom(ctx, 1)
	case unanswered(err) || wrongSequence(err):
		return false, retry.Sleep(ctx, doubtPause)
	case errors.Is(err, nats.ErrMaxPayload):
		err = fault.Permanent(err)
	}
	return false, fmt.Errorf("%s: %w", w.topic.Subject, explain(err))
}

// landed makes a message the tail, and tells the readers.
func (w *Writer[T]) landed(header Header, data []byte, sequence uint64) {
	if !w.republished {
		stored := &nats.Msg{Subject: w.topic.Subject, Header: header.encode(), Data: data}
		w.bus.notifyStored(stored, notice{sequence: sequence, previous: w.Sequence, nextRow: header.Next()})
	}
	w.room--
	w.Tail = header
	w.Sequence = sequence
	if header.Rows < ReusedRows {
		pool.Put(w.encoded)
		w.encoded = nil
	}
}

// AwaitRoom waits until the subject has room for some messages. It looks at the subject's count, which is far cheaper
// than sending a message that is refused. It may not be called between Start and Flush.
func (w *Writer[T]) AwaitRoom(ctx context.Context, messages int) error {
	if w.room >= messages {
		return nil
	}
	if w.OnFull != nil {
		w.OnFull()
	}
	freed, err := w.bus.listen(freedPrefix + w.topic.Subject)
	if err != nil {
		return err
	}
	defer freed.close()
	for {
		w.room, err = w.bus.room(ctx, w.topic)
		if err != nil || w.room >= messages {
			return err
		}
		if err := freed.wait(ctx); err != nil {
			return err
		}
	}
}
