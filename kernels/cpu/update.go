package cpu

import (
	"math"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu/simd"
	"github.com/barcast/barcast/kernels/graph"
)

// updateChunk is how many weights one job of the optimiser takes.
const updateChunk = 4096

// update averages the shards' gradients in a fixed order, clips, and applies AdamW.
func (p *program) update(step int) {
	gradient := p.states[backend.Gradient]
	chunks := (len(gradient) + updateChunk - 1) / updateChunk
	bounds := func(chunk int) (int, int) { return chunk * updateChunk, min((chunk+1)*updateChunk, len(gradient)) }

	add := p.set.Map(graph.Add, "VV", updateChunk)
	squares := make([]float64, chunks)
	p.parallel(chunks, func(_ *worker, chunk int) {
		from, to := bounds(chunk)
		part, shape := gradient[from:to], simd.Shape{simd.Rows: 1, simd.Columns: to - from}
		clear(part)
		for _, shard := range p.shards {
			add(&part[0], &part[0], &shard[from], &shape)
		}
		sum, share := 0.0, 1/float32(p.config.Batch)
		for i := range part {
			part[i] *= share
			sum += float64(part[i]) * float64(part[i])
		}
		squares[chunk] = sum
	})
	total := 0.0
	for _, sum := range squares {
		total += sum
	}

	adam := p.config.Optimiser
	clip := min(1, adam.Clip/(float32(math.Sqrt(total))+1e-6))
	unbiasFirst, unbiasSecond := adam.Corrections(step)
	weights, first, second := p.states[backend.Weights], p.states[backend.FirstMoment], p.states[backend.SecondMoment]
	p.parallel(chunks, func(_ *worker, chunk int) {
		for i, to := bounds(chunk); i < to; i++ {
			g := gradient[i] * clip
			first[i] += (1 - adam.Beta1) * (g - first[i])
			second[i] += (1 - adam.Beta2) * (g*g - second[i])
			spread := float32(math.Sqrt(float64(second[i]*unbiasSecond))) + adam.Epsilon
			weights[i] -= adam.Rate * (adam.Decay*weights[i] + first[i]*unbiasFirst/spread)
		}
	})
}
