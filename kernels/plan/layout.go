package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/barcast/barcast/kernels/graph"
)

// Alignment divides the offset of every tensor and the size of every region but Rows.
const Alignment = 8

// Aligned rounds a size up to a multiple of Alignment.
func Aligned(size int) int { return (size + Alignment - 1) / Alignment * Alignment }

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
	b.region = region
	b.offset = l.Size
	b.fixed = true
	l.Slots = append(l.Slots, Slot{name, t.Shape, l.Size, t.Init})
	l.Size += b.size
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
		values := slot.Of(region)
		for i := range values {
			uniform := 2*random.Float64() - 1
			values[i] = float32(slot.Init.Constant + slot.Init.Uniform*uniform + slot.Init.Normal*random.NormFloat64())
		}
	}
	return region
}
