package bus

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	beatPeriod = time.Second
	// missedBeats is how many of its own heartbeats a replica hears, with none from another, before it takes that
	// one for dead. It goes by no clock, so being frozen or cut off never makes it think that the others are gone.
	missedBeats = 6
	// greeting is how long a new replica listens before it counts the others.
	greeting = 150 * time.Millisecond
)

// Members are the replicas of a service, as one of them sees it.
type Members struct {
	self string
	all  []string
}

// Count is how many there are.
func (m Members) Count() int { return len(m.all) }

// Owns reports whether a piece of work falls to this replica. It goes by rendezvous hashing: the work belongs to the
// replica whose name hashes highest with it, so one that comes or goes moves only its own share. While two replicas
// disagree, the log's epochs decide between them.
func (m Members) Owns(key string) bool {
	own := sha256.Sum256([]byte(m.self + key))
	for _, member := range m.all {
		other := sha256.Sum256([]byte(member + key))
		if bytes.Compare(other[:], own[:]) > 0 {
			return false
		}
	}
	return true
}

// membership is a replica's part in the talk among those of its service.
type membership struct {
	conn    *nats.Conn
	subject string
	self    string
	// missed has, for each replica that seems alive, the number of this one's beats since it was last heard.
	missed map[string]int
}

// Join takes part in a service until the context ends, and sends its members at first and whenever they change.
func (b *Bus) Join(ctx context.Context, service string, changes chan<- Members) error {
	m := &membership{conn: b.conn, subject: "barcast-members." + service, self: rand.Text()}
	m.missed = map[string]int{m.self: 0}
	heard := make(chan *nats.Msg, 1024)
	subscription, err := b.conn.ChanSubscribe(m.subject, heard)
	if err != nil {
		return err
	}
	defer func() {
		_ = subscription.Unsubscribe()
		m.say("leaving")
		_ = b.conn.FlushTimeout(time.Second)
	}()
	m.say("hello")
	greeted := time.After(greeting)
	beats := time.NewTicker(beatPeriod)
	defer beats.Stop()
	var told []string
	for {
		members := Members{self: m.self, all: slices.Sorted(maps.Keys(m.missed))}
		var tell chan<- Members
		if greeted == nil && !slices.Equal(told, members.all) {
			tell = changes
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case tell <- members:
			told = members.all
		case <-greeted:
			greeted = nil
		case <-beats.C:
			// Beats that were sent with no connection would be saved up, and heard all at once.
			if b.conn.IsConnected() {
				m.say("beat")
			}
		case received := <-heard:
			m.receive(string(received.Data))
		}
	}
}

// say ignores a failure, since a lost word only makes a change later.
func (m *membership) say(word string) { _ = m.conn.Publish(m.subject, []byte(word+" "+m.self)) }

func (m *membership) receive(text string) {
	word, from, _ := strings.Cut(text, " ")
	m.missed[from] = 0
	switch {
	case word == "leaving":
		delete(m.missed, from)
	case word == "hello" && from != m.self:
		m.say("welcome")
	case word == "beat" && from == m.self:
		for member := range m.missed {
			m.missed[member]++
			if m.missed[member] > missedBeats {
				delete(m.missed, member)
			}
		}
	}
}
