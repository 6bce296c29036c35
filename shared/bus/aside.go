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

// asideStream is only for people to look at, so it alone drops its oldest messages.
var asideStream = jetstream.StreamConfig{Name: "barcast-aside", Subjects: []string{"barcast-aside"}, MaxMsgs: 200, MaxAge: 30 * 24 * time.Hour}

// malformed is the error of a message that no barcast could have written.
type malformed struct{ error }

func isMalformed(err error) bool { return errors.As(err, &malformed{}) }

// unpack reads a message of a log. It decodes the rows only if some come at or after a number.
func unpack[T any](subject string, header nats.Header, data []byte, schema wire.Schema[T], from int64, buffer []T) (mark Mark, rows []T, err error) {
	if mark, err = readMark(subject, header); err != nil || mark.Rows == 0 || mark.Next() <= from {
		return mark, nil, err
	}
	if rows, err = schema.Decode(data, buffer); err == nil && int64(len(rows)) != mark.Rows {
		err = fmt.Errorf("it has %d rows and claims %d", len(rows), mark.Rows)
	}
	if err != nil {
		return mark, nil, malformed{err}
	}
	return mark, rows, nil
}

// keepAside copies a message to where someone can look at it, and counts it.
func (b *Bus) keepAside(ctx context.Context, stream, subject string, data []byte, cause error) error {
	const headerRoom = 1 << 14
	header := nats.Header{"Barcast-Subject": {subject}, "Barcast-Cause": {fmt.Sprintf("%.500q", cause.Error())}, formatHeader: {formatInt(store.Format)}}
	metrics.SetAside.WithLabelValues(stream[strings.LastIndexAny(stream, "_-")+1:]).Inc()
	return persist(ctx, func(ctx context.Context) error {
		_, err := b.js.PublishMsg(ctx, &nats.Msg{Subject: asideStream.Name, Header: header, Data: data[:min(len(data), int(b.conn.MaxPayload())-headerRoom)]})
		return err
	})
}

// setAside takes a message out of a log, which is then as its writer left it. Of several who meet it, one keeps it.
func (b *Bus) setAside(ctx context.Context, stream jetstream.Stream, t Topic, sequence uint64, data []byte, cause error) error {
	err := persist(ctx, func(ctx context.Context) error { return stream.DeleteMsg(ctx, sequence) })
	if err == nil {
		return b.keepAside(ctx, t.Stream, t.Subject, data, cause)
	}
	if _, lookup := stream.GetMsg(ctx, sequence); errors.Is(lookup, jetstream.ErrMsgNotFound) {
		return nil
	}
	return err
}

// Aside counts the messages that have been set aside so far.
func (b *Bus) Aside(ctx context.Context) (uint64, error) {
	stream, err := b.stream(ctx, Topic{Stream: asideStream.Name})
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}
