package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Start creates a run's streams and announces it to the services. It succeeds if the very same run is already there.
func (b *Bus) Start(ctx context.Context, run Run) error {
	if err := run.Check(); err != nil {
		return err
	}
	earlier, revision, err := b.Runs.Get(ctx, run.Name)
	if err != nil {
		return err
	}
	if earlier.Cancelled {
		return fmt.Errorf("run %s was cancelled: to start it again, first do `barcast runs delete %[1]s`", run.Name)
	}
	if revision != 0 {
		was, _ := json.Marshal(earlier) // it came from JSON
		if is, err := json.Marshal(run); err != nil || !bytes.Equal(was, is) {
			return errors.Join(fmt.Errorf("run %s exists with other bars or settings: choose another name", run.Name), err)
		}
		return nil
	}
	for _, config := range run.streams() {
		if err := b.ensureStream(ctx, config); err != nil {
			return err
		}
	}
	return b.Runs.Replace(ctx, run.Name, 0, run)
}

// Find gives the run with a name.
func (b *Bus) Find(ctx context.Context, name string) (Run, error) {
	if err := CheckName(name); err != nil {
		return Run{}, err
	}
	run, revision, err := b.Runs.Get(ctx, name)
	if err == nil && revision == 0 {
		err = fmt.Errorf("there is no run %q", name)
	}
	return run, err
}

// Cancel stops a run for good, and keeps what it has made. Whoever waits for it is told.
func (b *Bus) Cancel(ctx context.Context, run Run) error {
	run.Cancelled = true
	key := run.Name + ".run"
	return errors.Join(b.Runs.Put(ctx, run.Name, run), b.Statuses.Put(ctx, key, Status{Key: key, Failed: true, Error: "run " + run.Name + " was cancelled"}))
}

// Forget removes all that the bus has of a cancelled run. Its entry goes last, so this can be done again if it fails.
func (b *Bus) Forget(ctx context.Context, run Run) error {
	err := errors.Join(b.DropStreams(ctx, run), b.Drop(ctx, Topic{jobsStream.Name, Trainings.subject(run.Name)}),
		b.Statuses.Erase(ctx, run.Name+".>"), b.Promotions.Erase(ctx, run.Name+".>"), b.Commands.Erase(ctx, run.Name))
	if err != nil {
		return err
	}
	return b.Runs.Delete(ctx, run.Name)
}

// DropStreams frees the streams of a run that has ended.
func (b *Bus) DropStreams(ctx context.Context, run Run) error {
	for _, config := range run.streams() {
		err := persist(ctx, func(ctx context.Context) error { return b.js.DeleteStream(ctx, config.Name) })
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
	}
	return nil
}

// Trim drops the oldest messages of a log that has a stream to itself, once it is half full. It keeps those from
// a sequence on, which it asks for only then, and all that any durable consumer has yet to acknowledge.
func (b *Bus) Trim(ctx context.Context, t Topic, needed func() (uint64, error)) error {
	stream, err := b.stream(ctx, t)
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
	consumers := stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		if consumer.Config.Durable != "" {
			keep = min(keep, consumer.AckFloor.Stream+1)
		}
	}
	if err := consumers.Err(); err != nil || keep <= info.State.FirstSeq {
		return err
	}
	return persist(ctx, func(ctx context.Context) error { return stream.Purge(ctx, jetstream.WithPurgeSequence(keep)) })
}

// IsGone reports whether an error says that a stream does not exist, as a finished run's do not.
func IsGone(err error) bool { return errors.Is(err, jetstream.ErrStreamNotFound) }
