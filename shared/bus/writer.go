package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/wire"
)

// ErrReplaced means that another process has claimed the subject. The writer must stop.
var ErrReplaced = errors.New("another owner has taken over")

// Writer is the one owner of a subject. It has one message in flight, sent against the subject's last
// sequence, so each row lands once and in order whatever is lost, repeated or delayed on the way.
type Writer[T any] struct {
	bus     *Bus
	topic   Topic
	schema  wire.Schema[T]
	stream  jetstream.Stream
	message []byte
	sending errgroup.Group

	// Tail is the subject's last message, and Sequence its place in the stream. Neither may be used between Start and Settle.
	Tail     Mark
	Sequence uint64
}

func (b *Bus) stream(ctx context.Context, t Topic) (stream jetstream.Stream, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		stream, err = b.js.Stream(ctx, t.Stream)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Stream, err)
	}
	return stream, nil
}

// Claim takes a subject over by writing an epoch record: a message with the tail's mark, no rows and the next epoch.
func Claim[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T]) (*Writer[T], error) {
	stream, err := b.stream(ctx, t)
	if err != nil {
		return nil, err
	}
	w := &Writer[T]{bus: b, topic: t, schema: schema, stream: stream}
	// A claim in doubt may be a rival's with the same epoch, so only an acknowledged one counts.
	for {
		if w.Tail, w.Sequence, err = w.readTail(ctx); err != nil || w.Tail.End {
			return w, err
		}
		mark := w.Tail
		mark.Epoch, mark.Row, mark.Rows = mark.Epoch+1, mark.Next(), 0
		if landed, err := w.send(ctx, mark, nil); landed || err != nil {
			return w, err
		}
	}
}

// Tail gives a log's last message and its sequence, which is 0 if there is none.
func Tail[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T]) (Mark, uint64, error) {
	stream, err := b.stream(ctx, t)
	if err != nil {
		return Mark{}, 0, err
	}
	return (&Writer[T]{bus: b, topic: t, schema: schema, stream: stream}).readTail(ctx)
}

// readTail asks the stream's leader, and sets aside what is malformed at the end.
func (w *Writer[T]) readTail(ctx context.Context) (Mark, uint64, error) {
	for {
		var last *jetstream.RawStreamMsg
		err := persist(ctx, func(ctx context.Context) (err error) {
			last, err = w.stream.GetLastMsgForSubject(ctx, w.topic.Subject)
			return err
		})
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return Mark{}, 0, nil
		} else if err != nil {
			return Mark{}, 0, err
		}
		mark, _, err := unpack(w.topic.Subject, last.Header, last.Data, w.schema, 0, nil)
		if !isMalformed(err) {
			return mark, last.Sequence, err
		}
		if err := w.bus.setAside(ctx, w.stream, w.topic, last.Sequence, last.Data, err); err != nil {
			return Mark{}, 0, err
		}
	}
}

// Append commits rows as one message, with the Inputs, Notes and End of a mark. It waits while the subject is full.
func (w *Writer[T]) Append(ctx context.Context, rows []T, mark Mark) error {
	if err := w.prepare(rows, &mark); err != nil {
		return err
	}
	return w.land(ctx, mark)
}

// Start is Append that waits only for the message before. The rows are free again at once.
func (w *Writer[T]) Start(ctx context.Context, rows []T, mark Mark) error {
	err := w.prepare(rows, &mark)
	if err == nil {
		w.sending.Go(func() error { return w.land(ctx, mark) })
	}
	return err
}

// Settle waits until what was started has landed. A failure is final.
func (w *Writer[T]) Settle() error { return w.sending.Wait() }

func (w *Writer[T]) prepare(rows []T, mark *Mark) (err error) {
	if err := w.Settle(); err != nil {
		return err
	}
	mark.Epoch, mark.Row, mark.Rows = w.Tail.Epoch, w.Tail.Next(), int64(len(rows))
	if w.message = w.message[:0]; len(rows) > 0 {
		w.message, err = w.schema.Encode(w.message, rows)
	}
	return fault.Permanent(err)
}

func (w *Writer[T]) land(ctx context.Context, mark Mark) error {
	for {
		if landed, err := w.send(ctx, mark, w.message); landed || err != nil {
			return err
		}
		switch tail, sequence, err := w.readTail(ctx); {
		case err != nil:
			return err
		case tail.Epoch > mark.Epoch:
			return ErrReplaced
		case sequence > w.Sequence && (tail.Epoch != mark.Epoch || tail.Next() != mark.Next()):
			return fault.Permanent(fmt.Errorf("%s has a message from someone who did not claim it", w.topic.Subject))
		case sequence > w.Sequence:
			w.Tail, w.Sequence = mark, sequence
			return nil
		}
	}
}

// send tries once. With no error and no landing, the message may or may not be in the log.
func (w *Writer[T]) send(ctx context.Context, mark Mark, data []byte) (landed bool, err error) {
	const wrongSequence, sequenceInFlight = 10071, 10164
	attempt, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ack, err := w.bus.js.PublishMsg(attempt, &nats.Msg{Subject: w.topic.Subject, Header: mark.header(), Data: data},
		jetstream.WithExpectLastSequencePerSubject(w.Sequence))
	switch code := errorCode(err); {
	case err == nil:
		w.Tail, w.Sequence = mark, ack.Sequence
		return true, nil
	case subjectFull(err):
		return false, w.awaitRoom(ctx)
	case unanswered(err) || code == wrongSequence || code == sequenceInFlight:
		return false, Sleep(ctx, 10*time.Millisecond)
	case errors.Is(err, nats.ErrMaxPayload):
		err = fault.Permanent(err)
	}
	return false, fmt.Errorf("%s: %w", w.topic.Subject, plain(err))
}

// awaitRoom polls the subject's count, which is far cheaper than sending the message again.
func (w *Writer[T]) awaitRoom(ctx context.Context) error {
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		full := false
		err := persist(ctx, func(ctx context.Context) error {
			info, err := w.stream.Info(ctx, jetstream.WithSubjectFilter(w.topic.Subject))
			full = err == nil && int64(info.State.Subjects[w.topic.Subject]) >= info.Config.MaxMsgsPerSubject
			return err
		})
		if err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil || !full {
			return err
		}
	}
}

// Check returns ErrReplaced if the subject has a later owner.
func (w *Writer[T]) Check(ctx context.Context) error {
	tail, _, err := w.readTail(ctx)
	if err == nil && tail.Epoch > w.Tail.Epoch {
		return ErrReplaced
	}
	return err
}
