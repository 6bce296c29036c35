package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/metrics"
)

// A machine's "position" is how many rows it has read of each input, with the input's end counted as
// one more. Every message it commits names its position. After a restart it loads a snapshot and
// "catches up": it reads on to the position that the log's tail names, and drops the output, which is
// already there. Starting is the same with no snapshot and an empty log.

type runner[In, Out, State any] struct {
	Machine[In, Out, State]
	host     *Host
	progress *Progress

	inputs   []input[In]
	writer   *bus.Writer[Out]
	maxRows  int
	catching bool
	// committed is the position that the tail named at the start.
	committed []int64
	fetched   time.Time
	lag       prometheus.Gauge
	// arrived is when the newest input was stored, if it was a lone row that nothing waited behind.
	arrived time.Time
	// saving stores a snapshot. If that fails it stops the machine, which may be waiting for input.
	saving fault.Group
	saved  savedState
	stop   context.CancelFunc
	notes  string

	// rows is the output since the last snapshot, if it is archived; from pending on it is not yet committed.
	rows, spare []Out
	pending     int
	// next is the first uncommitted row of the output, and dirty says that the position has moved since.
	next  bus.Cursor
	dirty bool
}

func (r *runner[In, Out, State]) position() []int64 {
	position := make([]int64, len(r.inputs))
	for i, in := range r.inputs {
		if position[i] = in.Row; in.Ended {
			position[i]++
		}
	}
	return position
}

func (r *runner[In, Out, State]) run(ctx context.Context) error {
	working, stop := context.WithCancel(ctx)
	defer stop()
	r.stop = stop
	err := r.loop(working)
	err = cmp.Or(r.saving.Wait(), err)
	stop()
	_ = r.writer.Settle() // a message is left in flight only by a failure, which comes first
	return err
}

func (r *runner[In, Out, State]) loop(ctx context.Context) error {
	r.maxRows = min(r.Flow.BatchRows, r.host.Bus.MaxRows(r.Out.RowBytes()))
	for {
		err := r.hear(ctx)
		switch {
		case err != nil:
		case r.catching && slices.Equal(r.position(), r.committed):
			err = r.caughtUp(ctx)
		case r.open():
			err = r.advance(ctx)
		default:
			if err = r.commit(ctx); err == nil {
				return r.snapshot(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (r *runner[In, Out, State]) advance(ctx context.Context) error {
	wanted := 0
	if r.Want != nil {
		wanted = r.Want()
	}
	if in := &r.inputs[wanted]; len(in.batch.Rows) == 0 && !in.batch.End {
		return r.fetch(ctx, in)
	}
	return r.step(ctx, wanted)
}

func (r *runner[In, Out, State]) decide(ctx context.Context) (err error) {
	if !r.dirty && !r.catching && r.Decide != nil {
		r.notes, err = r.Decide(ctx)
	}
	return err
}

func (r *runner[In, Out, State]) hear(ctx context.Context) (err error) {
	if r.Hear == nil {
		return nil
	}
	if err := r.decide(ctx); err != nil {
		return err
	}
	before := len(r.rows)
	r.rows, err = r.Hear(r.catching, func(i int) bool { return len(r.inputs[i].batch.Rows)+len(r.inputs[i].Batches) > 0 }, r.rows)
	r.dirty = r.dirty || len(r.rows) > before
	return err
}

func (r *runner[In, Out, State]) caughtUp(ctx context.Context) error {
	if err := r.commit(ctx); err != nil {
		return err
	}
	if r.next.Row != r.writer.Tail.Next() {
		return r.diverged()
	}
	r.catching, r.next.Sequence = false, r.writer.Sequence
	return nil
}

func (r *runner[In, Out, State]) step(ctx context.Context, wanted int) (err error) {
	if err := r.decide(ctx); err != nil {
		return err
	}
	r.dirty = true
	in := &r.inputs[wanted]
	room := min(len(in.batch.Rows), max(r.maxRows-(len(r.rows)-r.pending), 1))
	if r.catching {
		left := r.committed[wanted] - in.Row
		if left <= 0 {
			return r.diverged()
		}
		room = min(room, int(left))
	}
	before := len(r.rows)
	if room > 0 {
		taken := 0
		if taken, r.rows, err = r.Step(ctx, wanted, in.batch.Rows[:room], r.rows); err != nil {
			return err
		}
		in.batch.Rows, in.Row = in.batch.Rows[taken:], in.Row+int64(taken)
	} else if in.Ended = true; r.End != nil {
		if r.rows, err = r.End(wanted, r.rows); err != nil {
			return err
		}
	}
	full := len(r.rows)-r.pending >= r.maxRows
	for i := before; i < len(r.rows) && r.Bulky != nil; i++ {
		full = full || r.Bulky(&r.rows[i])
	}
	if !full {
		return ctx.Err()
	}
	// A machine that only maps its input has no need to wait for its message.
	send := r.commit
	if r.Decide == nil && r.Hear == nil && r.Committed == nil {
		send = func(ctx context.Context) error { return r.send(ctx, r.writer.Start) }
	}
	if err := send(ctx); err != nil || r.pending < archive.PartRows {
		return err
	}
	return r.snapshot(ctx)
}

func (r *runner[In, Out, State]) diverged() error {
	return fault.Permanent(fmt.Errorf("%s: reading the input again does not give the output that was committed", r.Output.Subject))
}

// commit returns once all output so far is on the log.
func (r *runner[In, Out, State]) commit(ctx context.Context) error {
	return cmp.Or(r.send(ctx, r.writer.Append), r.settle())
}

func (r *runner[In, Out, State]) settle() error {
	err := r.writer.Settle()
	if !r.catching {
		r.next.Sequence = r.writer.Sequence
	}
	return err
}

func (r *runner[In, Out, State]) send(ctx context.Context, write func(context.Context, []Out, bus.Mark) error) error {
	if !r.dirty {
		return nil
	}
	rows, position := r.rows[r.pending:], r.position()
	r.next.Row += int64(len(rows))
	if !r.catching {
		if err := write(ctx, rows, bus.Mark{Inputs: position, Notes: r.notes, End: !r.open()}); err != nil {
			return err
		}
		if r.Committed != nil {
			r.Committed(rows)
		}
	}
	if !r.arrived.IsZero() {
		metrics.Latency.WithLabelValues(metrics.Labels(r.Output.Key())[1]).Observe(time.Since(r.arrived).Seconds())
		r.arrived = time.Time{}
	}
	if r.Archived == nil {
		r.rows = r.rows[:0]
	}
	r.pending, r.dirty = len(r.rows), false
	return r.report()
}

func (r *runner[In, Out, State]) report() error {
	count, behind := int64(0), uint64(0)
	for _, in := range r.inputs {
		count, behind = count+in.Row, behind+in.batch.Behind
	}
	r.lag.Set(float64(behind))
	if r.Report != nil {
		return r.Report(r.progress, count)
	}
	r.progress.Count(count)
	return nil
}
