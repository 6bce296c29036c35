package metrics

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
)

// shownOf counts the values that Prometheus would be given for a run.
func shownOf(t *testing.T, run string) int {
	count := 0
	for _, family := range Must(registry.Gather())(t) {
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				if label.GetName() == "run" && label.GetValue() == run {
					count++
				}
			}
		}
	}
	return count
}

func TestForgettingDropsAllThatOnePieceOfWorkShows(t *testing.T) {
	for _, key := range []string{"a.calibrated.X.H1", "a.calibrated.Y.H1"} {
		Rows.Set(key, 1)
		Coverage.Set(key, 1, "1", "68")
		Coverage.Set(key, 1, "1", "95")
	}
	Equal(t, shownOf(t, "a"), 6)
	Forget("a.calibrated.X.H1")
	Equal(t, shownOf(t, "a"), 3)
}

func TestTroubleOutlivesItsLastTryOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const key = "b.checkpoint"
		for range 3 {
			Trouble.Set(key, 1)
			ForgetUnlessSet(key, time.Minute)
			time.Sleep(40 * time.Second)
			Equal(t, shownOf(t, "b"), 1)
		}
		time.Sleep(40 * time.Second)
		Equal(t, shownOf(t, "b"), 0)
	})
}
