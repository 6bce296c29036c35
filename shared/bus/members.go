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

// Owns reports whether a piece of work falls to this replica: the one whose name hashes highest with it. So a
// replica that comes or goes moves only its own share. While two disagree, the log's epochs decide between them.
func (m Members) Owns(key string) bool {
	weight := func(member string) []byte { return new(sha256.Sum256([]byte(member + key)))[:] }
	own := weight(m.self)
	return !slices.ContainsFunc(m.all, func(other string) bool { return bytes.Compare(weight(other), own) > 0 })
}

// Join takes part in a service until the context ends, and sends its members at first and whenever they change.
func (b *Bus) Join(ctx context.Context, service string, changes chan<- Members) error {
	subject, self, heard := "barcast-members."+service, rand.Text(), make(chan *nats.Msg, 1024)
	subscription, err := b.conn.ChanSubscribe(subject, heard)
	if err != nil {
		return err
	}
	// A lost word only makes a change later.
	say := func(word string) { _ = b.conn.Publish(subject, []byte(word+" "+self)) }
	defer func() {
		_ = subscription.Unsubscribe()
		say("leaving")
		_ = b.conn.FlushTimeout(time.Second)
	}()
	say("hello")
	beats, greeted := time.NewTicker(beatPeriod), time.After(greeting)
	defer beats.Stop()
	var told []string
	for missed := map[string]int{self: 0}; ; {
		var tell chan<- Members
		members := Members{self, slices.Sorted(maps.Keys(missed))}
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
			if b.conn.IsConnected() { // or they would be saved up, and heard all at once
				say("beat")
			}
		case message := <-heard:
			word, from, _ := strings.Cut(string(message.Data), " ")
			switch missed[from] = 0; {
			case word == "leaving":
				delete(missed, from)
			case word == "hello" && from != self:
				say("welcome")
			case word == "beat" && from == self:
				for member := range missed {
					if missed[member]++; missed[member] > missedBeats {
						delete(missed, member)
					}
				}
			}
		}
	}
}
