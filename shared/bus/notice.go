package bus

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/fault"
)

// A notice is a plain NATS message, which nothing stores. It tells those who wait that a subject has a new message,
// or has room again. A notice may be lost, so it only hurries them: every wait also ends by itself, and is followed by
// a look at the log.
//
// A writer sends the notice of its message once that is acknowledged. The streams of a run that follows its bars have
// the server republish each message as its own notice, which saves a live bar two network hops at each stage.

const (
	// The subject of a notice is one of these, followed by the subject that it is about.
	storedPrefix = "barcast-stored."
	freedPrefix  = "barcast-freed."
	// noticeHeader gives a notice's sequence, previous and nextRow.
	noticeHeader = "Barcast-Notice"
	// mostCopied is the size of the largest message that its notice carries. Live bars are smaller, so their readers
	// need not ask for them.
	mostCopied = 16 << 10

	// A wait with no notice lasts for shortestCheck, or for checkSpacing times the number of listeners if that is
	// longer. So an idle process makes a bounded number of requests, however many series it has.
	shortestCheck = 2 * time.Second
	checkSpacing  = 2 * time.Millisecond
)

// notice is what a writer says once its message has been acknowledged.
type notice struct {
	// sequence is the message's, and previous is that of the one before it on its subject.
	sequence, previous uint64
	// nextRow is the number of the first row after the message.
	nextRow int64
	// copied is the message itself, or nil.
	copied *message
}

// notify ignores a failure, which only makes someone wait until their next check.
func (b *Bus) notify(n *nats.Msg) { _ = b.conn.PublishMsg(n) }

// notifyStored announces a message. If that has a header and is small, the notice carries it.
func (b *Bus) notifyStored(stored *nats.Msg, n notice) {
	out := &nats.Msg{Subject: storedPrefix + stored.Subject, Header: nats.Header{}}
	if stored.Header != nil && stored.Size() <= mostCopied {
		out.Header = stored.Header
		out.Data = stored.Data
	}
	out.Header.Set(noticeHeader, fmt.Sprint(n.sequence, n.previous, n.nextRow))
	b.notify(out)
}

// parseNotice gives the zero notice for one that names no message.
func parseNotice(received *nats.Msg) notice {
	n, err := readNotice(received.Header)
	if err != nil {
		return notice{}
	}
	if received.Header.Get(formatHeader) != "" && len(received.Data) <= mostCopied {
		n.copied = &message{
			Subject:  strings.TrimPrefix(received.Subject, storedPrefix),
			Sequence: n.sequence,
			Header:   received.Header,
			Data:     received.Data,
			Time:     time.Now(),
		}
	}
	return n
}

// readNotice reads the headers that a writer has set, or those of a message that the server has republished.
func readNotice(h nats.Header) (n notice, err error) {
	if own := h.Get(noticeHeader); own != "" {
		_, err = fmt.Sscan(own, &n.sequence, &n.previous, &n.nextRow)
		return n, err
	}
	n.sequence, err = strconv.ParseUint(h.Get(nats.JSSequence), 10, 64)
	if err != nil {
		return n, err
	}
	n.previous, err = strconv.ParseUint(h.Get(nats.JSLastSequence), 10, 64)
	if err != nil {
		return n, err
	}
	header, err := readHeader("", h)
	n.nextRow = header.Next()
	return n, err
}

// republishing is the setting with which a stream sends the notices of its messages.
func republishing() *jetstream.RePublish {
	return &jetstream.RePublish{Source: ">", Destination: storedPrefix + ">"}
}

// notices hands a connection's notices to its listeners, with one goroutine for them all.
type notices struct {
	received chan *nats.Msg
	close    context.CancelFunc
	// reconnections counts the times that a connection has come back.
	reconnections atomic.Int64

	mutex     sync.Mutex
	listeners map[*nats.Subscription]*listener
}

func newNotices() *notices {
	ctx, cancel := context.WithCancel(context.Background())
	n := &notices{received: make(chan *nats.Msg, 8192), close: cancel, listeners: map[*nats.Subscription]*listener{}}
	fault.Go(ctx, func() {
		for {
			select {
			case received := <-n.received:
				n.deliver(received.Sub, parseNotice(received))
			case <-ctx.Done():
				return
			}
		}
	})
	return n
}

func (n *notices) deliver(subscription *nats.Subscription, news notice) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if l := n.listeners[subscription]; l != nil {
		l.receive(news)
	}
}

// dropped sends a listener to its log, since the client had no room for one of its notices.
func (n *notices) dropped(subscription *nats.Subscription) { n.deliver(subscription, notice{}) }

// reconnected sends every listener to its log.
func (n *notices) reconnected() {
	n.reconnections.Add(1)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, l := range n.listeners {
		l.receive(notice{})
	}
}

// listener waits for the notices of a subject. Its fields are guarded by the mutex of its notices.
type listener struct {
	notices      *notices
	subscription *nats.Subscription
	wake         chan struct{}
	// latest is the notice with the highest sequence so far.
	latest notice
	// unsure says that the log may have changed in a way that latest does not tell.
	unsure bool
}

// listen must come before the look at the log whose changes are awaited, or a notice could fall between the two.
func (b *Bus) listen(subject string) (*listener, error) {
	n := b.notices
	n.mutex.Lock()
	defer n.mutex.Unlock()
	subscription, err := b.reading.ChanSubscribe(subject, n.received)
	if err != nil {
		return nil, err
	}
	l := &listener{notices: n, subscription: subscription, wake: make(chan struct{}, 1)}
	n.listeners[subscription] = l
	return l, nil
}

func (l *listener) close() {
	_ = l.subscription.Unsubscribe() // It fails only if the connection is closed.
	l.notices.mutex.Lock()
	defer l.notices.mutex.Unlock()
	delete(l.notices.listeners, l.subscription)
}

func (l *listener) receive(news notice) {
	if news.sequence > l.latest.sequence {
		l.latest = news
	} else {
		l.unsure = true
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// take gives what the listener has learnt, and lets go of any copied message.
func (l *listener) take() (latest notice, unsure bool) {
	l.notices.mutex.Lock()
	defer l.notices.mutex.Unlock()
	latest = l.latest
	unsure = l.unsure
	l.latest.copied = nil
	l.unsure = false
	return latest, unsure
}

// wait returns at the next notice, or when it is time to check the log anyway.
func (l *listener) wait(ctx context.Context) error {
	l.notices.mutex.Lock()
	period := max(shortestCheck, checkSpacing*time.Duration(len(l.notices.listeners)))
	l.notices.mutex.Unlock()
	// The random part keeps those who began to wait together from checking together.
	timer := time.NewTimer(period/2 + rand.N(period))
	defer timer.Stop()
	select {
	case <-l.wake:
	case <-timer.C:
		l.notices.deliver(l.subscription, notice{})
		<-l.wake
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}
