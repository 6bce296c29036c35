package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// inboxStream takes bars from any program. A message stays until it has been stored or refused.
var inboxStream = jetstream.StreamConfig{
	Name:      "barcast-bars",
	Subjects:  []string{"barcast-bars.*.*"},
	Retention: jetstream.WorkQueuePolicy,
	MaxMsgs:   100_000,
}

const (
	// These two headers are barcast's own. Other publishers need none.
	descriptionHeader = "Barcast-Description"
	receiptHeader     = "Barcast-Receipt"
	receiptPrefix     = newsPrefix + "receipt."

	// inboxFetch is how many messages are asked for at a time.
	inboxFetch = 64
	// inboxAckWait is how long a message whose acknowledgement was lost stays before it comes again.
	inboxAckWait = 5 * time.Minute
	// inboxCheck is how long the inbox's reader, or one who awaits a receipt, goes without asking the server.
	inboxCheck = 2 * time.Second
)

// InboxMessage is a message of bars, as it was published.
type InboxMessage struct {
	// Key is that of its series, and may be malformed.
	Key  string
	Data []byte
	// Description is set by barcast's own clients, which also wait for a receipt.
	Description string

	bus      *Bus
	delivery jetstream.Msg
}

// Post puts a message in the inbox, and gives the receipt with which it is answered.
func (b *Bus) Post(ctx context.Context, key, description string, data []byte) (receipt []byte, err error) {
	name := rand.Text()
	receipts, err := b.conn.SubscribeSync(receiptPrefix + name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = receipts.Unsubscribe() }() // It fails only if the connection is closed.
	header := nats.Header{descriptionHeader: {description}, receiptHeader: {name}}
	message := &nats.Msg{Subject: inboxStream.Name + "." + key, Header: header, Data: data}
	// A receipt can be lost. The message then goes again, which does no harm.
	for {
		var ack *jetstream.PubAck
		err := request(ctx, func(ctx context.Context) (err error) {
			ack, err = b.js.PublishMsg(ctx, message)
			return err
		})
		if err != nil {
			return nil, err
		}
		answer, err := b.awaitReceipt(ctx, receipts, ack.Sequence)
		if err != nil {
			return nil, err
		}
		if answer != nil {
			return answer.Data, nil
		}
	}
}

// awaitReceipt gives nil if the message at a sequence has left the inbox, and no receipt has come.
func (b *Bus) awaitReceipt(ctx context.Context, receipts *nats.Subscription, sequence uint64) (*nats.Msg, error) {
	for gone := false; ; {
		waiting, cancel := context.WithTimeout(ctx, inboxCheck)
		answer, err := receipts.NextMsgWithContext(waiting)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return answer, err
		}
		if gone {
			return nil, nil
		}
		stream, err := b.stream(ctx, Topic{Stream: inboxStream.Name})
		if err != nil {
			return nil, err
		}
		// A stale answer, or none, only makes the wait longer or the message go twice.
		_, err = stream.GetMsg(ctx, sequence)
		gone = errors.Is(err, jetstream.ErrMsgNotFound)
	}
}

// Inbox takes the inbox over from any other reader, and gives its messages in order, starting with the oldest that
// has not been answered. It ends only with an error.
func (b *Bus) Inbox(ctx context.Context) iter.Seq2[InboxMessage, error] {
	return func(yield func(InboxMessage, error) bool) {
		if err := b.readInbox(ctx, yield); err != nil {
			yield(InboxMessage{}, fmt.Errorf("%s: %w", inboxStream.Name, err))
		}
	}
}

// readInbox returns nil once yield has had enough.
func (b *Bus) readInbox(ctx context.Context, yield func(InboxMessage, error) bool) error {
	consumer, err := b.claimInbox(ctx)
	if err != nil {
		return err
	}
	reader := inboxReader{bus: b, consumer: consumer}
	for {
		stopped, err := reader.fetch(ctx, yield)
		if stopped || err != nil {
			return err
		}
	}
}

// claimInbox replaces the inbox's consumer. A shared one would hand out new messages while those of a reader that has
// died wait to come again, and so put a series out of order.
func (b *Bus) claimInbox(ctx context.Context) (jetstream.Consumer, error) {
	stream, err := b.stream(ctx, Topic{Stream: inboxStream.Name})
	if err != nil {
		return nil, err
	}
	var consumer jetstream.Consumer
	err = request(ctx, func(ctx context.Context) error {
		names := stream.ConsumerNames(ctx)
		for name := range names.Name() {
			_ = stream.DeleteConsumer(ctx, name) // If one stays, the new one is refused.
		}
		if err := names.Err(); err != nil {
			return err
		}
		consumer, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable:       "ingest-" + rand.Text(),
			AckPolicy:     jetstream.AckExplicitPolicy,
			AckWait:       inboxAckWait,
			MaxAckPending: -1,
			MemoryStorage: true,
		})
		return err
	})
	return consumer, err
}

type inboxReader struct {
	bus      *Bus
	consumer jetstream.Consumer
	// received counts the deliveries, which the server numbers too.
	received uint64
}

var errLostDelivery = errors.New("a message was lost on its way here")

func (r *inboxReader) fetch(ctx context.Context, yield func(InboxMessage, error) bool) (stopped bool, err error) {
	waiting, cancel := context.WithTimeout(ctx, inboxCheck)
	defer cancel()
	batch, err := r.consumer.Fetch(inboxFetch, jetstream.FetchContext(waiting))
	if waiting.Err() != nil && batch == nil {
		return false, ctx.Err() // A process that was stopped for a while may find its time up before it has asked.
	}
	if err != nil {
		return false, err
	}
	before := r.received
	for delivery := range batch.Messages() {
		metadata, err := delivery.Metadata()
		if err != nil {
			return false, err
		}
		r.received++
		if metadata.Sequence.Consumer != r.received {
			return false, errLostDelivery
		}
		message := InboxMessage{
			Key:         strings.TrimPrefix(delivery.Subject(), inboxStream.Name+"."),
			Data:        delivery.Data(),
			Description: delivery.Headers().Get(descriptionHeader),
			bus:         r.bus,
			delivery:    delivery,
		}
		if !yield(message, nil) {
			return true, nil
		}
	}
	if r.received > before {
		return false, nil
	}
	return false, r.checkIdle(ctx)
}

// checkIdle makes sure that a silence does not come from a lost delivery, or from a consumer that is gone.
func (r *inboxReader) checkIdle(ctx context.Context) error {
	var info *jetstream.ConsumerInfo
	err := request(ctx, func(ctx context.Context) (err error) {
		info, err = r.consumer.Info(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if info.Delivered.Consumer != r.received {
		return errLostDelivery
	}
	return nil
}

// Answer removes a message from the inbox, and sends a receipt if its publisher waits for one.
func (m InboxMessage) Answer(receipt []byte) error {
	if name := m.delivery.Headers().Get(receiptHeader); CheckName(name) == nil {
		m.bus.notify(&nats.Msg{Subject: receiptPrefix + name, Data: receipt})
	}
	return m.delivery.Ack()
}

// SetAside keeps a copy of a refused message among the dead letters.
func (m InboxMessage) SetAside(ctx context.Context, cause error) error {
	return m.bus.deadLetter(ctx, inboxStream.Name, m.delivery.Subject(), m.Data, cause)
}
