package plan

import (
	"math"
	"slices"
)

// fastLife is the most waves that a value may spend in the Fast region.
const fastLife = 4

// Writes reports whether a stage writes an operand. It only reads the others.
func (s *Stage) Writes(operand int) bool {
	isTo := func(store Store) bool { return store.Operand == operand }
	isGradient := s.Operands[operand].Region == Gradient
	return isGradient || slices.ContainsFunc(s.Stores, isTo) || slices.ContainsFunc(s.PartialSums, isTo)
}

// schedule puts each stage in the first wave after all that it reads has been written.
func (p *Plan) schedule() {
	lastWave := 0
	for _, stage := range p.Stages {
		if stage.Batching == BatchDepth {
			stage.Wave = lastWave
		}
		for i, operand := range stage.Operands {
			if !stage.Writes(i) {
				stage.Wave = max(stage.Wave, operand.buffer.ready)
			}
		}
		for i, operand := range stage.Operands {
			b := operand.buffer
			switch {
			case !stage.Writes(i):
				b.lastRead = max(b.lastRead, stage.Wave)
				b.far = b.far || stage.Batching != PerSample
			case b.ready == 0:
				b.written = stage.Wave
				b.ready = stage.Wave + 1
			default:
				b.written = min(b.written, stage.Wave)
				b.ready = max(b.ready, stage.Wave+1)
			}
		}
		p.Waves = max(p.Waves, stage.Wave+1)
		if stage.Batching != BatchDepth {
			lastWave = p.Waves
		}
	}
	slices.SortStableFunc(p.Stages, func(a, b *Stage) int { return a.Wave - b.Wave })
}

// placeGradients closes up the Gradient region over the weights whose gradients are batched.
func (p *Plan) placeGradients(gradients []*buffer) {
	batched := map[*buffer]bool{}
	for _, stage := range p.Stages {
		for _, operand := range stage.Operands {
			if stage.Batching == BatchDepth {
				batched[operand.buffer] = true
			}
		}
	}
	for _, b := range gradients {
		if batched[b] {
			continue
		}
		last := len(p.SampleWeights) - 1
		if last >= 0 && p.SampleWeights[last].Offset+p.SampleWeights[last].Size == b.offset {
			p.SampleWeights[last].Size += b.size
		} else {
			p.SampleWeights = append(p.SampleWeights, Range{b.offset, b.size})
		}
		b.offset = p.Gradient
		p.Gradient += b.size
	}
}

// An allocator hands out the lowest gap of a region that is free from a buffer's first wave on.
type allocator struct {
	region Region
	// It may use the region from start to limit, and has used it up to end.
	start, limit, end int
	// live is the buffers that it has placed, in order of their offsets.
	live []*buffer
}

// cacheLine is the values in the longest line of any device's cache.
const cacheLine = 32

func wholeLines(size int) int { return (size + cacheLine - 1) / cacheLine * cacheLine }

// startFor is the first place for a buffer from some offset on. In the Scratch, one that fills a line starts on one.
func (a *allocator) startFor(b *buffer, offset int) int {
	if a.region != Scratch || b.size < cacheLine {
		return offset
	}
	return wholeLines(offset)
}

// take places a buffer and fixes it, if there is room for it.
func (a *allocator) take(b *buffer) {
	a.live = slices.DeleteFunc(a.live, func(other *buffer) bool { return other.lastRead < b.written })
	offset := a.startFor(b, a.start)
	at := 0
	for ; at < len(a.live) && a.live[at].offset < offset+b.size; at++ {
		offset = max(offset, a.startFor(b, a.live[at].offset+a.live[at].size))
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
	p.Scratch = wholeLines(scratch.end)
	p.Fast = wholeLines(fast.end)
}
