package bus

import (
	"context"
	"sync/atomic"
)

// turnsAtOnce is how many of a stream's readers work at a time, where they take turns. It bounds the rows that a
// stage holds, and also the series that can share one launch of a network.
const turnsAtOnce = 64

// A turn is one reader's share of the work on a stream. It is taken only once there is a message to read. The nil turn
// is that of a reader that needs none.
type turn struct {
	places chan struct{}
	held   atomic.Bool
}

func (t *turn) take(ctx context.Context) error {
	if t == nil || t.held.Load() {
		return nil
	}
	select {
	case t.places <- struct{}{}:
		t.held.Store(true)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// end is safe to repeat, and to call from any goroutine.
func (t *turn) end() {
	if t != nil && t.held.CompareAndSwap(true, false) {
		<-t.places
	}
}
