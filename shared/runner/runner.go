package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/pool"
)

// A machine's "position" is how many rows it has read of each input, with the input's end counted as
// one more. Every message it commits names its position. After a restart it loads a snapshot and
// "catches up": it reads on to the position that the log's tail names, and drops the output, which is
// already there. Starting is the same with no snapshot and an empty log.
//
// A machine may have thousands of inputs, so nothing that is done for each row goes through them all.

type runner[In, Out, State any] struct {
	Machine[In, Out, State]
	host     *Host
	progress *Progress

	inputs []input[In]
	// open counts the inputs that have not ended.
	open int
	// hasRow is rowAtHand, bound once so that each poll of the events allocates nothing.
	hasRow func(input int) bool
	// fetched is when the last message was received.
	fetched time.Time
	// arrived is when the newest input was stored, if it was a lone row that nothing waited behind.
	arrived time.Time

	// catching says that the machine is catching up, to the position committed. It has stepsBehind still to go.
	catching    bool
	committed   []int64
	stepsBehind int64

	writer  *bus.Writer[Out]
	maxRows int
	notes   string
	// rows is the output since the last snapshot, if it is archived. From the index pending on, it is not committed.
	rows    []Out
	pending int
	// spare takes the place of rows at the next snapshot. While one is being stored, it belongs to that goroutine.
	spare []Out
	// next is the first uncommitted row of the output, and dirty says that the position has moved since.
	next  bus.Cursor
	dirty bool
	// sent is when the last message was.
	sent time.Time

	// snapshotDue says that some input needs purging, or the output trimming, which only a snapshot allows.
	snapshotDue bool
	// unsaved counts the messages sent since the last snapshot.
	unsaved int
	// saving stores a snapshot. If that fails it calls stop, since the machine may be waiting for input.
	saving fault.Group
	saved  savedState
	stop   context.CancelFunc
}

func newRunner[In, Out, State any](h *Host, m Machine[In, Out, State], progress *Progress) *runner[In, Out, State] {
	r := &runner[In, Out, State]{
		Machine:  m,
		host:     h,
		progress: progress,
		maxRows:  min(m.Flow.BatchRows, bus.RowsInMessage(h.Bus, m.Out)),
	}
	r.hasRow = r.rowAtHand
	return r
}

func (r *runner[In, Out, State]) position() []int64 {
	position := make([]int64, len(r.inputs))
	for i := range r.inputs {
		position[i] = r.inputs[i].position()
	}
	return position
}

// run takes a machine that has recovered to the end of its inputs.
func (r *runner[In, Out, State]) run(ctx context.Context) error {
	for i := range r.inputs {
		r.stepsBehind += r.committed[i] - r.inputs[i].position()
		if !r.inputs[i].Ended {
			r.open++
		}
	}
	ctx, r.stop = context.WithCancel(ctx)
	defer func() {
		r.stop()
		_ = r.saving.Wait()  // Only a panic leaves a snapshot under way.
		_ = r.writer.Flush() // Only a failure leaves a message in flight, and that failure comes first.
	}()
	err := r.loop(ctx)
	// A snapshot that fails stops the loop, and is the cause of its error.
	if failure := r.saving.Wait(); failure != nil {
		return failure
	}
	return err
}

func (r *runner[In, Out, State]) loop(ctx context.Context) error {
	for {
		if err := r.pollEvents(ctx); err != nil {
			return err
		}
		var err error
		switch {
		case r.catching && r.stepsBehind <= 0:
			err = r.caughtUp(ctx)
		case r.open > 0:
			err = r.advance(ctx)
		default:
			return r.commitAndSnapshot(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (r *runner[In, Out, State]) advance(ctx context.Context) error {
	wanted := 0
	if r.Merge.Next != nil {
		wanted = r.Merge.Next()
	}
	in := &r.inputs[wanted]
	if in.batch.Err != nil {
		return in.batch.Err
	}
	if len(in.batch.Rows) == 0 && !in.batch.End {
		return r.fetch(ctx, in)
	}
	return r.step(ctx, wanted)
}

func (r *runner[In, Out, State]) beginMessage(ctx context.Context) error {
	if r.dirty || r.catching || r.BeginMessage == nil {
		return nil
	}
	var err error
	r.notes, err = r.BeginMessage(ctx)
	return err
}

func (r *runner[In, Out, State]) pollEvents(ctx context.Context) error {
	if r.Events.Poll == nil {
		return nil
	}
	if err := r.beginMessage(ctx); err != nil {
		return err
	}
	before := len(r.rows)
	var err error
	r.rows, err = r.Events.Poll(r.catching, r.hasRow, r.rows)
	if err != nil || len(r.rows) == before {
		return err
	}
	r.dirty = true
	if r.catching {
		return nil
	}
	// An event's output, such as a closing, must not wait for an input, nor be lost if that input fails.
	return r.commit(ctx)
}

func (r *runner[In, Out, State]) caughtUp(ctx context.Context) error {
	if err := r.commit(ctx); err != nil {
		return err
	}
	if !slices.Equal(r.position(), r.committed) || r.next.Row != r.writer.Tail.Next() {
		return r.diverged()
	}
	r.catching = false
	r.next.Sequence = r.writer.Sequence
	return nil
}

func (r *runner[In, Out, State]) diverged() error {
	const problem = "reading the input again does not give the output that was committed"
	return fault.Permanent(fmt.Errorf("%s: %s", r.Output.Subject, problem))
}

// step gives the machine some rows of an input, or its end, and sends the message if that is now full.
func (r *runner[In, Out, State]) step(ctx context.Context, wanted int) error {
	if err := r.beginMessage(ctx); err != nil {
		return err
	}
	r.dirty = true
	before := len(r.rows)
	if err := r.feed(ctx, wanted); err != nil {
		return err
	}
	if !r.messageFull(before) {
		return ctx.Err()
	}
	if err := r.sendFull(ctx); err != nil {
		return err
	}
	if r.pending >= r.Flow.PartRows {
		return r.commitAndSnapshot(ctx)
	}
	return nil
}

func (r *runner[In, Out, State]) feed(ctx context.Context, wanted int) error {
	in := &r.inputs[wanted]
	count := len(in.batch.Rows)
	if !r.StopsAtOutput {
		count = min(count, max(r.maxRows-r.uncommittedRows(), 1))
	}
	if r.catching {
		left := r.committed[wanted] - in.Row
		if left <= 0 {
			return r.diverged()
		}
		count = min(count, int(left))
	}
	if count == 0 {
		return r.endInput(wanted)
	}
	if r.pace() == bus.InTurns {
		r.rows = pool.Grow(r.rows, len(in.batch.Rows))
	}
	taken, rows, err := r.Step(ctx, wanted, in.batch.Rows[:count], r.rows)
	if err != nil {
		return err
	}
	r.rows = rows
	in.batch.Rows = in.batch.Rows[taken:]
	if len(in.batch.Rows) == 0 {
		in.batch.Rows = nil // An empty slice would keep the message's rows in memory.
		in.Recycle()
		if r.pace() == bus.OnRequest && !in.batch.End {
			in.ask()
		}
	}
	in.Row += int64(taken)
	r.stepsBehind -= int64(taken)
	return nil
}

func (r *runner[In, Out, State]) endInput(index int) error {
	r.inputs[index].Ended = true
	r.open--
	r.stepsBehind--
	if r.Merge.End == nil {
		return nil
	}
	var err error
	r.rows, err = r.Merge.End(index, r.rows)
	return err
}
