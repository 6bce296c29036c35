package plan

import (
	"math"
	"slices"
)

// fastLife is the most waves that a value may spend in the Fast region.
const fastLife = 4

func (s *Stage) writes(operand int) bool {
	return slices.ContainsFunc(slices.Concat(s.Stores, s.Tallies), func(store Store) bool { return store.Operand == operand })
}

// leastPooled is the fewest weights that are worth a wait for other samples.
const leastPooled = 1 << 16

// pool marks the gradients of weights that are larger than their factors, and moves them to the end.
func (p *Plan) pool() {
	var pooled []*Stage
	weights := 0
	for _, s := range p.Stages {
		if !s.IsProduct() || len(s.Operands) != 3 || len(s.Steps) != 1 || s.Operands[0].buffer.fixed || s.Operands[1].buffer.fixed || s.Operands[2].buffer.region != Gradient {
			continue
		}
		if rows, columns := s.Count(Row), s.Count(Column); rows*columns >= 1024 && 2*rows*columns > s.Count(Inner)*(rows+columns) {
			pooled, weights = append(pooled, s), weights+s.Count(Outer)*rows*columns
		}
	}
	if weights < leastPooled {
		return
	}
	for _, s := range pooled {
		s.Pooled, s.Operands[0].buffer.far, s.Operands[1].buffer.far = true, true, true
	}
	p.Stages = append(slices.DeleteFunc(p.Stages, func(s *Stage) bool { return s.Pooled }), pooled...)
}

// schedule puts each stage in the first wave after all that it reads has been written.
func (p *Plan) schedule() {
	unpooled := 0 // waves
	for _, stage := range p.Stages {
		if stage.Pooled {
			stage.Wave = unpooled
		}
		for i, operand := range stage.Operands {
			if !stage.writes(i) {
				stage.Wave = max(stage.Wave, operand.buffer.ready)
			}
		}
		for i, operand := range stage.Operands {
			switch b := operand.buffer; {
			case !stage.writes(i):
				b.lastRead = max(b.lastRead, stage.Wave)
			case b.ready == 0:
				b.written, b.ready = stage.Wave, stage.Wave+1
			default:
				b.written, b.ready = min(b.written, stage.Wave), max(b.ready, stage.Wave+1)
			}
		}
		if p.Waves = max(p.Waves, stage.Wave+1); !stage.Pooled {
			unpooled = p.Waves
		}
	}
	slices.SortStableFunc(p.Stages, func(a, b *Stage) int { return a.Wave - b.Wave })
}

// A pool hands out the lowest gap that is free from a buffer's first wave on.
type pool struct {
	region            Region
	start, limit, end int
	live              []*buffer // by offset
}

func (p *pool) take(b *buffer) bool {
	p.live = slices.DeleteFunc(p.live, func(other *buffer) bool { return other.lastRead < b.written })
	offset, at := p.start, 0
	for ; at < len(p.live) && p.live[at].offset < offset+b.size; at++ {
		offset = p.live[at].offset + p.live[at].size
	}
	if offset+b.size > p.limit {
		return false
	}
	b.region, b.offset, b.fixed = p.region, offset, true
	p.live, p.end = slices.Insert(p.live, at, b), max(p.end, offset+b.size)
	return true
}

// place gives every value between stages its offset, reusing the space of those no longer needed.
func (p *Plan) place(fastSize int) {
	fast := pool{region: Fast, limit: fastSize}
	scratch := pool{region: Scratch, start: p.Noise, end: p.Noise, limit: math.MaxInt}
	for _, stage := range p.Stages {
		for i := range stage.Operands {
			operand := &stage.Operands[i]
			b := operand.buffer
			if !b.fixed && (b.far || b.lastRead-b.written > fastLife || !fast.take(b)) {
				scratch.take(b)
			}
			if operand.Region, operand.Offset = b.region, b.offset+operand.Offset; b.half {
				operand.Offset += b.offset
			}
		}
	}
	p.Scratch, p.Fast = scratch.end, fast.end
}
