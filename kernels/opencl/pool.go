package opencl

import (
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

// poolSize is how many samples a plan.Stage that is Pooled sums at once.
const poolSize = 16

// span is how many weights a work-group of the kernel "average" takes: few where that is needed to fill a GPU.
func (t tuning) span(p *plan.Plan) int {
	if p.Learned < 1<<17 {
		return lanes
	}
	return t.updateThreads
}

// spacings says for each span of weights how far apart the work-groups are that have a gradient for it.
func (t tuning) spacings(p *plan.Plan) []int32 {
	span := t.span(p)
	spacings := slices.Repeat([]int32{1}, ceilDiv(p.Learned, span))
	for _, s := range p.Stages {
		if !s.Pooled {
			continue
		}
		start := s.Operands[2].Offset
		end := start + s.Count(plan.Outer)*s.Count(plan.Row)*s.Count(plan.Column)
		for i := ceilDiv(start, span); i < end/span; i++ {
			spacings[i] = poolSize
		}
	}
	return spacings
}
