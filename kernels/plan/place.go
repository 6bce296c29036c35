package plan

import (
	"math"
	"slices"
)

// fastLife is the most waves that a value may spend in the Fast region.
const fastLife = 4

func (s *Stage) writes(operand int) bool {
	isTo := func(store Store) bool { return store.Operand == operand }
	return slices.ContainsFunc(s.Stores, isTo) || slices.ContainsFunc(s.PartialSums, isTo)
}

// worthPooling reports whether a stage is a bare product into the Gradient, with a result larger than its factors.
func (s *Stage) worthPooling() bool {
	if !s.IsProduct() || len(s.Operands) != 3 || len(s.Steps) != 1 {
		return false
	}
	if s.Operands[0].buffer.fixed || s.Operands[1].buffer.fixed || s.Operands[2].buffer.region != Gradient {
		return false
	}
	rows := s.Count(Row)
	columns := s.Count(Column)
	return rows*columns >= 1024 && 2*rows*columns > s.Count(Inner)*(rows+columns)
}

// leastPooled is the fewest weights that are worth a wait for other samples.
const leastPooled = 1 << 16

// pool marks the gradients of weights that are larger than their factors, and moves them to the end.
func (p *Plan) pool() {
	var pooled []*Stage
	weights := 0
	for _, s := range p.Stages {
		if s.worthPooling() {
			pooled = append(pooled, s)
			weights += s.Count(Outer) * s.Count(Row) * s.Count(Column)
		}
	}
	if weights < leastPooled {
		return
	}
	for _, s := range pooled {
		s.Pooled = true
		s.Operands[0].buffer.far = true
		s.Operands[1].buffer.far = true
	}
	p.Stages = append(slices.DeleteFunc(p.Stages, func(s *Stage) bool { return s.Pooled }), pooled...)
}

// schedule puts each stage in the first wave after all that it reads has been written.
func (p *Plan) schedule() {
	unpooledWaves := 0
	for _, stage := range p.Stages {
		if stage.Pooled {
			stage.Wave = unpooledWaves
		}
		for i, operand := range stage.Operands {
			if !stage.writes(i) {
				stage.Wave = max(stage.Wave, operand.buffer.ready)
			}
		}
		for i, operand := range stage.Operands {
			b := operand.buffer
			switch {
			case !stage.writes(i):
				b.lastRead = max(b.lastRead, stage.Wave)
			case b.ready == 0:
				b.written = stage.Wave
				b.ready = stage.Wave + 1
			default:
				b.written = min(b.written, stage.Wave)
				b.ready = max(b.ready, stage.Wave+1)
			}
		}
		p.Waves = max(p.Waves, stage.Wave+1)
		if !stage.Pooled {
			unpooledWaves = p.Waves
		}
	}
	slices.SortStableFunc(p.Stages, func(a, b *Stage) int { return a.Wave - b.Wave })
}

// An allocator hands out the lowest gap of a region that is free from a buffer's first wave on.
type allocator struct {
	region Region
	// It may use the region from start to limit, and has used it up to end.
	start, limit, end int
	// live is the buffers that it has placed, in order of their offsets.
	live []*buffer
}

// take places a buffer and fixes it, if there is room for it.
func (a *allocator) take(b *buffer) {
	a.live = slices.DeleteFunc(a.live, func(other *buffer) bool { return other.lastRead < b.written })
	offset := a.start
	at := 0
	for ; at < len(a.live) && a.live[at].offset < offset+b.size; at++ {
		offset = a.live[at].offset + a.live[at].size
	}
	if offset+b.size > a.limit {
		return
	}
	b.region = a.region
	b.offset = offset
	b.fixed = true
	a.live = slices.Insert(a.live, at, b)
	a.end = max(a.end, offset+b.size)
}

// place gives every value between stages its offset, reusing the space of those no longer needed.
func (p *Plan) place(fastSize int) {
	fast := allocator{region: Fast, limit: fastSize}
	scratch := allocator{region: Scratch, start: p.Noise, end: p.Noise, limit: math.MaxInt}
	for _, stage := range p.Stages {
		for i := range stage.Operands {
			operand := &stage.Operands[i]
			b := operand.buffer
			if !b.fixed && !b.far && b.lastRead-b.written <= fastLife {
				fast.take(b)
			}
			if !b.fixed {
				scratch.take(b)
			}
			operand.Region = b.region
			if b.half {
				operand.Offset += 2 * b.offset // An operand counts elements, and a buffer float32 values.
			} else {
				operand.Offset += b.offset
			}
		}
	}
	p.Scratch = scratch.end
	p.Fast = fast.end
}
