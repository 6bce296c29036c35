package parallel

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestEachIndexIsVisitedOnce(t *testing.T) {
	for _, count := range []int{0, 1, 2, 101} {
		visits := make([]int, count)
		Each(count, func(i int) { visits[i]++ })
		if !slices.Equal(visits, slices.Repeat([]int{1}, count)) {
			t.Errorf("the visits are %v", visits)
		}
	}
}

func TestAWorkersPanicReachesTheCallerOnceAllHaveEnded(t *testing.T) {
	const workers = 4
	for broken := range workers {
		var ended atomic.Int64
		var cause string
		func() {
			defer func() { cause = fmt.Sprint(recover()) }()
			Do(workers, func(worker int) {
				if worker == broken {
					panic("broken")
				}
				ended.Add(1)
			})
		}()
		if !strings.HasPrefix(cause, "broken") || ended.Load() != workers-1 {
			t.Errorf("worker %d: the caller got %q after %d others had ended", broken, cause, ended.Load())
		}
	}
}
