package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/barcast/barcast/shared/fault"
)

// A call is a request and its answer, of any size, between a stage and the process that serves a plug-in. Nothing of
// it is stored. The caller asks on the plug-in's subject who serves it, and then speaks to that one alone, a part at a
// time. An empty request there only asks whether the server is alive.

const (
	pluginPrefix = "barcast-plugin."
	// callHeader has a call's id. moreHeader is set on each part of a request or of an answer but the last.
	callHeader = "Barcast-Call"
	moreHeader = "Barcast-More"
	// pingEvery is how soon a caller learns that the server of a long call has gone.
	pingEvery = 250 * time.Millisecond
	// pingTimeout allows for a busy machine, and abandonAfter for the longest pause between two parts.
	pingTimeout  = 15 * time.Second
	abandonAfter = time.Minute
)

// ErrNotServed means that nobody serves a plug-in, or that its server went away during a call.
var ErrNotServed = errors.New("nobody serves it")

// part cuts the first part off some data, as a message of a call.
func (b *Bus) part(subject, id string, data []byte) (_ *nats.Msg, rest []byte) {
	size := min(len(data), b.MaxRows(1))
	message := &nats.Msg{Subject: subject, Header: nats.Header{callHeader: {id}}, Data: data[:size]}
	if size < len(data) {
		message.Header.Set(moreHeader, "true")
	}
	return message, data[size:]
}

func hasMore(message *nats.Msg) bool { return message.Header.Get(moreHeader) != "" }

// A Caller calls a plug-in. One goroutine uses it at a time.
type Caller struct {
	bus  *Bus
	name string
	// server is the subject of the one that answered last, or empty.
	server string
}

// Caller makes one for the plug-in of a name.
func (b *Bus) Caller(name string) *Caller { return &Caller{bus: b, name: name} }

// Call sends a request that is not empty, and waits for the answer for as long as the server is alive.
func (c *Caller) Call(ctx context.Context, request []byte) ([]byte, error) {
	answer, err := c.call(ctx, request)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		c.server = ""
		return nil, fmt.Errorf("%w (%w)", ErrNotServed, err)
	}
	return answer, nil
}

func (c *Caller) call(ctx context.Context, request []byte) (answer []byte, _ error) {
	if c.server == "" {
		found, err := c.ping(ctx, pluginPrefix+c.name)
		if err != nil {
			return nil, err
		}
		c.server = pluginPrefix + c.name + "." + found
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	server := c.server
	watch := time.AfterFunc(pingEvery, func() { stop(c.watch(ctx, server)) })
	defer watch.Stop()
	id := rand.Text()
	for {
		var part *nats.Msg
		part, request = c.bus.part(server, id, request)
		reply, err := c.bus.conn.RequestMsgWithContext(ctx, part)
		if err != nil {
			return nil, err
		}
		if reply.Header.Get(callHeader) != id {
			return nil, errors.New("its server has forgotten the call")
		}
		answer = append(answer, reply.Data...)
		if !hasMore(part) && !hasMore(reply) {
			return answer, nil
		}
	}
}

// ping gives the id of a server that listens on a subject.
func (c *Caller) ping(ctx context.Context, subject string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	reply, err := c.bus.conn.RequestWithContext(ctx, subject, nil)
	if err != nil {
		return "", err
	}
	return string(reply.Data), CheckName(string(reply.Data))
}

// watch returns when the server has gone, or the context has ended. After a reconnection it returns too, since the
// request or its answer may have been lost.
func (c *Caller) watch(ctx context.Context, server string) error {
	reconnects := c.bus.conn.Stats().Reconnects
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for range ticker.C {
		if _, err := c.ping(ctx, server); err != nil {
			return err
		}
		if c.bus.conn.Stats().Reconnects != reconnects {
			break
		}
	}
	return nats.ErrDisconnected
}

// callServer answers the calls to one plug-in.
type callServer struct {
	bus    *Bus
	id     string
	answer func(request []byte) []byte
	// unfinished has, by a call's id, the parts of its request so far, or the rest of its answer.
	unfinished sync.Map
}

// ServePlugin answers the calls to a plug-in until the context ends. It returns as soon as they can be made. Each is
// answered on a goroutine of its own.
func (b *Bus) ServePlugin(ctx context.Context, name string, answer func(request []byte) []byte) error {
	s := &callServer{bus: b, id: rand.Text(), answer: answer}
	for _, subject := range []string{pluginPrefix + name + "." + s.id, pluginPrefix + name} {
		subscription, err := b.conn.Subscribe(subject, func(message *nats.Msg) {
			go func() {
				// A reply that is lost shows at the caller, who tries again.
				_ = fault.Guard(func() error { return s.reply(ctx, message) })
			}()
		})
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	}
	return b.conn.FlushTimeout(pingTimeout)
}

func (s *callServer) reply(ctx context.Context, message *nats.Msg) error {
	id := message.Header.Get(callHeader)
	if id == "" {
		return message.Respond([]byte(s.id))
	}
	data := message.Data
	if kept, found := s.unfinished.LoadAndDelete(id); found {
		data = append(*kept.(*[]byte), data...)
	}
	switch {
	case len(data) == 0:
		return message.Respond(nil)
	case hasMore(message):
		s.keep(id, data)
		data = nil
	case len(message.Data) > 0:
		data = s.answer(data)
	}
	if ctx.Err() != nil { // The answer would only say that the server is stopping.
		return ctx.Err()
	}
	part, rest := s.bus.part("", id, data)
	if len(rest) > 0 {
		s.keep(id, rest)
	}
	return message.RespondMsg(part)
}

func (s *callServer) keep(id string, data []byte) {
	s.unfinished.Store(id, &data)
	time.AfterFunc(abandonAfter, func() { s.unfinished.CompareAndDelete(id, &data) })
}
