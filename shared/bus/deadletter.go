package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// mostRows bounds the rows of a message, and so the memory that decoding it takes.
const mostRows = 1 << 16

// deadLetterStream keeps the messages that could not be used. It is only for people to look at, so it alone drops its
// oldest messages.
var deadLetterStream = jetstream.StreamConfig{
	Name:     "barcast-aside",
	Subjects: []string{"barcast-aside"},
	MaxMsgs:  200,
	MaxAge:   30 * 24 * time.Hour,
}

// malformed is the error of a message that no barcast could have written.
type malformed struct{ error }

func isMalformed(err error) bool { return errors.As(err, &malformed{}) }

// unpack reads a message of a log. It decodes the rows only if some of them have the number from, or a later one.
func unpack[T any](m *message, schema wire.Schema[T], from int64, buffer func(rows int) []T) (Header, []T, error) {
	header, err := readHeader(m.Subject, m.Header)
	if err != nil || header.Rows == 0 || header.Next() <= from {
		return header, nil, err
	}
	rows, err := schema.Decode(m.Data, buffer(int(header.Rows)))
	if err != nil {
		return header, nil, malformed{err}
	}
	if int64(len(rows)) != header.Rows {
		return header, nil, malformed{fmt.Errorf("it has %d rows and claims %d", len(rows), header.Rows)}
	}
	return header, rows, nil
}

// deadLetter copies a message to where someone can look at it, and counts it.
func (b *Bus) deadLetter(ctx context.Context, stream, subject string, data []byte, cause error) error {
	const headerRoom = 1 << 14
	kind := stream[strings.LastIndexAny(stream, "_-")+1:]
	metrics.SetAside.WithLabelValues(kind).Inc()
	letter := &nats.Msg{
		Subject: deadLetterStream.Name,
		Header: nats.Header{
			"Barcast-Subject": {subject},
			"Barcast-Cause":   {fmt.Sprintf("%.500q", cause.Error())},
			formatHeader:      {formatInt(store.Format)},
		},
		Data: data[:min(len(data), int(b.conn.MaxPayload())-headerRoom)],
	}
	return request(ctx, func(ctx context.Context) error {
		_, err := b.js.PublishMsg(ctx, letter)
		return err
	})
}

// removeMalformed takes a message out of a log, which is then as its writer left it. Of several who meet the message,
// the one who deletes it makes the dead letter.
func (b *Bus) removeMalformed(ctx context.Context, t Topic, m *message, cause error) error {
	failure := b.onStream(ctx, t, func(ctx context.Context, stream jetstream.Stream) error {
		return stream.DeleteMsg(ctx, m.Sequence)
	})
	if failure == nil {
		return b.deadLetter(ctx, t.Stream, t.Subject, m.Data, cause)
	}
	stillThere, err := b.askLeader(ctx, t, messageQuery{From: m.Sequence})
	if err != nil || stillThere != nil {
		return failure
	}
	return nil
}

// DeadLetters counts the messages that have been found malformed so far.
func (b *Bus) DeadLetters(ctx context.Context) (uint64, error) {
	stream, err := b.stream(ctx, Topic{Stream: deadLetterStream.Name})
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}
