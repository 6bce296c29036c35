package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/barcast/barcast/kernels/graph"
)

// Alignment divides the offset of every tensor and the size of every region but Rows.
const Alignment = 8

func aligned(size int) int { return (size + Alignment - 1) / Alignment * Alignment }

// Slot is the place of a named tensor in a region.
type Slot struct {
	Name   string
	Shape  []int
	Offset int
	Init   graph.Init
}

// Of cuts the slot's values out of its region.
func (s Slot) Of(region []float32) []float32 { return region[s.Offset:][:graph.Count(s.Shape)] }

// Layout says where named tensors lie in a region.
type Layout struct {
	Slots []Slot
	Size  int
}

// add gives a tensor's buffer its place.
func (l *Layout) add(name string, t *graph.Tensor, region Region, b *buffer) *buffer {
	b.region, b.offset, b.fixed = region, l.Size, true
	l.Slots, l.Size = append(l.Slots, Slot{name, t.Shape, l.Size, t.Init}), l.Size+b.size
	return b
}

// Array is a tensor's value.
type Array struct {
	Shape  []int
	Values []float32
}

// Unpack names the parts of a region. They share its storage.
func (l Layout) Unpack(region []float32) map[string]Array {
	arrays := make(map[string]Array, len(l.Slots))
	for _, slot := range l.Slots {
		arrays[slot.Name] = Array{slot.Shape, slot.Of(region)}
	}
	return arrays
}

// Pack fills a region from named arrays. It ignores those it has no slot for.
func (l Layout) Pack(arrays map[string]Array) ([]float32, error) {
	region := make([]float32, l.Size)
	for _, slot := range l.Slots {
		array, ok := arrays[slot.Name]
		if !ok {
			return nil, fmt.Errorf("tensor %s is missing", slot.Name)
		}
		if !slices.Equal(array.Shape, slot.Shape) {
			return nil, fmt.Errorf("tensor %s has shape %v, not %v", slot.Name, array.Shape, slot.Shape)
		}
		copy(slot.Of(region), array.Values)
	}
	return region, nil
}

// Initial draws starting values for a region of weights.
func (l Layout) Initial(seed uint64) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	region := make([]float32, l.Size)
	for _, slot := range l.Slots {
		values, init := slot.Of(region), slot.Init
		for i := range values {
			values[i] = float32(init.Constant + init.Uniform*(2*random.Float64()-1) + init.Normal*random.NormFloat64())
		}
	}
	return region
}

// A buffer is the storage of one tensor. Those that are not fixed are placed once waves are known.
type buffer struct {
	region       Region
	offset, size int
	fixed, half  bool
	written      int // the first wave that writes it
	ready        int // the first wave that may read it
	lastRead     int
	read         bool
	far          bool // it may not be in the Fast region
}

// leastHalf is the smallest tensor worth keeping in bfloat16. Sums over rows, and losses, stay below it.
const leastHalf = 512

func newBuffer(t *graph.Tensor, mayBeHalf bool) *buffer {
	if mayBeHalf && t.Size() >= leastHalf && t.Op != graph.Sum && t.Op != graph.Max {
		return &buffer{size: aligned((t.Size() + 1) / 2), half: true}
	}
	return &buffer{size: aligned(t.Size())}
}

// twin is the same place in another region.
func (b *buffer) twin(region Region) *buffer {
	return &buffer{region: region, offset: b.offset, fixed: true, half: b.half}
}

// A sink asks for a value to be written to a strided part of a buffer. With no buffer, it only keeps the value alive.
type sink struct {
	value   *graph.Tensor
	buffer  *buffer
	offset  int
	strides []int
}

// layOut gives each leaf its buffer, and lists what the program must write.
func (p *Plan) layOut(source Source, options Options) (map[*graph.Tensor]*buffer, []sink) {
	buffers := map[*graph.Tensor]*buffer{}
	var sinks []sink
	at := func(region Region, offset int) *buffer { return &buffer{region: region, offset: offset, fixed: true} }
	write := func(value *graph.Tensor, to *buffer) {
		for value.Op == graph.Reshape {
			value = value.Inputs[0]
		}
		if value.Op == graph.Concat && buffers[value] == nil && to.region != Gradient {
			buffers[value] = to // its parts are written straight there
			sinks = append(sinks, sink{value: value})
			return
		}
		sinks = append(sinks, sink{value, to, 0, graph.Dense(value.Shape)})
	}
	for _, learns := range []bool{true, false} {
		p.Learned = p.Weights.Size
		for _, t := range source.Graph.Leaves(graph.Parameter) {
			if learns == (source.Gradients[t] != nil) {
				buffers[t] = p.Weights.add(t.Name, t, Weights, newBuffer(t, false))
			}
		}
	}
	for _, t := range source.Graph.Nodes {
		switch t.Op {
		case graph.Parameter:
			if gradient := source.Gradients[t]; gradient != nil {
				write(gradient, buffers[t].twin(Gradient))
			}
		case graph.Memory:
			b, k := p.Memory.add(t.Name, t, Memory, newBuffer(t, options.Half)), &p.Keep
			if buffers[t] = b; k.Depth == 0 && t.Newest != nil && t.Newest.Size()%(2*Alignment) == 0 {
				k.Depth, k.Frame, k.before = t.Shape[0], b.size/t.Shape[0], k.Plain
				b.region, b.offset = Frames, k.Frame
				for _, offset := range []int{0, (k.Depth + 1) * k.Frame} {
					sinks = append(sinks, sink{t.Newest, &buffer{region: Frames, offset: offset, fixed: true, half: b.half}, 0, graph.Dense(t.Newest.Shape)})
				}
			} else {
				b.offset, k.Plain = k.Plain, k.Plain+b.size
				write(t.Next, b.twin(NextMemory))
			}
		case graph.Table:
			buffers[t] = at(Tables, len(p.Tables))
			p.Tables = slices.Concat(p.Tables, t.Values, make([]float32, aligned(t.Size())-t.Size()))
		case graph.Noise:
			buffers[t] = at(Scratch, p.Noise)
			p.Noise += aligned(t.Size())
		case graph.Window:
			buffers[t] = at(Rows, 0)
			p.FirstRow, p.LastRow = min(p.FirstRow, t.Start), max(p.LastRow, t.Start+t.Shape[0]-1)
		default:
		}
	}
	for _, output := range source.Outputs {
		write(output.Value, p.Outputs.add(output.Name, output.Value, Outputs, newBuffer(output.Value, false)))
	}
	return buffers, sinks
}
