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
	if revision != 0 {
		return checkSameRun(earlier, run)
	}
	if err := b.refuseStoredName(ctx, run); err != nil {
		return err
	}
	if err := b.CreateStreams(ctx, run); err != nil {
		return err
	}
	if err := b.Runs.Replace(ctx, run.Name, 0, run); err != nil {
		return err
	}
	return b.SaveBackup(ctx, run)
}

func checkSameRun(earlier, run Run) error {
	if earlier.Cancelled {
		return fmt.Errorf("run %s was cancelled: to start it again, first do `barcast runs delete %[1]s`", run.Name)
	}
	was, _ := json.Marshal(earlier) // It came from JSON.
	is, err := json.Marshal(run)
	if err != nil {
		return err
	}
	if !bytes.Equal(was, is) {
		return fmt.Errorf("run %s exists with other bars or settings: choose another name", run.Name)
	}
	return nil
}

// refuseStoredName keeps a new run from writing over the archive of one that the bus has lost.
func (b *Bus) refuseStoredName(ctx context.Context, run Run) error {
	if !b.backsUp(run) {
		return nil
	}
	stored, err := IsStored(ctx, b.Store, run.Name)
	if err != nil || !stored {
		return err
	}
	return fmt.Errorf("the store has an earlier run %s, which NATS has lost: "+
		"bring it back with `barcast runs restore %[1]s`, delete it, or choose another --name", run.Name)
}

// Find gives the run with a name.
func (b *Bus) Find(ctx context.Context, name string) (Run, error) {
	if err := CheckName(name); err != nil {
		return Run{}, err
	}
	run, revision, err := b.Runs.Get(ctx, name)
	if err != nil {
		return run, err
	}
	if revision == 0 {
		return run, fmt.Errorf("%w %q", ErrNoRun, name)
	}
	return run, nil
}

// ErrNoRun means that the table of runs lacks a name.
var ErrNoRun = errors.New("there is no run")

// Cancel stops a run for good, and keeps what it has made. Whoever waits for it is told.
func (b *Bus) Cancel(ctx context.Context, run Run) error {
	run.Cancelled = true
	if err := b.Runs.Put(ctx, run.Name, run); err != nil {
		return err
	}
	status := Status{Key: run.Name + ".run", Failed: true, Error: "run " + run.Name + " was cancelled"}
	if err := b.Statuses.Put(ctx, status.Key, status); err != nil {
		return err
	}
	return b.SaveBackup(ctx, run)
}

// Retry clears a run's failures, has the services take its work up again, and returns how many it cleared. It is safe
// to repeat.
func (b *Bus) Retry(ctx context.Context, run Run) (cleared int, err error) {
	if run.Cancelled {
		return 0, fmt.Errorf("run %s was cancelled, which is final", run.Name)
	}
	statuses, err := b.Latest(ctx, run.Name+".>")
	if err != nil {
		return 0, err
	}
	for key, status := range statuses {
		if !status.Failed {
			continue
		}
		// The error stays until the work has got further, since the count and the detail are from before it.
		status.Failed = false
		if err := b.Statuses.Put(ctx, key, status); err != nil {
			return cleared, err
		}
		cleared++
	}
	// A new revision of its entry makes every service start its part again.
	if err := b.Runs.Put(ctx, run.Name, run); err != nil {
		return cleared, err
	}
	if run.Trains && !statuses[run.JobKey()].Done {
		return cleared, Trainings.Submit(ctx, b, run.Name, run)
	}
	return cleared, nil
}

// Forget removes all that the bus has of a cancelled run. Its entry goes last, so this can be done again if it fails.
func (b *Bus) Forget(ctx context.Context, run Run) error {
	err := errors.Join(
		b.DropStreams(ctx, run),
		b.Drop(ctx, Topic{jobsStream.Name, Trainings.subject(run.Name)}),
		b.Statuses.Erase(ctx, run.Name+".>"),
		b.Promotions.Erase(ctx, run.Name+".>"),
		b.Commands.Erase(ctx, run.Name),
	)
	if err != nil {
		return err
	}
	return b.Runs.Delete(ctx, run.Name)
}

// IsGone reports whether an error says that a stream does not exist, as a finished run's do not.
func IsGone(err error) bool { return errors.Is(err, jetstream.ErrStreamNotFound) }
