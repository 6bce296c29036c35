package runner

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/lull"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

// place is how far an input has been read.
type place struct {
	bus.Cursor
	Ended bool
	// Recent has the sequences of the last period's messages, for a machine that takes events. Such a machine takes
	// snapshots far more often than the stage before it archives, so it leaves those messages on the bus for readers.
	Recent []uint64
}

type snapshot[State any] struct {
	Inputs []place
	Output bus.Cursor
	State  State
}

// liveRows puts off the saves of the whole process while lone rows pass, so that later stages have the machine.
var liveRows lull.Gate

// snapshot takes the committed state, and stores it while the machine goes on. One is under way at a time.
func (r *runner[In, Out, State]) snapshot(ctx context.Context) error {
	if err := r.awaitSave(ctx); err != nil {
		return err
	}
	if err := r.flush(); err != nil {
		return err
	}
	if r.BeforeSnapshot != nil {
		if err := r.BeforeSnapshot(); err != nil {
			return err
		}
	}
	header := snapshotHeader{Output: r.next}
	lone := r.Flow.BatchRows > 1
	for i := range r.inputs {
		in := &r.inputs[i]
		header.Inputs = append(header.Inputs, in.place)
		in.held = 0
		lone = lone && in.size == 1
	}
	if len(r.inputs) == 1 && r.Merge.End == nil {
		// The end of its input does nothing to such a machine, so its last snapshot also serves a run with more rows.
		header.Inputs[0].Ended = false
	}
	header.key = snapshotKey(r.Output, header.Inputs, header.Output)
	data, err := store.Seal(&snapshot[State]{Inputs: header.Inputs, Output: header.Output, State: *r.State})
	if err != nil {
		return err
	}
	rows := r.rows
	r.rows = r.spare
	r.pending = 0
	r.unsaved = 0

	stored := make(chan struct{})
	r.saved.stored = stored
	waiting, hurry := context.WithCancel(ctx)
	r.saved.hurry = hurry
	r.saving.Go(func() error {
		defer close(stored)
		defer hurry()
		if lone {
			liveRows.Wait(waiting)
		}
		err := r.savePolicy().Do(ctx, func() error { return r.save(ctx, header, data, rows) })
		if err != nil {
			r.stop()
		}
		r.spare = r.recycle(rows)
		return err
	})
	return nil
}

// savePolicy lets a failed save stop the machine, which then starts again. But a machine that takes events must go on
// taking them while the store is away, since one may be the command to close an account's positions.
func (r *runner[In, Out, State]) savePolicy() retry.Policy {
	policy := retry.Policy{First: 100 * time.Millisecond, Longest: 5 * time.Second}
	policy.Notify = func(err error) {
		r.host.Log.Warn("will try again to store a snapshot", "work", r.Output.Key(), "error", err)
	}
	if r.Events.Poll == nil || r.host.Strict {
		policy.Retryable = func(error) bool { return false }
	}
	return policy
}

// awaitSave waits for the snapshot that is under way, if any. Meanwhile the machine takes events, and no input.
func (r *runner[In, Out, State]) awaitSave(ctx context.Context) error {
	for r.saved.stored != nil {
		r.saved.hurry()
		select {
		case <-r.saved.stored:
			r.saved.stored = nil
		case <-r.Events.Wake:
			if err := r.pollEvents(ctx); err != nil {
				return err
			}
			if err := r.commit(ctx); err != nil {
				return err
			}
		}
	}
	return r.saving.Wait()
}

// savers bounds the saves of the whole process, which may have thousands of series. Each holds a Parquet encoder.
var savers = semaphore.NewWeighted(16)

// save stores the output since the last snapshot, and then the new snapshot. Only then does it let go of what lies
// behind the last one. It is safe to repeat.
func (r *runner[In, Out, State]) save(ctx context.Context, header snapshotHeader, data []byte, rows []Out) error {
	if err := savers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer savers.Release(1)
	if err := r.archive(ctx, header.Output.Row, rows); err != nil {
		return err
	}
	if header.key == r.saved.latest.key {
		return nil
	}
	if err := r.host.Store.Put(ctx, header.key, data); err != nil {
		return err
	}
	if err := r.releaseBefore(ctx, r.saved.latest, header); err != nil {
		return err
	}
	r.saved.latest = header
	r.saved.keys = append(r.saved.keys, header.key)
	slices.Sort(r.saved.keys)
	return nil
}

// archive stores the rows that come just before an end. After a recovery it leaves out those that are already there.
func (r *runner[In, Out, State]) archive(ctx context.Context, end int64, rows []Out) error {
	first := end - int64(len(rows))
	from := min(max(r.saved.archived, first), end)
	if err := Archive(r.host.Store, r.Output, r.Archived).Put(ctx, from, rows[from-first:]); err != nil {
		return err
	}
	r.saved.archived = max(r.saved.archived, end)
	return nil
}

// releasesAtOnce is for an account with thousands of inputs.
const releasesAtOnce = 16

// releaseBefore purges the input, and deletes the snapshots, that a recovery from some snapshot has no need of.
// It spares the recent messages of the latest.
func (r *runner[In, Out, State]) releaseBefore(ctx context.Context, kept, latest snapshotHeader) error {
	var releasing fault.Group
	releasing.SetLimit(releasesAtOnce)
	for i, at := range kept.Inputs {
		if recent := latest.Inputs[i].Recent; len(recent) > 0 {
			at.Sequence = min(at.Sequence, recent[0])
		}
		if r.Shared || at.Sequence <= r.saved.released[i] {
			continue
		}
		releasing.Go(func() error {
			if err := r.host.Bus.Release(ctx, r.Inputs[i], at.Sequence); err != nil {
				return err
			}
			r.saved.released[i] = at.Sequence
			return nil
		})
	}
	if err := releasing.Wait(); err != nil {
		return err
	}
	for len(r.saved.keys) > 0 && r.saved.keys[0] < kept.key {
		if err := r.host.Store.Delete(ctx, r.saved.keys[0]); err != nil {
			return err
		}
		r.saved.keys = r.saved.keys[1:]
	}
	return nil
}
