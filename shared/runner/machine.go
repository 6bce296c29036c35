package runner

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/wire"
)

// Machine is a deterministic state machine from the rows of some logs to the rows of another. Its
// results must not depend on how its inputs are cut into calls.
type Machine[In, Out, State any] struct {
	Inputs []bus.Topic
	In     wire.Schema[In]
	Output bus.Topic
	Out    wire.Schema[Out]
	Flow   bus.Flow
	// Archived, if set, is the columns of the output that are also kept in the store, as Parquet.
	Archived wire.Schema[Out]
	// Shared inputs have other readers, so they are not purged.
	Shared bool

	// State is all that the machine remembers. A snapshot holds its exported fields.
	State *State
	// Step takes at least one of the rows, and appends to out at most one row for each, or a few for just one.
	Step func(ctx context.Context, input int, rows []In, out []Out) (taken int, _ []Out, _ error)

	// The rest are optional.

	// StopsAtOutput says that Step takes no row after one that gives output. It is then shown all the rows at hand.
	StopsAtOutput bool
	// Merge is for a machine with several inputs, and Events for one that also acts on what is outside them.
	Merge  Merge[Out]
	Events Events[Out]
	// Restore is called once State has been loaded, before any step.
	Restore func(Recovery[Out]) error
	// BeginMessage is called before each new message, and never while the machine is catching up. There it may act on
	// what is outside its inputs. It returns notes from which Restore can have it act the same way again.
	BeginMessage func(ctx context.Context) (notes string, _ error)
	// AfterCommit is called whenever the output so far is on the log, also while the machine is catching up. It is for
	// work that follows from that output, and is safe to repeat.
	AfterCommit func(ctx context.Context) error
	// EndsMessage marks a row that is far larger than its schema allows for. The step that makes one ends its message.
	EndsMessage func(row *Out) bool
	// BeforeSnapshot brings State up to date. By then the previous snapshot has been stored.
	BeforeSnapshot func() error
	// Report publishes a status, given the number of rows read. It is called after each commit, and each Events.Wake.
	Report func(progress *Progress, count int64) error
	// Close frees what the machine holds.
	Close func()
}

// Merge is how a machine takes turns among its inputs.
type Merge[Out any] struct {
	// Next says which input the machine needs, of those that have not ended. It is asked before each step.
	Next func() int
	// End is told that an input has no more rows.
	End func(input int, out []Out) ([]Out, error)
}

// Events is how a machine takes in what no input row causes, such as a command or the time.
type Events[Out any] struct {
	// Poll is called before each step and each wait, and may append output. It can ask whether an input has a row, or
	// its end, at hand. While the machine is catching up, Poll must append what it did at that position before.
	Poll func(catchingUp bool, hasRow func(input int) bool, out []Out) ([]Out, error)
	// Wake ends a wait for input, so that Poll is called.
	Wake <-chan struct{}
	// Committed is given the rows of each message once they are on the log. Those from before a restart never come.
	Committed func(rows []Out)
}

// Recovery is what a machine's log holds beyond its snapshot.
type Recovery[Out any] struct {
	// CatchingUp says that the machine will read some of its input again. Output is what it committed for that input.
	CatchingUp bool
	Output     []Out
	// Notes are the last that were committed.
	Notes string
}

// Run is the work of running the machine that build makes, from its last snapshot. Each attempt builds a new one, and
// its context ends with the attempt.
func Run[In, Out, State any](
	h *Host, output bus.Topic, build func(context.Context) (Machine[In, Out, State], error),
) Work {
	do := func(ctx context.Context, progress *Progress) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		m, err := build(ctx)
		if err != nil {
			return err
		}
		if m.Close != nil {
			defer m.Close()
		}
		m.Output = output
		if h.NoArchives {
			m.Archived = nil
		}
		r := newRunner(h, m, progress)
		if err := r.recover(ctx); err != nil {
			return err
		}
		return r.explain(ctx, r.run(ctx))
	}
	return Work{Key: output.Key(), Do: do}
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
