package runner

import (
	"context"
	"sync"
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

// An admission is the queue in which the work of one run waits to start. The nil admission starts all work at once.
type admission struct {
	mutex    sync.Mutex
	starting int
	waiting  []applicant
}

type applicant struct {
	start func(started func())
	// claim reports false if the work has been abandoned. Otherwise it never will be.
	claim func() bool
}

// admissionOf has no queue for a paced replay, whose series must keep time with each other.
func admissionOf(run bus.Run) *admission {
	if !run.Flow().Frugal || run.Settings.Pace > 0 {
		return nil
	}
	return &admission{}
}

// admit calls start when the work's turn has come, or abandon if the context ends before that. Either may be called on
// another goroutine, and neither may block. The work calls started to say that it has, which is safe to repeat.
func (a *admission) admit(ctx context.Context, start func(started func()), abandon func()) {
	if a == nil {
		start(func() {})
		return
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.waiting = append(a.waiting, applicant{start: start, claim: context.AfterFunc(ctx, abandon)})
	a.fill()
}

// fill starts as much of the waiting work as there are places for.
func (a *admission) fill() {
	for a.starting < startingAtOnce && len(a.waiting) > 0 {
		next := a.waiting[0]
		a.waiting = a.waiting[1:]
		if !next.claim() {
			continue
		}
		a.starting++
		started := sync.OnceFunc(a.vacate)
		time.AfterFunc(longestStart, started)
		next.start(started)
	}
}

func (a *admission) vacate() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.starting--
	a.fill()
}

// tellingOfWaits is the same work, with a function that its Progress calls at each wait for room.
func (w Work) tellingOfWaits(onWait func()) Work {
	return Work{Key: w.Key, Do: func(ctx context.Context, progress *Progress) error {
		progress.onWait = onWait
		return w.Do(ctx, progress)
	}}
}
