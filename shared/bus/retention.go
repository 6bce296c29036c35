package bus

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// CreateStreams creates those of a run's streams that are missing.
func (b *Bus) CreateStreams(ctx context.Context, run Run) error {
	for _, config := range run.streams() {
		if err := b.ensureStream(ctx, config); err != nil {
			return err
		}
	}
	return nil
}

// DropStreams frees all the streams of a run that has ended.
func (b *Bus) DropStreams(ctx context.Context, run Run) error {
	for _, config := range run.streams() {
		if err := b.dropStream(ctx, config.Name); err != nil {
			return err
		}
	}
	return nil
}

// DropSeriesStreams frees those that only the run's own stages read, and leaves the account's.
func (b *Bus) DropSeriesStreams(ctx context.Context, run Run) error {
	for _, kind := range run.seriesKinds() {
		if err := b.dropStream(ctx, run.Account(kind).Stream); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bus) dropStream(ctx context.Context, name string) error {
	err := request(ctx, func(ctx context.Context) error { return b.js.DeleteStream(ctx, name) })
	if IsGone(err) {
		return nil
	}
	return err
}

// consumers lists the consumers of a stream. They are other programs', since barcast reads a log without any.
func consumers(ctx context.Context, stream jetstream.Stream) (all []*jetstream.ConsumerInfo, err error) {
	listing := stream.ListConsumers(ctx)
	for consumer := range listing.Info() {
		all = append(all, consumer)
	}
	return all, listing.Err()
}

// IsAccountRead reports whether every consumer of a run's ledger, orders and fills has acknowledged all their messages.
func (b *Bus) IsAccountRead(ctx context.Context, run Run) (bool, error) {
	for _, kind := range []Kind{Ledger, Orders, Fills} {
		stream, err := b.stream(ctx, run.Account(kind))
		if IsGone(err) {
			continue
		}
		if err != nil {
			return false, err
		}
		readers, err := consumers(ctx, stream)
		if err != nil {
			return false, err
		}
		for _, reader := range readers {
			if reader.NumPending > 0 || reader.NumAckPending > 0 {
				return false, nil
			}
		}
	}
	return true, nil
}

// Trim drops the oldest messages of a log that has a stream to itself, once it is half full. It keeps those from
// a sequence on, which it asks for only then, and all that any durable consumer has yet to acknowledge.
func (b *Bus) Trim(ctx context.Context, t Topic, needed func() (uint64, error)) error {
	stream, err := b.stream(ctx, t)
	if IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	room := uint64(info.Config.MaxMsgsPerSubject)
	if info.State.Msgs < room/2 {
		return nil
	}
	keep, err := needed()
	if err != nil {
		return err
	}
	keep = min(keep, info.State.LastSeq-room/4)
	readers, err := consumers(ctx, stream)
	if err != nil {
		return err
	}
	for _, reader := range readers {
		if reader.Config.Durable != "" {
			keep = min(keep, reader.AckFloor.Stream+1)
		}
	}
	if keep <= info.State.FirstSeq {
		return nil
	}
	return b.Release(ctx, t, keep)
}
