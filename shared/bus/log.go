package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Logs and tables are read one message at a time, by request. That needs no consumer, of which a server allows a
// stream only a thousand, and leaves nothing on the server that a reader must delete.

// requestsInFlight bounds a process's requests to one stream. The server takes them one at a time, so more would only
// wait there with their time-outs running. Each stream has its own bound, so that a replay cannot hold up a live run.
const requestsInFlight = 16

// message is a message as a stream holds it.
type message = jetstream.RawStreamMsg

// streamAccess is what a process keeps about a stream.
type streamAccess struct {
	name    string
	reading *nats.Conn
	slots   chan struct{}
	turns   chan struct{}

	mutex sync.Mutex
	// opened is nil until the stream has been found.
	opened jetstream.Stream
}

func (b *Bus) access(t Topic) *streamAccess {
	access, known := b.streams.Load(t.Stream)
	if !known {
		fresh := &streamAccess{
			name:    t.Stream,
			reading: b.reading,
			slots:   make(chan struct{}, requestsInFlight),
			turns:   make(chan struct{}, turnsAtOnce),
		}
		access, _ = b.streams.LoadOrStore(t.Stream, fresh)
	}
	return access.(*streamAccess)
}

// once gives a request a single try, as soon as the stream has a free slot.
func (a *streamAccess) once(ctx context.Context, send func(context.Context) error) error {
	select {
	case a.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-a.slots }()
	return once(ctx, send)
}

// request repeats a request to the stream until it is answered.
func (a *streamAccess) request(ctx context.Context, send func(context.Context) error) error {
	err := leaderChange.Do(ctx, func() error { return a.once(ctx, send) })
	if err != nil {
		return fmt.Errorf("%s: %w", a.name, explain(err))
	}
	return nil
}

// handle gives the stream on the connection for reads. The server is asked for it only once.
func (a *streamAccess) handle(ctx context.Context) (jetstream.Stream, error) {
	a.mutex.Lock()
	opened := a.opened
	a.mutex.Unlock()
	if opened != nil {
		return opened, nil
	}
	js, err := jetstream.New(a.reading)
	if err != nil {
		return nil, err
	}
	opened, err = js.Stream(ctx, a.name)
	if err != nil {
		return nil, err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.opened = opened
	return opened, nil
}

// next gives a topic's first message at or after a sequence, or nil. The topic's subject may have wildcards.
//
// It makes a direct get, which any replica may answer. One that lags has a prefix of the log, so a message from it is
// right, but only the leader can say that there is none.
func (b *Bus) next(ctx context.Context, t Topic, from uint64) (*message, error) {
	var found *message
	askLeader := true
	err := b.access(t).once(ctx, func(ctx context.Context) error {
		stream, err := b.access(t).handle(ctx)
		if err != nil {
			return err
		}
		config := stream.CachedInfo().Config
		askLeader = config.AllowDirect && config.Replicas > 1
		found, err = stream.GetMsg(ctx, from, jetstream.WithGetMsgSubject(t.Subject))
		return err
	})
	if err == nil {
		return found, nil
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) && !askLeader {
		return nil, nil
	}
	return b.askLeader(ctx, t, messageQuery{From: from, NextOf: t.Subject})
}

// last gives a topic's last message, or nil. It is never stale.
func (b *Bus) last(ctx context.Context, t Topic) (*message, error) {
	return b.askLeader(ctx, t, messageQuery{LastOf: t.Subject})
}

// messageQuery and messageAnswer are the request and the reply of JetStream's STREAM.MSG.GET. The client library
// sends that only to streams that allow no direct gets.
type messageQuery struct {
	From   uint64 `json:"seq,omitempty"`
	NextOf string `json:"next_by_subj,omitempty"`
	LastOf string `json:"last_by_subj,omitempty"`
}

type messageAnswer struct {
	Error   *jetstream.APIError `json:"error"`
	Message struct {
		Subject  string    `json:"subject"`
		Sequence uint64    `json:"seq"`
		Header   []byte    `json:"hdrs"`
		Data     []byte    `json:"data"`
		Time     time.Time `json:"time"`
	} `json:"message"`
}

func (b *Bus) askLeader(ctx context.Context, t Topic, query messageQuery) (*message, error) {
	body, err := json.Marshal(query)
	if err != nil {
		return nil, err
	}
	var found *message
	err = b.access(t).request(ctx, func(ctx context.Context) error {
		reply, err := b.reading.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+t.Stream, body)
		if err != nil {
			return err
		}
		found, err = parseAnswer(reply.Data)
		return err
	})
	return found, err
}

func parseAnswer(data []byte) (*message, error) {
	var answer messageAnswer
	if err := json.Unmarshal(data, &answer); err != nil {
		return nil, err
	}
	if answer.Error != nil {
		if answer.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound {
			return nil, nil
		}
		return nil, answer.Error
	}
	stored := answer.Message
	found := &message{Subject: stored.Subject, Sequence: stored.Sequence, Data: stored.Data, Time: stored.Time}
	if len(stored.Header) == 0 {
		return found, nil
	}
	var err error
	found.Header, err = nats.DecodeHeadersMsg(stored.Header)
	return found, err
}

// config gives the settings of a topic's stream. Only on a private bus are they not asked for again, since elsewhere
// the stream may be that of a later run with the same name.
func (b *Bus) config(ctx context.Context, t Topic) (jetstream.StreamConfig, error) {
	open := b.stream
	if b.isPrivate() {
		open = func(ctx context.Context, t Topic) (jetstream.Stream, error) { return b.access(t).handle(ctx) }
	}
	stream, err := open(ctx, t)
	if err != nil {
		return jetstream.StreamConfig{}, err
	}
	return stream.CachedInfo().Config, nil
}

// onStream sends a request that needs the stream's handle.
func (b *Bus) onStream(ctx context.Context, t Topic, send func(context.Context, jetstream.Stream) error) error {
	access := b.access(t)
	return access.request(ctx, func(ctx context.Context) error {
		stream, err := access.handle(ctx)
		if err != nil {
			return err
		}
		return send(ctx, stream)
	})
}

// Drop deletes a topic's messages.
func (b *Bus) Drop(ctx context.Context, t Topic) error {
	return b.onStream(ctx, t, func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(t.Subject))
	})
}

// Release deletes a topic's messages before a sequence, which makes room for its writer. The message at the sequence
// stays, so the topic always has a tail.
func (b *Bus) Release(ctx context.Context, t Topic, sequence uint64) error {
	if sequence == 0 {
		return nil // To the server, 0 means everything.
	}
	err := b.onStream(ctx, t, func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(t.Subject), jetstream.WithPurgeSequence(sequence))
	})
	if err != nil {
		return err
	}
	b.notify(&nats.Msg{Subject: freedPrefix + t.Subject})
	return nil
}

// room is how many more messages a topic's stream allows it.
func (b *Bus) room(ctx context.Context, t Topic) (int, error) {
	room := math.MaxInt
	err := b.onStream(ctx, t, func(ctx context.Context, stream jetstream.Stream) error {
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(t.Subject))
		if err != nil {
			return err
		}
		if limit := info.Config.MaxMsgsPerSubject; limit > 0 {
			room = int(limit) - int(info.State.Subjects[t.Subject])
		}
		return nil
	})
	return room, err
}
