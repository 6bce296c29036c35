package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

// An installation is the streams and tables that all runs share. Whoever connects first creates them.

const (
	runsBucket = "barcast_runs"
	// clusterReplicas is how many copies of each stream a new installation on a cluster keeps, unless it is told.
	clusterReplicas = 3
)

// limits apply to every stream that a process creates. A maxBytes of 0 sets no bound.
type limits struct {
	replicas int
	maxBytes int64
}

func (b *Bus) install(ctx context.Context, s settings.Bus) error {
	if err := checkVersion(b.conn.ConnectedServerVersion()); err != nil {
		return err
	}
	if err := b.chooseLimits(ctx, s); err != nil {
		return err
	}
	if err := b.Runs.open(ctx, b, runsBucket); err != nil {
		return err
	}
	if err := b.Statuses.open(ctx, b, "barcast_status"); err != nil {
		return err
	}
	if err := b.Promotions.open(ctx, b, "barcast_promotions"); err != nil {
		return err
	}
	if err := b.Commands.open(ctx, b, "barcast_commands"); err != nil {
		return err
	}
	if err := b.Holders.open(ctx, b, "barcast_holders"); err != nil {
		return err
	}
	for _, config := range []jetstream.StreamConfig{jobsStream, uploadsStream, inboxStream, deadLetterStream} {
		if err := b.ensureStream(ctx, config); err != nil {
			return err
		}
	}
	return nil
}

// checkVersion refuses the servers that can forget a whole stream after a crash (nats-io/nats-server 6888).
func checkVersion(version string) error {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return fmt.Errorf("cannot read the server's version %q: %w", version, err)
	}
	if slices.Compare([]int{major, minor, patch}, []int{2, 10, 23}) < 0 {
		return fault.Permanent(fmt.Errorf("the server is %s, which can lose streams: use 2.10.23 or later", version))
	}
	return nil
}

// chooseLimits takes the limits from the table of runs. So a client with no settings of its own makes streams that
// are as safe as the others.
func (b *Bus) chooseLimits(ctx context.Context, s settings.Bus) error {
	b.limits = limits{replicas: s.Replicas, maxBytes: int64(s.StreamMegabytes) << 20}
	runs, err := b.stream(ctx, Topic{Stream: bucketStream(runsBucket)})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if b.limits.replicas == 0 && b.conn.ConnectedClusterName() != "" {
			b.limits.replicas = clusterReplicas
		}
		return nil
	}
	if err != nil {
		return err
	}
	installed := runs.CachedInfo().Config
	b.limits.replicas = max(b.limits.replicas, installed.Replicas)
	b.limits.maxBytes = cmp.Or(b.limits.maxBytes, max(installed.MaxBytes, 0))
	return nil
}

// ensureStream creates a stream unless there is one of that name.
func (b *Bus) ensureStream(ctx context.Context, config jetstream.StreamConfig) error {
	config.Replicas = b.limits.replicas
	config.MaxBytes = b.limits.maxBytes
	config.Storage = jetstream.FileStorage
	config.AllowDirect = true
	if config.Name != deadLetterStream.Name {
		config.Discard = jetstream.DiscardNew
	}
	return request(ctx, func(ctx context.Context) error {
		_, err := b.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = b.js.CreateStream(ctx, config)
		}
		return err
	})
}

// stream gives a topic's stream, with its state as of now.
func (b *Bus) stream(ctx context.Context, t Topic) (jetstream.Stream, error) {
	var stream jetstream.Stream
	err := request(ctx, func(ctx context.Context) (err error) {
		stream, err = b.js.Stream(ctx, t.Stream)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Stream, err)
	}
	return stream, nil
}
