package cpu

import (
	"math"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu/simd"
	"github.com/barcast/barcast/kernels/graph"
)

// updateChunk is how many weights one job of the optimiser takes.
const updateChunk = 4096

// update takes one step of the optimiser.
func (p *program) update(step int) {
	norm := p.averageGradients()
	adam := p.config.Optimiser.At(step)
	clip := min(1, adam.Clip/(norm+1e-6))
	gradient := p.states[backend.Gradient]
	weights := p.states[backend.Weights]
	first := p.states[backend.FirstMoment]
	second := p.states[backend.SecondMoment]
	average := p.states[backend.Average]
	p.eachChunk(func(from, to int) {
		for i := from; i < to; i++ {
			g := gradient[i] * clip
			first[i] += (1 - adam.Beta1) * (g - first[i])
			second[i] += (1 - adam.Beta2) * (g*g - second[i])
			spread := float32(math.Sqrt(float64(second[i]*adam.UnbiasSecond))) + adam.Epsilon
			weights[i] -= adam.Rate * (adam.Decay*weights[i] + first[i]*adam.UnbiasFirst/spread)
		}
		for i := from; i < min(to, len(average)); i++ {
			average[i] += adam.Averaging * (weights[i] - average[i])
		}
	})
}

// averageGradients adds up the shards' gradients in a fixed order, and gives the norm of the batch's mean.
func (p *program) averageGradients() float32 {
	add := p.set.Map(graph.Add, "VV", updateChunk)
	squares := make([]float64, p.chunks())
	p.eachChunk(func(from, to int) {
		part := p.states[backend.Gradient][from:to]
		shape := simd.Shape{simd.Rows: 1, simd.Columns: to - from}
		clear(part)
		for _, shard := range p.shards {
			add(&part[0], &part[0], &shard[from], &shape)
		}
		share := 1 / float32(p.config.Batch)
		sum := 0.0
		for i := range part {
			part[i] *= share
			sum += float64(part[i]) * float64(part[i])
		}
		squares[from/updateChunk] = sum
	})
	total := 0.0
	for _, sum := range squares {
		total += sum
	}
	return float32(math.Sqrt(total))
}

func (p *program) chunks() int { return (p.plan.Learned + updateChunk - 1) / updateChunk }

// eachChunk shares the learned weights among the workers.
func (p *program) eachChunk(do func(from, to int)) {
	p.share(p.chunks(), func(_ *worker, chunk int) {
		do(chunk*updateChunk, min((chunk+1)*updateChunk, p.plan.Learned))
	})
}
