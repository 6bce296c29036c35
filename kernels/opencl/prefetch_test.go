package opencl

import (
	"reflect"
	"testing"

	"github.com/barcast/barcast/kernels/plan"
)

func TestColdOperandsAreAskedForAhead(t *testing.T) {
	scratch := func(start, words int32) stretch {
		return stretch{region: int32(plan.Scratch), start: start, words: words}
	}
	saved := scratch(0, 64)
	fresh := scratch(64, 64)
	huge := scratch(128, aheadWords)
	weights := stretch{region: int32(plan.Weights), words: 256}
	wave := func(written stretch, read ...stretch) []function {
		return []function{{footprint: footprint{read: read, written: []stretch{written}}}}
	}
	waves := [][]function{
		wave(saved), wave(fresh), wave(fresh), wave(fresh),
		wave(fresh, fresh, saved, huge), // The wave before it is short, so the one before that asks.
		wave(fresh, weights),            // The wave before it would push the weights out again.
		nil,                             // This one is of batched products, and cannot ask.
		wave(fresh, scratch(1<<23, 64)),
	}
	want := [][]stretch{nil, nil, {saved}, nil, {weights}, nil, nil, nil}
	got := tuning{groups: 2, warps: 1, residentWarps: 2}.planPrefetches(waves)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the waves ask for %v, and not %v", got, want)
	}
}
