package runner

import (
	"context"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/metrics"
)

// A log that no stage purges, such as a ledger, is trimmed only behind its writer's earlier snapshot. A machine with
// many inputs may send any number of messages before one of those calls for a snapshot. So it also takes this many
// snapshots in the time that it would take to fill its log.
const trimsInRetention = 8

func (r *runner[In, Out, State]) uncommittedRows() int { return len(r.rows) - r.pending }

// messageFull reports whether the message must end, after a step that appended the rows from an index on.
func (r *runner[In, Out, State]) messageFull(firstNew int) bool {
	if r.uncommittedRows() >= r.maxRows {
		return true
	}
	if r.EndsMessage == nil {
		return false
	}
	for i := firstNew; i < len(r.rows); i++ {
		if r.EndsMessage(&r.rows[i]) {
			return true
		}
	}
	return false
}

// sendFull sends a full message. A machine that only maps its input goes on working while that lands.
func (r *runner[In, Out, State]) sendFull(ctx context.Context) error {
	if r.BeginMessage == nil && r.AfterCommit == nil && r.Events.Poll == nil && r.Events.Committed == nil {
		return r.send(ctx, r.writer.Start)
	}
	return r.commit(ctx)
}

// commit returns once all output so far is on the log.
func (r *runner[In, Out, State]) commit(ctx context.Context) error {
	if err := r.send(ctx, r.writer.Append); err != nil {
		return err
	}
	return r.flush()
}

func (r *runner[In, Out, State]) commitAndSnapshot(ctx context.Context) error {
	if err := r.commit(ctx); err != nil {
		return err
	}
	r.snapshotDue = false
	return r.snapshot(ctx)
}

// flush waits for any message in flight.
func (r *runner[In, Out, State]) flush() error {
	err := r.writer.Flush()
	if !r.catching {
		r.next.Sequence = r.writer.Sequence
	}
	return err
}

// send writes the uncommitted output as one message. While the machine is catching up, it only counts it.
func (r *runner[In, Out, State]) send(ctx context.Context, write func(context.Context, []Out, bus.Header) error) error {
	if !r.dirty {
		return nil
	}
	rows := r.rows[r.pending:]
	r.next.Row += int64(len(rows))
	if !r.catching {
		if err := write(ctx, rows, bus.Header{Inputs: r.position(), Notes: r.notes, End: r.open == 0}); err != nil {
			return err
		}
		if r.Events.Committed != nil {
			r.Events.Committed(rows)
		}
	}
	if r.AfterCommit != nil {
		if err := r.AfterCommit(ctx); err != nil {
			return err
		}
	}
	r.sent = time.Now()
	r.unsaved++
	if r.unsaved >= r.Flow.Retention/trimsInRetention {
		r.snapshotDue = true
	}
	if !r.arrived.IsZero() {
		stage := metrics.Labels(r.Output.Key())[1]
		metrics.Latency.WithLabelValues(stage).Observe(r.sent.Sub(r.arrived).Seconds())
		r.arrived = time.Time{}
	}
	if r.Archived == nil {
		r.rows = r.recycle(r.rows)
	}
	r.pending = len(r.rows)
	r.dirty = false
	return r.report()
}

func (r *runner[In, Out, State]) report() error {
	var count int64
	var behind uint64
	for i := range r.inputs {
		count += r.inputs[i].Row
		behind += r.inputs[i].batch.Behind
	}
	metrics.Lag.Set(r.Output.Key(), float64(behind))
	if r.Report != nil {
		return r.Report(r.progress, count)
	}
	r.progress.Count(count)
	return nil
}
