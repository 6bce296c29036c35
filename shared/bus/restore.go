package bus

import (
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/wire"
)

// StreamReset says how a stream that is made again differs from a new run's.
type StreamReset struct {
	// After is a sequence that its own must all come after, so that cursors in snapshots still lie at or before them.
	After uint64
	// Room is the least number of messages that each subject must be able to hold.
	Room int64
}

// ResetStream replaces one of a run's streams, which may be missing, by an empty one. No service may be at work on it.
func (b *Bus) ResetStream(ctx context.Context, run Run, kind Kind, reset StreamReset) error {
	name := run.Account(kind).Stream
	configs := run.streams()
	at := slices.IndexFunc(configs, func(config jetstream.StreamConfig) bool { return config.Name == name })
	if at < 0 {
		return fmt.Errorf("run %s has no stream of %s", run.Name, kind)
	}
	if err := b.dropStream(ctx, name); err != nil {
		return err
	}
	config := configs[at]
	config.FirstSeq = reset.After + 1
	config.MaxMsgsPerSubject = max(config.MaxMsgsPerSubject, reset.Room)
	return b.ensureStream(ctx, config)
}

// BeginAt makes an empty log look as if all its rows before some number had been written and purged. Inputs is how
// far its writer had then read.
func BeginAt[T any](ctx context.Context, b *Bus, t Topic, schema wire.Schema[T], row int64, inputs []int64) error {
	w, err := Claim(ctx, b, t, schema)
	if err != nil {
		return err
	}
	w.Tail.Row = row
	return w.Append(ctx, nil, Header{Inputs: inputs})
}
