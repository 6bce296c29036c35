package plan

// A step of a network with a memory need not wait for the whole of the step before it. Each memory is read and written
// within a few waves, so the next step can follow that many waves behind, in a scratch of its own. This is software
// pipelining, and the Lag is its initiation interval. It moves stages to later waves, and changes none of them.

// A memoryKey names one memory in both of its copies.
type memoryKey struct {
	history bool
	offset  int
}

// memoryOf gives the memory that a buffer holds, if any.
func memoryOf(b *buffer) (key memoryKey, found bool) {
	switch b.region {
	case Memory, NextMemory:
		return memoryKey{offset: b.offset}, true
	case Frames:
		return memoryKey{history: true}, true
	default:
		return memoryKey{}, false
	}
}

// overlap finds the least Lag, and gives each stage the earliest wave that it allows.
func (p *Plan) overlap() {
	for p.Lag = 1; ; p.Lag++ {
		waves, found := p.wavesWithin(p.Lag)
		if !found {
			continue
		}
		for i, stage := range p.Stages {
			stage.Wave = waves[i]
		}
		return
	}
}

// wavesWithin gives each stage a wave, so that all which touch one memory lie within a lag. It delays those that come
// too early, and then all that follow from them. Where a lag can be met, that ends within a pass for each memory.
func (p *Plan) wavesWithin(lag int) (waves []int, found bool) {
	waves = make([]int, len(p.Stages))
	earliest := map[memoryKey]int{}
	for range len(p.Memory.Slots) + 2 {
		ready := map[*buffer]int{}
		moved := false
		for i, stage := range p.Stages {
			waves[i] = stage.earliestWave(ready, earliest)
			for o, operand := range stage.Operands {
				if stage.Writes(o) {
					ready[operand.buffer] = max(ready[operand.buffer], waves[i]+1)
				}
				key, isMemory := memoryOf(operand.buffer)
				if isMemory && earliest[key] <= waves[i]-lag {
					earliest[key] = waves[i] - lag + 1
					moved = true
				}
			}
		}
		if !moved {
			return waves, true
		}
	}
	return nil, false
}

// earliestWave is the first in which all that the stage reads is ready, and its memories may be touched.
func (s *Stage) earliestWave(ready map[*buffer]int, earliest map[memoryKey]int) (wave int) {
	for o, operand := range s.Operands {
		if !s.Writes(o) {
			wave = max(wave, ready[operand.buffer])
		}
		if key, isMemory := memoryOf(operand.buffer); isMemory {
			wave = max(wave, earliest[key])
		}
	}
	return wave
}
