package lull

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestTheWaitGrowsWithTheBarsAndIsBounded(t *testing.T) {
	for bars, want := range map[int]time.Duration{0: 0, 1: leastWait, 100: 100 * timePerBar, 100_000: mostWait} {
		synctest.Test(t, func(t *testing.T) {
			var gate Gate
			for range bars {
				gate.Pass()
			}
			began := time.Now()
			gate.Wait(t.Context())
			Equal(t, time.Since(began), want)
		})
	}
}
