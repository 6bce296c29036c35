package runner

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestWorkStartsInOrderAsEarlierWorkHasStartedOrIsHeldUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pieces = 3 * startingAtOnce
		var queue admission
		var begun atomic.Int64
		started := make([]func(), pieces)
		for i := range pieces {
			start := func(tell func()) {
				started[i] = tell
				Equal(t, begun.Add(1), int64(i+1))
			}
			queue.admit(t.Context(), start, func() { t.Error("work was abandoned") })
		}
		Equal(t, begun.Load(), startingAtOnce)

		started[5]()
		started[5]()
		Equal(t, begun.Load(), startingAtOnce+1)

		time.Sleep(longestStart)
		synctest.Wait()
		Equal(t, begun.Load(), 2*startingAtOnce+1)
		time.Sleep(longestStart)
		synctest.Wait()
		Equal(t, begun.Load(), pieces)
	})
}

// A replica that hands work over waits for it to stop, and meanwhile starts nothing else, not even a live run.
func TestWorkThatIsCancelledInTheQueueLeavesItAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue admission
		for range startingAtOnce {
			queue.admit(context.Background(), func(func()) {}, func() {})
		}
		var abandoned, nextBegun atomic.Bool
		ctx, cancel := context.WithCancel(t.Context())
		queue.admit(ctx, func(func()) { t.Error("cancelled work was started") }, func() { abandoned.Store(true) })
		queue.admit(t.Context(), func(func()) { nextBegun.Store(true) }, func() {})
		cancel()
		synctest.Wait()
		if !abandoned.Load() {
			t.Error("the cancelled work still waits")
		}
		time.Sleep(longestStart)
		synctest.Wait()
		if !nextBegun.Load() {
			t.Error("the work behind it never started")
		}
	})
}
