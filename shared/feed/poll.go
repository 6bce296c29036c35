package feed

import (
	"context"
	"time"

	"github.com/barcast/barcast/shared/retry"
)

// longestWait bounds a wait for the next bar, since the series may be replaced or deleted meanwhile.
const longestWait = 5 * time.Minute

// Poll is the Follow of a source that must be asked for its bars. takePage stores whatever comes after the last stored
// bar, so the backfill, the present and the gap after an outage are one case. It says when another bar is due, or gives
// the zero time if more are waiting. A bar that is due is asked for at a policy's pauses.
func Poll(ctx context.Context, policy retry.Policy, takePage func() (due time.Time, _ error)) error {
	pauses := policy.Pauses()
	for {
		due, err := takePage()
		if err != nil {
			return err
		}
		wait := time.Until(due)
		switch {
		case due.IsZero():
			continue
		case wait > 0:
			pauses.Reset()
			err = retry.Sleep(ctx, min(wait, longestWait)+pauses.Next())
		default:
			err = pauses.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
}
