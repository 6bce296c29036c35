package cpu

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// A recycler hands out the temporaries of a block's steps, and takes each back after its last use. So a long stage
// stays in the first cache.
type recycler struct {
	*assembler
	stage *plan.Stage
	// lastUse is the last step that reads each step. A value that is stored is needed to the end.
	lastUse []int
	// held has the space of each step that has some.
	held map[int]plan.Range
	free []plan.Range
}

func newRecycler(a *assembler, stage *plan.Stage) *recycler {
	r := &recycler{assembler: a, stage: stage, lastUse: make([]int, len(stage.Steps)), held: map[int]plan.Range{}}
	for i := range stage.Steps {
		for _, arg := range r.inputs(i) {
			r.lastUse[arg] = i
		}
	}
	for _, store := range slices.Concat(stage.Stores, stage.PartialSums) {
		r.lastUse[store.Step] = len(stage.Steps)
	}
	return r
}

// inputs are the steps that a step reads.
func (r *recycler) inputs(step int) []int {
	if op := r.stage.Steps[step].Op; op == plan.Load || op == graph.Einsum {
		return nil
	}
	return r.stage.Steps[step].Args
}

// release takes back the space of the values that a step is the last to read.
func (r *recycler) release(step int) {
	for _, arg := range r.inputs(step) {
		if space, holds := r.held[arg]; holds && r.lastUse[arg] == step {
			r.free = append(r.free, space)
			delete(r.held, arg)
		}
	}
}

// take gives a step room for its value: what was freed last, if any of that size was.
func (r *recycler) take(step int, sizes []int) view {
	size := graph.Count(sizes)
	for i, space := range slices.Backward(r.free) {
		if space.Size == size {
			r.free = slices.Delete(r.free, i, i+1)
			r.held[step] = space
			return dense(temporaries, &space.Offset, sizes)
		}
	}
	v := r.allocate(sizes)
	r.held[step] = plan.Range{Offset: v.offset, Size: size}
	return v
}
