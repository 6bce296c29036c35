package plan

// Keep is how a back end holds a stream's memory from one "turn", a step since it was written, to the next.
//
// First come two copies of the plain memory, which take turns as Memory and NextMemory. A long history
// is not copied so: it lies after them in a ring of Depth+1 frames, and the Frames region slides along it.
// The ring is there twice over, so that the newest Depth frames are always in one piece.
type Keep struct {
	Plain, Frame, Depth int // sizes
	before              int // of the plain memory, what comes before the history in Plan.Memory
}

// Size is that of one stream's block.
func (k Keep) Size() int { return 2*k.Plain + 2*(k.Depth+1)*k.Frame }

// Next is the turn after some steps.
func (k Keep) Next(turn, steps int) int { return (turn + steps) % (2 * (k.Depth + 1)) }

// Regions gives the offsets in a block of Memory, NextMemory and Frames.
func (k Keep) Regions(turn int) (memory, next, frames int) {
	return turn % 2 * k.Plain, (1 - turn%2) * k.Plain, 2*k.Plain + (k.Depth-turn%(k.Depth+1))*k.Frame
}

// Pieces cuts up streams' values that are laid out as Plan.Memory, and says where each piece lies among their blocks.
func (k Keep) Pieces(values []float32, turn int, visit func(piece []float32, offset int)) {
	memory, _, frames := k.Regions(turn)
	for block := 0; len(values) > 0; block += k.Size() {
		for _, piece := range [][2]int{{memory, k.before}, {frames + k.Frame, k.Depth * k.Frame}, {memory + k.before, k.Plain - k.before}} {
			visit(values[:piece[1]], block+piece[0])
			values = values[piece[1]:]
		}
	}
}
