package opencl

import (
	"math/bits"

	"github.com/barcast/barcast/kernels/plan"
)

// The gradient of a step is the sum of copies, which lie in one buffer. First come those of the batched products, one
// for each part of a product's depth. Then comes plan.Gradient for each work-group.

// A gradientRun is some weights whose gradient has copies at even distances.
type gradientRun struct {
	weight, size           int
	offset, stride, copies int
}

// addBatchedGradient makes room for the parts of some weights' gradient, and gives their offset.
func (a *assembly) addBatchedGradient(weight, size, parts int) int {
	offset := a.batchedGradients
	a.gradientRuns = append(a.gradientRuns, gradientRun{weight, size, offset, size, parts})
	a.batchedGradients += parts * size
	return offset
}

// addSampleGradients lists the work-groups' own gradients, once all the batched ones have their room.
func (a *assembly) addSampleGradients(p *plan.Plan, groups int) {
	offset := a.batchedGradients
	for i := range a.launches {
		a.launches[i].work.gradient = int32(offset)
	}
	for _, weights := range p.SampleWeights {
		a.gradientRuns = append(a.gradientRuns, gradientRun{weights.Offset, weights.Size, offset, p.Gradient, groups})
		offset += weights.Size
	}
}

// A span is the work of one work-group of the kernel "average", as span_t in update.cl.
type span struct {
	// It has some quads of four weights from one weight on. Width is a power of two that is no less.
	weight, quads, width   int32
	offset, stride, copies int32
}

// spans cuts up the runs. Where there are many copies a span is narrow, and its threads share them.
func (a *assembly) spans(threads int) []span {
	const copiesPerThread, narrowest = 8, 8
	var spans []span
	for _, run := range a.gradientRuns {
		sharers := 1 << bits.Len(uint(run.copies-1)/copiesPerThread)
		width := max(threads/sharers, narrowest)
		for done := 0; done < run.size; done += 4 * width {
			spans = append(spans, span{
				weight: int32(run.weight + done), quads: int32(min(width, (run.size-done)/4)), width: int32(width),
				offset: int32(run.offset + done), stride: int32(run.stride), copies: int32(run.copies),
			})
		}
	}
	return spans
}
