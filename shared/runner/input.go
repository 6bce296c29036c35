package runner

import (
	"context"
	"errors"
	"time"

	"github.com/barcast/barcast/shared/bus"
)

const (
	// A machine that has waited idleFor with idleRows not yet archived takes a snapshot, so that reports see them.
	idleFor = time.Second
	// While more input is known to be on the log, a message that is not full follows the one before by at least
	// backlogSpacing. That input is only a request away, and a commit costs far more.
	backlogSpacing = 5 * time.Millisecond
	// A message with no rows follows the one before by at least emptySpacing for each input. Its cost grows with the
	// inputs, so without that a bar for each of them would take time with the square of their number.
	emptySpacing = 20 * time.Microsecond
)

type input[In any] struct {
	*bus.Reader[In]
	place
	// batch is what is left of the last message.
	batch bus.Batch[In]
	// held counts the messages read since the last snapshot, and size the rows of the last.
	held, size int
	// coming brings the next message. It is nil until that has been asked for.
	coming <-chan bus.Batch[In]
}

func (in *input[In]) ask() {
	if in.coming == nil {
		in.coming = in.Ask()
	}
}

// fetch takes an input's next message, or does what falls due while it waits for that. It commits before it waits, so
// a lone live bar goes out at once, and a backlog goes in large messages.
func (r *runner[In, Out, State]) fetch(ctx context.Context, in *input[In]) error {
	if r.snapshotDue || !r.dirty && r.pending >= r.Flow.PartRows {
		return r.commitAndSnapshot(ctx)
	}
	if r.pace() == bus.InTurns && in.coming == nil {
		if r.dirty {
			return r.commit(ctx) // That may make a snapshot due, which belongs to this turn.
		}
		if err := r.endTurn(ctx, in); err != nil {
			return err
		}
	}
	if r.receiveAtHand(in) {
		return nil
	}
	var commitDue, snapshotDue <-chan time.Time
	if r.dirty {
		delay := r.commitDelay(in)
		if delay <= 0 {
			return r.commit(ctx)
		}
		commitDue = time.After(delay)
	}
	if err := r.flush(); err != nil {
		return err
	}
	if !r.dirty && r.pending >= r.idleRows() {
		snapshotDue = time.After(time.Until(r.fetched.Add(idleFor)))
	}
	select {
	case batch := <-in.coming:
		r.accept(in, batch)
		return nil
	case <-r.Events.Wake:
		return r.report()
	case <-commitDue:
		return r.commit(ctx)
	case <-snapshotDue:
		return r.commitAndSnapshot(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commitDelay is how long a machine that has no message at hand on an input may wait for one, before it commits.
func (r *runner[In, Out, State]) commitDelay(in *input[In]) time.Duration {
	var spacing time.Duration
	if in.batch.Behind > 0 {
		spacing = backlogSpacing
	}
	if r.uncommittedRows() == 0 {
		spacing = max(spacing, emptySpacing*time.Duration(len(r.inputs)))
	}
	return time.Until(r.sent.Add(spacing))
}

// receiveAtHand takes an input's next message if that needs no wait.
func (r *runner[In, Out, State]) receiveAtHand(in *input[In]) bool {
	in.ask()
	select {
	case batch := <-in.coming:
		r.accept(in, batch)
		return true
	default:
		return false
	}
}

func (r *runner[In, Out, State]) accept(in *input[In], batch bus.Batch[In]) {
	in.batch = batch
	in.coming = nil
	if batch.Err != nil {
		return
	}
	r.fetched = time.Now()
	in.Sequence = batch.Sequence
	if r.Events.Poll != nil {
		in.Recent = append(in.Recent[max(len(in.Recent)-r.snapshotPeriod(), 0):], batch.Sequence)
	}
	in.held++
	if in.held >= r.snapshotPeriod() {
		r.snapshotDue = true
	}
	in.size = len(batch.Rows)
	if in.size == 1 && batch.Behind == 0 {
		r.arrived = batch.Stored
		liveRows.Pass()
	}
}

// rowAtHand reports whether an input has a row, its end or an error to give with no wait. It passes over messages
// that have none of those, such as a new owner's epoch record.
func (r *runner[In, Out, State]) rowAtHand(index int) bool {
	in := &r.inputs[index]
	if in.Ended {
		return false
	}
	for len(in.batch.Rows) == 0 && !in.batch.End && in.batch.Err == nil {
		// Reading more than a period between two snapshots could fill the subject for good.
		if in.held >= r.snapshotPeriod() || !r.receiveAtHand(in) {
			return false
		}
	}
	return true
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
