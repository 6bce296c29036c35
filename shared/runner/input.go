package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
)

type input[In any] struct {
	*bus.Reader[In]
	place
	batch bus.Batch[In]
	// held counts the messages read since the last purge, and lone says that the last had one row.
	held int
	lone bool
}

func (r *runner[In, Out, State]) open() bool {
	return slices.ContainsFunc(r.inputs, func(in input[In]) bool { return !in.Ended })
}

// fetch commits before it waits, so a lone live bar goes out at once and a backlog goes in large messages.
func (r *runner[In, Out, State]) fetch(ctx context.Context, in *input[In]) error {
	due := in.held >= r.snapshotPeriod()
	if due || len(in.Batches) == 0 {
		if err := r.commit(ctx); err != nil {
			return err
		}
	}
	if due || !r.dirty && r.pending >= archive.PartRows {
		if err := r.snapshot(ctx); err != nil {
			return err
		}
	}
	if got, err := r.await(ctx, in); !got || err != nil {
		return err
	}
	in.Sequence, in.held, in.lone = in.batch.Sequence, in.held+1, len(in.batch.Rows) == 1
	if in.lone && in.batch.Behind == 0 {
		r.arrived = in.batch.Stored
	}
	return nil
}

// A machine that has waited idleFor with idleRows not yet archived takes a snapshot, so that reports see them.
const idleFor = time.Second

func (r *runner[In, Out, State]) await(ctx context.Context, in *input[In]) (got bool, _ error) {
	var idle <-chan time.Time
	if !r.dirty && r.pending >= r.idleRows() && len(in.Batches) == 0 {
		idle = time.After(time.Until(r.fetched.Add(idleFor)))
	}
	select {
	case in.batch = <-in.Batches:
		r.fetched = time.Now()
		return true, in.batch.Err
	case <-ctx.Done():
		return false, ctx.Err()
	case <-r.Wake:
		return false, r.report()
	case <-idle:
		return false, r.snapshot(ctx)
	}
}

// explain tells lost rows from rows that another owner has read and purged: a later one, or an
// earlier one that took a last snapshot while this one was starting.
func (r *runner[In, Out, State]) explain(ctx context.Context, err error) error {
	if !errors.Is(err, bus.ErrGap) {
		return err
	}
	if err := r.writer.Check(ctx); err != nil {
		return err
	}
	return r.explainGap(ctx, err)
}
