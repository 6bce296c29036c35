package opencl

import (
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/plan"
)

// keptBuilds bounds the builds that a process remembers.
const keptBuilds = 32

// A build is the programs of one plan. They are released once nothing refers to it.
type build struct {
	device cl.Device
	sum    [sha256.Size]byte
	// programs builds them at its first call. Every call gives that result, or repeats its panic.
	programs func() ([]cl.Program, error)
	// cohorts has a *cohort for each sum of what the sources leave open.
	cohorts sync.Map
}

// cohortOf is the cohort of the build's programs that have the same launches, layout of weights and batch.
func (b *build) cohortOf(code *assembly, weights plan.Layout, batch int) *cohort {
	sum := sha256.Sum256(fmt.Append(nil, code.tasks, code.launches, code.gradientRuns, weights, batch))
	found, _ := b.cohorts.LoadOrStore(sum, newCohort())
	return found.(*cohort)
}

// builds are the latest in use, oldest first.
var builds struct {
	sync.Mutex
	latest []*build
}

// buildOnce gives all who ask for the same sources the same build, since even finding one in the driver's cache
// takes longer than many steps. One that fails is forgotten.
func (d Device) buildOnce(sources []source) *build {
	b := &build{device: d.Info, sum: sha256.Sum256(fmt.Append(nil, sources))}
	b.programs = sync.OnceValues(func() ([]cl.Program, error) {
		q := d.Info.Open()
		runtime.AddCleanup(b, (*cl.Queue).Close, q)
		programs := d.buildAll(q, sources)
		if err := q.Finish(); err != nil {
			b.forget()
			return nil, err
		}
		return programs, nil
	})
	return b.remember()
}

// remember makes a build the latest. If there is one of the same sources, it gives that one.
func (b *build) remember() *build {
	builds.Lock()
	defer builds.Unlock()
	same := slices.IndexFunc(builds.latest, func(other *build) bool {
		return other.device == b.device && other.sum == b.sum
	})
	if same >= 0 {
		b = builds.latest[same]
		builds.latest = slices.Delete(builds.latest, same, same+1)
	} else if len(builds.latest) == keptBuilds {
		builds.latest = slices.Delete(builds.latest, 0, 1)
	}
	builds.latest = append(builds.latest, b)
	return b
}

func (b *build) forget() {
	builds.Lock()
	defer builds.Unlock()
	builds.latest = slices.DeleteFunc(builds.latest, func(other *build) bool { return other == b })
}

// wait gives the programs, unless stop is closed first. A driver cannot be interrupted, so it then goes on alone.
func (b *build) wait(stop <-chan struct{}) ([]cl.Program, error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { _ = recover() }() // The call below repeats a panic, as it repeats the result.
		_, _ = b.programs()
	}()
	select {
	case <-done:
		return b.programs()
	case <-stop:
		return nil, context.Canceled
	}
}
