package runner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/store"
)

// place is how far an input has been read.
type place struct {
	bus.Cursor
	Ended bool
}

type snapshot[State any] struct {
	Inputs []place
	Output bus.Cursor
	State  State
}

// snapshotKey names a snapshot by its position and its output, so a replaced owner that wakes up cannot overwrite a newer one.
func (r *runner[In, Out, State]) snapshotKey() string {
	total := r.next.Row
	for _, count := range r.position() {
		total += count
	}
	return path.Join(r.Output.Folder("snapshots"), fmt.Sprintf("%015d", total))
}

func latestSnapshot(ctx context.Context, s store.Store, output bus.Topic) (string, error) {
	keys, err := s.List(ctx, output.Folder("snapshots"))
	if err != nil || len(keys) == 0 {
		return "", err
	}
	return keys[len(keys)-1], nil
}

// Saved is where a machine would go on from after a restart, in its first input and in its output.
func Saved(ctx context.Context, s store.Store, t bus.Topic) (input, output bus.Cursor, err error) {
	type places struct {
		Inputs []place
		Output bus.Cursor
	}
	key, err := latestSnapshot(ctx, s, t)
	if key == "" {
		return input, output, err
	}
	saved, err := store.GetSealed[places](ctx, s, key)
	if err != nil { // a newer one may have just replaced it
		return input, output, store.UnlessMissing(err)
	}
	return saved.Inputs[0].Cursor, saved.Output, nil
}

// breather is how long a snapshot waits after a lone row, so that the disk is free while the later stages pass that on.
const breather = 10 * time.Millisecond

// snapshot takes the committed state, and stores it while the machine goes on. One is under way at a time.
func (r *runner[In, Out, State]) snapshot(ctx context.Context) error {
	if err := cmp.Or(r.saving.Wait(), r.settle()); err != nil {
		return err
	}
	if r.Sync != nil {
		if err := r.Sync(); err != nil {
			return err
		}
	}
	taken, inputs, key := snapshot[State]{Output: r.next, State: *r.State}, slices.Clone(r.inputs), r.snapshotKey()
	lone := r.Flow.BatchRows > 1
	for i, in := range inputs {
		taken.Inputs, r.inputs[i].held, lone = append(taken.Inputs, in.place), 0, lone && in.lone
	}
	data, err := store.Seal(&taken)
	if err != nil {
		return err
	}
	rows := r.rows
	r.rows, r.spare, r.pending = r.spare[:0], rows, 0
	r.saving.Go(func() (err error) {
		if lone {
			err = bus.Sleep(ctx, breather)
		}
		if err == nil {
			err = Archive(r.host.Store, r.Output, r.Archived).Put(ctx, taken.Output.Row-int64(len(rows)), rows)
		}
		if err == nil {
			err = r.save(ctx, key, data, inputs)
		}
		if err != nil {
			r.stop()
		}
		return err
	})
	return nil
}

// save lets go of the input behind a snapshot, and of older snapshots, only once it is stored.
func (r *runner[In, Out, State]) save(ctx context.Context, key string, data []byte, inputs []input[In]) error {
	s := r.host.Store
	if err := s.Put(ctx, key, data); err != nil {
		return err
	}
	for _, in := range inputs {
		if in.held > 0 && !r.Shared {
			if err := in.Release(ctx, in.Sequence); err != nil {
				return err
			}
		}
	}
	keys, err := s.List(ctx, path.Dir(key))
	for i := 0; err == nil && i < len(keys) && keys[i] < key; i++ {
		err = s.Delete(ctx, keys[i])
	}
	return err
}

// recover loads the snapshot before it claims the output, so the snapshot is never ahead of the tail.
func (r *runner[In, Out, State]) recover(ctx context.Context) error {
	saved := snapshot[State]{Inputs: make([]place, len(r.Inputs)), State: *r.State}
	key, err := latestSnapshot(ctx, r.host.Store, r.Output)
	if key != "" {
		saved, err = store.GetSealed[snapshot[State]](ctx, r.host.Store, key)
	}
	if err != nil {
		return err
	}
	*r.State, r.next = saved.State, saved.Output
	if r.writer, err = bus.Claim(ctx, r.host.Bus, r.Output, r.Out); err != nil {
		return err
	}
	for i, topic := range r.Inputs {
		reader, err := bus.Follow(ctx, r.host.Bus, topic, r.In, saved.Inputs[i].Cursor)
		if err == nil && !r.Shared {
			err = reader.Release(ctx, saved.Inputs[i].Sequence) // the last owner may have stopped just before this
		}
		if err != nil {
			return err
		}
		r.inputs = append(r.inputs, input[In]{Reader: reader, place: saved.Inputs[i]})
	}

	tail := r.writer.Tail
	r.committed = append(slices.Clone(tail.Inputs), make([]int64, len(r.inputs))...)[:len(r.inputs)]
	if slices.Compare(r.position(), r.committed) > 0 {
		return fault.Permanent(fmt.Errorf("the store's snapshot of %s is ahead of the bus: they are not from the same run", r.Output.Subject))
	}
	r.catching, r.notes = !slices.Equal(r.position(), r.committed) || r.next.Row != tail.Next(), tail.Notes
	if r.catching && r.Recall != nil {
		for rows, err := range bus.Read(ctx, r.host.Bus, r.Output, r.Out, r.next, r.writer.Sequence) {
			if err != nil {
				return err
			}
			r.Recall(rows)
		}
	}
	if r.Remind != nil {
		if err := r.Remind(tail.Notes); err != nil {
			return err
		}
	}
	return r.report()
}
