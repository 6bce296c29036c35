package opencl

import (
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"sync"

	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/plan"
)

// A build is the programs of one plan. They are released once nothing refers to it.
type build struct {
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

type buildKey struct {
	device  cl.Device
	sources [sha256.Size]byte
}

var builds recent[buildKey, *build]

// buildOnce gives all who ask for the same sources the same build, since even finding one in the driver's cache
// takes longer than many steps. One that fails is forgotten.
func (d Device) buildOnce(sources []source) *build {
	key := buildKey{d.Info, sha256.Sum256(fmt.Append(nil, sources))}
	b := &build{}
	b.programs = sync.OnceValues(func() ([]cl.Program, error) {
		q := d.Info.Open()
		runtime.AddCleanup(b, (*cl.Queue).Close, q)
		programs := d.buildAll(q, sources)
		if err := q.Finish(); err != nil {
			builds.forget(key)
			return nil, err
		}
		return programs, nil
	})
	return builds.get(key, b)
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
