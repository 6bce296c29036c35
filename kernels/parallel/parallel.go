// Package parallel shares work among goroutines, so that a panic in any of them reaches the caller.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Do calls work once for each of some workers, all at once, and waits for them. If any panics, Do panics once the
// others have ended. That includes a bad address in an assembly kernel, which would otherwise end the process.
func Do(workers int, work func(worker int)) {
	if workers == 1 {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		work(0)
		return
	}
	var failure atomic.Pointer[string]
	guarded := func(worker int) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			if cause := recover(); cause != nil {
				failure.CompareAndSwap(nil, new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
			}
		}()
		work(worker)
	}
	var group sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { guarded(worker) })
	}
	if workers > 0 {
		guarded(0)
	}
	group.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
}

// Each calls do for every index below count, on all cores. Each core takes a run of neighbouring indices.
func Each(count int, do func(i int)) {
	workers := min(runtime.GOMAXPROCS(0), count)
	Do(workers, func(worker int) {
		for i := worker * count / workers; i < (worker+1)*count/workers; i++ {
			do(i)
		}
	})
}
