package opencl

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// In their buffer, the weights are followed by their copy in bfloat16, which tensor cores and tiles read. There each
// matrix starts on a line of the cache, since a row that straddles lines takes longer to fetch.

// halfLine is the bfloat16 values in such a line.
const halfLine = 64

// halfLayout says where the copy of each weight lies.
type halfLayout struct {
	// shifts has, for each plan.Alignment weights, how many bfloat16 values to add to their offset.
	shifts []int32
	// words is the size of the whole buffer.
	words int
}

func newHalfLayout(weights plan.Layout) halfLayout {
	h := halfLayout{shifts: make([]int32, 0, weights.Size/plan.Alignment)}
	next := 2 * weights.Size
	for _, slot := range weights.Slots {
		size := plan.Aligned(graph.Count(slot.Shape))
		if size >= 4*halfLine {
			next = roundUp(next, halfLine)
		}
		for range size / plan.Alignment {
			h.shifts = append(h.shifts, int32(next-slot.Offset))
		}
		next += size
	}
	h.words = next / 2
	return h
}

// useHalfWeights points a product's factors at the copy.
func (w *writer) useHalfWeights(halves halfLayout) {
	w.Operands = slices.Clone(w.Operands)
	for i := range w.Operands[:2] {
		if o := &w.Operands[i]; o.Region == plan.Weights {
			o.Offset += int(halves.shifts[o.Offset/plan.Alignment])
			o.Half = true
		}
	}
}
