package plan

import "github.com/barcast/barcast/kernels/graph"

// A buffer is the storage of one tensor. Those that are not fixed are placed once waves are known.
type buffer struct {
	region       Region
	offset, size int
	fixed        bool
	// half is set where it holds bfloat16.
	half bool
	// It is first written in one wave, may be read from a later one, and is last read in a third.
	written, ready, lastRead int
	// read is set once some stage reads it.
	read bool
	// far keeps it out of the Fast region.
	far bool
}

// leastHalf is the smallest tensor worth keeping in bfloat16. Sums over rows, and losses, stay below it.
const leastHalf = 512

// leastHalfSum is the same for a sum. One of this size is a layer's value, and no longer a statistic of its rows.
const leastHalfSum = 1536

func newBuffer(t *graph.Tensor, mayBeHalf bool) *buffer {
	least := leastHalf
	if t.Op == graph.Sum {
		least = leastHalfSum
	}
	if mayBeHalf && t.Size() >= least && t.Op != graph.Max {
		return &buffer{size: Aligned((t.Size() + 1) / 2), half: true}
	}
	return &buffer{size: Aligned(t.Size())}
}

func fixedBuffer(region Region, offset int) *buffer {
	return &buffer{region: region, offset: offset, fixed: true}
}

// twin is the same place in another region.
func (b *buffer) twin(region Region) *buffer {
	return &buffer{region: region, offset: b.offset, size: b.size, fixed: true, half: b.half}
}

// A sink asks for a value to be written to a strided part of a buffer. With no buffer, it only keeps the value alive.
type sink struct {
	value   *graph.Tensor
	buffer  *buffer
	offset  int
	strides []int
}

// ends are where a program's values come from and go to: a buffer for each leaf, and all that it must write.
type ends struct {
	buffers map[*graph.Tensor]*buffer
	sinks   []sink
	// gradients has a buffer for each of the learned weights, in their order.
	gradients []*buffer
}

// write asks for a value to fill a buffer.
func (e *ends) write(value *graph.Tensor, to *buffer) {
	for value.Op == graph.Reshape {
		value = value.Inputs[0]
	}
	if value.Op == graph.Concat && e.buffers[value] == nil && to.region != Gradient {
		e.buffers[value] = to // Its parts are written straight there.
		e.sinks = append(e.sinks, sink{value: value})
		return
	}
	e.sinks = append(e.sinks, sink{value, to, 0, graph.Dense(value.Shape)})
}

// layOut gives each leaf and each output its place.
func (p *Plan) layOut(source Source, options Options) *ends {
	e := &ends{buffers: map[*graph.Tensor]*buffer{}}
	addWeights := func(learned bool) {
		for _, t := range source.Graph.Leaves(graph.Parameter) {
			if learned == (source.Gradients[t] != nil) {
				e.buffers[t] = p.Weights.add(t.Name, t, Weights, newBuffer(t, false))
			}
		}
	}
	addWeights(true)
	p.Learned = p.Weights.Size
	addWeights(false)

	for _, t := range source.Graph.Nodes {
		switch t.Op {
		case graph.Parameter:
			if gradient := source.Gradients[t]; gradient != nil {
				to := e.buffers[t].twin(Gradient)
				e.gradients = append(e.gradients, to)
				e.write(gradient, to)
			}
		case graph.Memory:
			p.layOutMemory(e, t, options.Half)
		case graph.Table:
			e.buffers[t] = fixedBuffer(Tables, p.TablesSize)
			p.TablesSize += Aligned(t.Size())
			p.tableNodes = append(p.tableNodes, t)
		case graph.Noise:
			e.buffers[t] = fixedBuffer(Scratch, p.Noise)
			p.Noise += Aligned(t.Size())
		case graph.Window:
			e.buffers[t] = fixedBuffer(Rows, 0)
			p.FirstRow = min(p.FirstRow, t.Start)
			p.LastRow = max(p.LastRow, t.Start+t.Shape[0]-1)
		default:
		}
	}
	for _, output := range source.Outputs {
		e.write(output.Value, p.Outputs.add(output.Name, output.Value, Outputs, newBuffer(output.Value, false)))
	}
	return e
}

// layOutMemory places a memory in the MemoryBlock. The first history whose frames are aligned gets the ring.
func (p *Plan) layOutMemory(e *ends, t *graph.Tensor, mayBeHalf bool) {
	b := p.Memory.add(t.Name, t, Memory, newBuffer(t, mayBeHalf))
	e.buffers[t] = b
	block := &p.Block
	if block.Depth > 0 || t.Newest == nil || t.Newest.Size()%(2*Alignment) != 0 {
		b.offset = block.Plain
		block.Plain += b.size
		e.write(t.Next, b.twin(NextMemory))
		return
	}
	block.Depth = t.Shape[0]
	block.Frame = b.size / t.Shape[0]
	block.before = block.Plain
	b.region = Frames
	b.offset = block.Frame
	for _, offset := range []int{0, (block.Depth + 1) * block.Frame} {
		frame := b.twin(Frames)
		frame.offset = offset
		e.sinks = append(e.sinks, sink{t.Newest, frame, 0, graph.Dense(t.Newest.Shape)})
	}
}
