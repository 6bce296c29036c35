package runner

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/pool"
)

// In a frugal flow no machine reads ahead. One that merges asks for an input's next message as soon as it has used the
// last. Any other works in turns: it waits until it has room for its output and a message to read, and only then
// takes its turn. It ends that once all is committed and saved. So memory goes with the turns, not with the series.
// The rows that they read, and those that a turn writes, lie in buffers from a pool.

func (r *runner[In, Out, State]) pace() bus.Pace {
	switch {
	case !r.Flow.Frugal:
		return bus.Ahead
	case len(r.Inputs) > 1:
		return bus.OnRequest
	default:
		return bus.InTurns
	}
}

// endTurn waits until the output of one message is saved, and then until there is room for that of another of its size.
func (r *runner[In, Out, State]) endTurn(ctx context.Context, in *input[In]) error {
	if err := r.flush(); err != nil {
		return err
	}
	if err := r.awaitSave(ctx); err != nil {
		return err
	}
	in.EndTurn()
	if r.catching {
		return nil
	}
	// A reader that is waiting for this machine always leaves it room for a period.
	messages := (in.size + r.maxRows - 1) / r.maxRows
	return r.writer.AwaitRoom(ctx, min(messages, r.snapshotPeriod()))
}

// recycle takes a buffer of output that is no longer needed. It gives one to use again, unless the pool has a better
// use for it, or it is too small to be worth keeping.
func (r *runner[In, Out, State]) recycle(buffer []Out) []Out {
	switch {
	case r.pace() == bus.InTurns:
		pool.Put(buffer)
		return nil
	case cap(buffer) < bus.ReusedRows:
		return nil
	default:
		return buffer[:0]
	}
}
