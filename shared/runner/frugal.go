package runner

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
)

// In a frugal flow no machine reads ahead. One that merges asks for an input's next message as soon as it has used the
// last. Any other works in turns: it waits until it has room for its output and a message to read, and only then
// takes its turn. It ends that once all is committed and saved. So memory goes with the turns, not with the series.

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

// endTurn finishes the work on one message, and waits until there is room for the output of another of its size.
func (r *runner[In, Out, State]) endTurn(ctx context.Context, in *input[In]) error {
	if err := r.commit(ctx); err != nil {
		return err
	}
	if r.pending >= r.Flow.PartRows {
		if err := r.snapshot(ctx); err != nil {
			return err
		}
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
