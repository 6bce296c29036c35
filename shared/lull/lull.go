// Package lull puts off the work that can wait, such as a write to the store, while live bars are on their way through
// a process. Bars of many symbols close together, so the more have just passed, the longer that work waits.
package lull

import (
	"context"
	"sync"
	"time"
)

const (
	// Each bar keeps the machine busy for about timePerBar in all, and takes at least leastWait to reach its order.
	timePerBar = 3 * time.Millisecond
	leastWait  = 10 * time.Millisecond
	// mostWait bounds the delay under a steady flow.
	mostWait = 2 * time.Second
)

// A Gate knows until when the bars that have passed will keep the machine busy. Its zero value is open.
type Gate struct {
	mutex sync.Mutex
	// busy is when the work of all those bars should be done, and last is when the latest passed.
	busy, last time.Time
}

// Pass notes a live bar.
func (g *Gate) Pass() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.last = time.Now()
	backlog := max(g.busy.Sub(g.last), 0) + timePerBar
	g.busy = g.last.Add(min(backlog, mostWait))
}

func (g *Gate) remaining() time.Duration {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return max(time.Until(g.busy), time.Until(g.last.Add(leastWait)))
}

// Wait returns once there is a lull, the longest wait has passed, or the context has ended.
func (g *Gate) Wait(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, mostWait)
	defer cancel()
	for ctx.Err() == nil {
		remaining := g.remaining()
		if remaining <= 0 {
			return
		}
		select {
		case <-time.After(remaining):
		case <-ctx.Done():
		}
	}
}
