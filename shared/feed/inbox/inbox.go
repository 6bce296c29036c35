// Package inbox is the feed of the bars that any program publishes to barcast-bars.SYMBOL.TIMEFRAME.
//
// Each series has a lane of its own, so a long backfill of one holds up no other. Whatever gathers in a lane while
// the store is at work goes into the next write together.
package inbox

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/retry"
)

const (
	// mostWaiting bounds the bytes of the messages in all lanes. Each counts for at least messageOverhead.
	mostWaiting     = 128 << 20
	messageOverhead = 2 << 10
	// mostInTurn bounds the bytes that a lane takes at a time.
	mostInTurn = 4 << 20
	// slowPace is the time between a series' writes once the store has failed one. Some stores take only one write a
	// second to a key.
	slowPace = time.Second
)

type inbox struct {
	bus *bus.Bus
	log *slog.Logger
}

// Open needs no target.
func Open(_ string, options feed.Options) (feed.Feed, error) {
	return inbox{bus: options.Bus, log: options.Log}, nil
}

// Follow implements feed.Feed.
func (in inbox) Follow(ctx context.Context, sink feed.Sink) error {
	group, ctx := fault.WithContext(ctx)
	l := &lanes{
		log:     in.log,
		sink:    sink,
		room:    semaphore.NewWeighted(mostWaiting),
		waiting: map[string][]bus.InboxMessage{},
	}
	group.Go(func() error {
		for message, err := range in.bus.Inbox(ctx) {
			if err != nil {
				return err
			}
			if err := l.room.Acquire(ctx, weight(message)); err != nil {
				return err
			}
			opened := l.push(message)
			if opened {
				group.Go(func() error { return l.drain(ctx, message.Key) })
			}
		}
		return nil
	})
	return group.Wait()
}

func weight(message bus.InboxMessage) int64 { return int64(len(message.Data) + messageOverhead) }

type lanes struct {
	log  *slog.Logger
	sink feed.Sink
	room *semaphore.Weighted

	mutex sync.Mutex
	// waiting holds the messages of each open lane that are not yet answered, by the key of its series.
	waiting map[string][]bus.InboxMessage
}

// push reports whether the message has opened a lane, which the caller must then drain.
func (l *lanes) push(message bus.InboxMessage) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	waiting, isOpen := l.waiting[message.Key]
	l.waiting[message.Key] = append(waiting, message)
	return !isOpen
}

// peek gives a lane's first messages. If there are none, it closes the lane.
func (l *lanes) peek(key string) []bus.InboxMessage {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	waiting := l.waiting[key]
	if len(waiting) == 0 {
		delete(l.waiting, key)
	}
	bytes := int64(0)
	for i, message := range waiting {
		if bytes >= mostInTurn {
			return waiting[:i]
		}
		bytes += weight(message)
	}
	return waiting
}

func (l *lanes) pop(key string, count int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	waiting := l.waiting[key]
	for _, message := range waiting[:count] {
		l.room.Release(weight(message))
	}
	clear(waiting[:count])
	l.waiting[key] = waiting[count:]
}

// drain stores a lane's messages until there are no more. It gets over any trouble with the store.
func (l *lanes) drain(ctx context.Context, key string) error {
	pace := time.Duration(0)
	for {
		messages := l.peek(key)
		if len(messages) == 0 {
			return nil
		}
		answered, err := deliver(ctx, l.sink, messages)
		l.pop(key, answered)
		if err != nil && ctx.Err() == nil {
			l.log.Warn("will try again", "work", "inbox", "series", key, "error", err)
			pace = slowPace
		}
		if err := retry.Sleep(ctx, pace); err != nil {
			return err
		}
	}
}
