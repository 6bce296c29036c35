package bus

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

func newsSubject(series market.Series) string { return "barcast-news." + series.Key() }

// Announce says that a series' history has grown. It only hurries those who would look anyway.
func (b *Bus) Announce(series market.Series) { _ = b.conn.Publish(newsSubject(series), nil) }

// News gives a function that waits for the next announcement of a series, or for a while. It serves until the context ends.
func (b *Bus) News(ctx context.Context, series market.Series) (wait func() error, err error) {
	const lookAnyway = 5 * time.Second
	heard := make(chan *nats.Msg, 1)
	subscription, err := b.conn.ChanSubscribe(newsSubject(series), heard)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return func() error {
		select {
		case <-heard:
		case <-time.After(lookAnyway):
		case <-ctx.Done():
		}
		return ctx.Err()
	}, nil
}

// inboxStream takes bars from any program. A message stays until they are stored.
var inboxStream = jetstream.StreamConfig{Name: "barcast-bars", Subjects: []string{"barcast-bars.*.*"}, Retention: jetstream.WorkQueuePolicy, MaxMsgs: 100_000}

// TakeBars hands the messages of the inbox to store, one at a time among all who take them. One that is
// malformed, or that store refuses for good, is set aside.
func (b *Bus) TakeBars(ctx context.Context, store func(context.Context, market.Series, []market.Bar) error) error {
	return b.work(ctx, inboxStream.Name, jetstream.ConsumerConfig{Durable: "ingest", MaxAckPending: 1}, func(message jetstream.Msg) error {
		series, err := market.ParseKey(strings.TrimPrefix(message.Subject(), inboxStream.Name+"."))
		if err != nil {
			return malformed{err}
		}
		bars, err := wire.Bars.Decode(message.Data(), nil)
		if err != nil {
			return malformed{err}
		}
		if err = store(ctx, series, bars); fault.IsPermanent(err) {
			return malformed{err}
		}
		return err
	})
}
