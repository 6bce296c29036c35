package runner

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/wire"
)

// Machine is a deterministic state machine from the rows of some logs to the rows of another. Its
// results must not depend on how its inputs are cut into calls.
type Machine[In, Out, State any] struct {
	Inputs []bus.Topic
	In     wire.Schema[In]
	Output bus.Topic
	Out    wire.Schema[Out]
	Flow   settings.Flow
	// Archived, if set, is the columns of the output that are also kept in the store, as Parquet.
	Archived wire.Schema[Out]
	// Shared inputs have other readers, so they are not purged.
	Shared bool

	// State is all that the machine remembers. A snapshot holds its exported fields.
	State *State
	// Step takes at least one of the rows, and appends to out at most one row for each, or a few for just one.
	Step func(ctx context.Context, input int, rows []In, out []Out) (taken int, _ []Out, _ error)

	// The rest are optional.

	// Want says which input the machine needs next, of those that have not ended.
	Want func() int
	// End is told that an input has no more rows.
	End func(input int, out []Out) ([]Out, error)
	// Bulky marks a row that is far larger than its schema allows for. The step that makes one ends its message.
	Bulky func(row *Out) bool
	// Sync brings State up to date before a snapshot is taken. By then the previous one has been stored.
	Sync func() error
	// Recall is given the output that was committed after the snapshot, before the machine reads its input again.
	Recall func(committed []Out)
	// Remind is given the last notes that were committed, at the same point.
	Remind func(notes string) error
	// Decide is called before each new message, and never while the machine is catching up. There it may
	// act on what is outside its inputs. It returns notes from which it could act the same way again.
	Decide func(ctx context.Context) (notes string, _ error)
	// Hear is called before each step and each wait. It may append output that no input row causes, given which inputs
	// have rows at hand. While the machine is catching up, it must append what it did at that position before.
	Hear func(catching bool, has func(input int) bool, out []Out) ([]Out, error)
	// Wake ends a wait for input, so that Hear is called.
	Wake <-chan struct{}
	// Committed is given the rows of each message once they are on the log. Those from before a restart never come.
	Committed func(rows []Out)
	// Report publishes a status, given the number of rows read.
	Report func(progress *Progress, count int64) error
	// Close frees what the machine holds.
	Close func()
}

// Run is the work of running the machine that build makes, from its last snapshot. Each attempt builds a new one, and
// its context ends with the attempt.
func Run[In, Out, State any](h *Host, output bus.Topic, build func(context.Context) (Machine[In, Out, State], error)) Work {
	return Work{output.Key(), func(ctx context.Context, progress *Progress) error {
		m, err := build(ctx)
		if err != nil {
			return err
		}
		if m.Output = output; m.Close != nil {
			defer m.Close()
		}
		r := &runner[In, Out, State]{Machine: m, host: h, progress: progress, lag: metrics.Lag.WithLabelValues(metrics.Labels(output.Key())...)}
		if err := r.recover(ctx); err != nil {
			return err
		}
		return r.explain(ctx, r.run(ctx))
	}}
}

// Each makes a Step from a function that maps every row to one.
func Each[In, Out any](step func(in *In, out *Out) error) func(context.Context, int, []In, []Out) (int, []Out, error) {
	return func(_ context.Context, _ int, rows []In, out []Out) (int, []Out, error) {
		first := len(out)
		out = append(out, make([]Out, len(rows))...)
		for i := range rows {
			if err := step(&rows[i], &out[first+i]); err != nil {
				return 0, nil, err
			}
		}
		return len(rows), out, nil
	}
}
