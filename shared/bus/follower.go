package bus

import "context"

// follower gives the messages of a topic in order, as they are stored. The topic's subject may have wildcards.
type follower struct {
	bus      *Bus
	topic    Topic
	listener *listener
	// from is the lowest sequence that the next message can have.
	from uint64
	// latest is the last notice, and unsure says that the log may hold more than that announced.
	latest notice
	unsure bool
	// turn, if set, is taken for each message.
	turn *turn
}

func (b *Bus) follow(t Topic, from uint64) (*follower, error) {
	l, err := b.listen(storedPrefix + t.Subject)
	if err != nil {
		return nil, err
	}
	return &follower{bus: b, topic: t, listener: l, from: max(from, 1), unsure: true}, nil
}

func (f *follower) close() { f.listener.close() }

// next waits for the next message.
func (f *follower) next(ctx context.Context) (*message, error) {
	for {
		found, err := f.poll(ctx)
		if found != nil || err != nil {
			return found, err
		}
		if err := f.listener.wait(ctx); err != nil {
			return nil, err
		}
	}
}

// poll gives the next message, or nil if none is known to be there.
func (f *follower) poll(ctx context.Context) (*message, error) {
	latest, unsure := f.listener.take()
	f.unsure = f.unsure || unsure
	if latest.sequence > f.latest.sequence {
		f.latest = latest
	}
	announced := f.latest.sequence >= f.from
	if !announced && !f.unsure {
		f.turn.end() // The message that it was taken for may have been malformed.
		return nil, nil
	}
	if err := f.turn.take(ctx); err != nil {
		return nil, err
	}
	if announced && f.latest.copied != nil && f.latest.previous < f.from {
		found := f.latest.copied
		f.latest.copied = nil
		f.from = found.Sequence + 1
		return found, nil
	}
	found, err := f.bus.next(ctx, f.topic, f.from)
	if err != nil {
		return nil, err
	}
	if found == nil {
		f.turn.end()
		f.unsure = false
		return nil, nil
	}
	f.from = found.Sequence + 1
	return found, nil
}
