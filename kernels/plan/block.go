package plan

// MemoryBlock is how a back end holds one stream's memory from step to step. Where each part lies depends on the
// "turn", which counts the steps since the memory was written from outside.
//
// First come two copies of the plain memory, which take turns as Memory and NextMemory. A long history
// is not copied so: it lies after them in a ring of Depth+1 frames, and the Frames region slides along it.
// The ring is there twice over, so that the newest Depth frames are always in one piece.
type MemoryBlock struct {
	// Plain and Frame are numbers of values, and Depth is a number of frames.
	Plain, Frame, Depth int
	// before is how much of the plain memory comes before the history in Plan.Memory.
	before int
}

// Size is the number of values in the block.
func (m MemoryBlock) Size() int { return 2*m.Plain + 2*(m.Depth+1)*m.Frame }

// Next is the turn after some steps.
func (m MemoryBlock) Next(turn, steps int) int { return (turn + steps) % (2 * (m.Depth + 1)) }

// Regions gives the offsets in a block of Memory, NextMemory and Frames.
func (m MemoryBlock) Regions(turn int) (memory, next, frames int) {
	memory = turn % 2 * m.Plain
	next = (1 - turn%2) * m.Plain
	frames = 2*m.Plain + (m.Depth-turn%(m.Depth+1))*m.Frame
	return memory, next, frames
}

// Pieces cuts up streams' values that are laid out as Plan.Memory, and says where each piece lies among their blocks.
func (m MemoryBlock) Pieces(values []float32, turn int, visit func(piece []float32, offset int)) {
	memory, _, frames := m.Regions(turn)
	pieces := []struct{ offset, size int }{
		{memory, m.before},
		{frames + m.Frame, m.Depth * m.Frame},
		{memory + m.before, m.Plain - m.before},
	}
	for block := 0; len(values) > 0; block += m.Size() {
		for _, piece := range pieces {
			visit(values[:piece.size], block+piece.offset)
			values = values[piece.size:]
		}
	}
}
