package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/store"
)

// recover loads a snapshot before it claims the output, so the snapshot is never ahead of the tail.
func (r *runner[In, Out, State]) recover(ctx context.Context) (err error) {
	loaded, err := r.load(ctx)
	if err != nil {
		return err
	}
	*r.State = loaded.State
	r.next = loaded.Output
	r.writer, err = bus.ClaimTelling(ctx, r.host.Bus, r.Output, r.Out, r.progress.WaitsForRoom)
	if err != nil {
		return err
	}
	for i, topic := range r.Inputs {
		reader, err := bus.Follow(ctx, r.host.Bus, topic, r.In, loaded.Inputs[i].Cursor, r.pace())
		if err != nil {
			return err
		}
		r.inputs = append(r.inputs, input[In]{Reader: reader, place: loaded.Inputs[i]})
	}
	r.writer.OnFull = func() {
		// A machine that held its turn while it waited could keep the account from a series that it needs first.
		r.inputs[0].EndTurn()
		r.progress.WaitsForRoom()
	}
	if err := r.finishLastSave(ctx); err != nil {
		return err
	}
	if err := r.beginCatchingUp(ctx); err != nil {
		return err
	}
	return r.report()
}

// load gives the latest snapshot that can be read, or the machine's first state if there is none.
func (r *runner[In, Out, State]) load(ctx context.Context) (loaded snapshot[State], err error) {
	s := r.host.Store
	r.saved.released = make([]uint64, len(r.Inputs))
	r.saved.keys, err = s.List(ctx, snapshotFolder(r.Output))
	if err != nil {
		return loaded, err
	}
	for _, key := range slices.Backward(r.saved.keys) {
		loaded, err = store.GetSealed[snapshot[State]](ctx, s, key)
		if fault.IsPermanent(err) {
			r.host.Log.Error("passing over a snapshot that cannot be read", "work", r.Output.Key(), "error", err)
			r.saved.damage = errors.Join(r.saved.damage, err)
			continue
		}
		r.saved.latest = snapshotHeader{key: key, Inputs: loaded.Inputs, Output: loaded.Output}
		return loaded, err
	}
	if errors.Is(r.saved.damage, store.ErrNewer) {
		return loaded, r.saved.damage
	}
	return snapshot[State]{Inputs: make([]place, len(r.Inputs)), State: *r.State}, nil
}

// finishLastSave finds how far the archive reaches, and releases what the last owner would have if it had not stopped.
func (r *runner[In, Out, State]) finishLastSave(ctx context.Context) (err error) {
	if r.Archived != nil {
		r.saved.archived, err = Archive(r.host.Store, r.Output, r.Archived).End(ctx)
		if err != nil {
			return err
		}
	}
	earlier, _ := slices.BinarySearch(r.saved.keys, r.saved.latest.key)
	headers, err := readHeaders(ctx, r.host.Store, r.saved.keys[:earlier])
	if err != nil || len(headers) == 0 {
		return err
	}
	return r.releaseBefore(ctx, headers[0], r.saved.latest)
}

// beginCatchingUp compares the snapshot with the output's tail, and gives the machine what was committed in between.
func (r *runner[In, Out, State]) beginCatchingUp(ctx context.Context) error {
	tail := r.writer.Tail
	r.committed = make([]int64, len(r.inputs))
	copy(r.committed, tail.Inputs)
	if slices.Compare(r.position(), r.committed) > 0 {
		const problem = "the store's snapshot of %s is ahead of the bus; `barcast runs restore` rebuilds the run"
		return fault.Permanent(fmt.Errorf(problem, r.Output.Subject))
	}
	r.catching = !slices.Equal(r.position(), r.committed) || r.next.Row != tail.Next()
	r.notes = tail.Notes
	if r.Restore == nil {
		return nil
	}
	recovery := Recovery[Out]{CatchingUp: r.catching, Notes: tail.Notes}
	// Only the output of a machine that merges its inputs stays on the bus. Any other is purged by the next stage.
	if r.catching && r.Merge.Next != nil {
		for rows, err := range bus.Read(ctx, r.host.Bus, r.Output, r.Out, r.next, r.writer.Sequence) {
			if err != nil {
				return err
			}
			recovery.Output = append(recovery.Output, rows...)
		}
	}
	return r.Restore(recovery)
}
