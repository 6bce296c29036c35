package runner

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
)

// A replay of many series starts their work a little at a time, and every service does so in the same order. A short
// series is then through all its stages before later ones begin. Started together, they would all wait with their
// goroutines and their state, and the garbage collector would go through those again and again.

const (
	// startingAtOnce is how many pieces of one run's work a replica has that are still starting. A piece has started
	// once it ends, or waits for room for its output.
	startingAtOnce = 128
	// longestStart is when a piece counts as started anyway, so that one which is held up cannot stop the rest.
	longestStart = 10 * time.Second
)

// A workload is the assignments of one run.
type workload struct {
	assignments []*assignment
	// gradual says that they start a little at a time.
	gradual bool
	// next is the first that may still have to be started.
	next     int
	starting atomic.Int64
}

func newWorkload(work []Work, gradual bool) *workload {
	load := &workload{gradual: gradual}
	for _, each := range work {
		load.assignments = append(load.assignments, &assignment{Work: each})
	}
	return load
}

// startsGradually is false for a paced replay, whose series must keep time with each other.
func startsGradually(run bus.Run) bool { return run.Flow().Frugal && run.Settings.Pace == 0 }

// admit starts as many of this replica's assignments as there are places for.
func (s *scheduler) admit(ctx context.Context, load *workload) {
	for load.next < len(load.assignments) && load.starting.Load() < startingAtOnce {
		a := load.assignments[load.next]
		load.next++
		if s.owns(a) && a.cancel == nil {
			s.start(ctx, a, s.takePlace(load))
		}
	}
}

// takePlace gives the function that frees the place again. That is safe to repeat, and to call from any goroutine.
func (s *scheduler) takePlace(load *workload) (started func()) {
	if !load.gradual {
		return func() {}
	}
	load.starting.Add(1)
	started = sync.OnceFunc(func() {
		load.starting.Add(-1)
		select {
		case s.placeFreed <- struct{}{}:
		default:
		}
	})
	time.AfterFunc(longestStart, started)
	return started
}

// tellingOfWaits is the same work, with a function that its Progress calls at each wait for room.
func (w Work) tellingOfWaits(onWait func()) Work {
	return Work{Key: w.Key, Do: func(ctx context.Context, progress *Progress) error {
		progress.onWait = onWait
		return w.Do(ctx, progress)
	}}
}
