package join

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestEachBarIsInTheFrameOfItsClosingTime(t *testing.T) {
	series := rapid.Map(rapid.SliceOfDistinct(rapid.Int64Range(-20, 20), rapid.ID), func(times []int64) []int64 {
		return slices.Sorted(slices.Values(times))
	})
	Property(t, func(rt *rapid.T) {
		closes := rapid.SliceOf(series).Draw(rt, "closes")
		times, frames := Align(closes)
		if want := slices.Compact(slices.Sorted(slices.Values(slices.Concat(closes...)))); !slices.Equal(times, want) {
			rt.Fatalf("the frames close at %v, want %v", times, want)
		}
		for s := range closes {
			for bar, want := range closes[s] {
				if got := times[frames[s][bar]]; got != want {
					rt.Fatalf("a bar that closes at %d is in the frame of %d", want, got)
				}
			}
		}
	})
}
