// Package plan turns a graph into the program that every back end runs for one sample.
//
// A program is a list of stages. A stage is one loop nest: a matrix product with element-wise work on
// its result, or a sweep of element-wise work with reductions inside. Stages of one wave do not depend
// on each other. Values that cross stages have a fixed place in a region, so a step allocates nothing.
package plan

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
)

// Region is an array that a back end provides.
type Region uint8

// The regions. Weights and Tables are common to all samples.
const (
	Scratch    Region = iota // values between stages; starts with the sample's noise
	Fast                     // short-lived values, for a device with local memory
	Weights                  // laid out as Plan.Weights
	Tables                   // holds Plan.Tables
	Rows                     // the data set, from the sample's position
	Gradient                 // laid out as the learned weights; stores add to it
	Memory                   // as Plan.Keep says
	NextMemory               // Memory of the next step
	Frames                   // room for a history's next frame, its frames, and that room again
	Outputs                  // laid out as Plan.Outputs
	Regions
)

// Role is what an axis of a stage is for.
type Role uint8

// A product has at most one Row and one Column axis. A sweep has neither.
const (
	Outer  Role = iota
	Row         // only a product's first operand moves along it
	Column      // only its second does
	Inner       // summed over
)

// Axis is one loop of a stage.
type Axis struct {
	Size int
	Role Role
}

// Operand is a place in a region, with a stride for each axis of its stage.
type Operand struct {
	Region  Region
	Offset  int
	Strides []int
	// Half says that the elements are bfloat16, two to a float32. Offset and Strides count elements.
	Half bool

	buffer *buffer
}

// Load is the Op of a Step that reads an operand.
const Load = graph.Parameter

// Step is one value in a stage. Args are operands for Load and graph.Einsum, else earlier steps.
type Step struct {
	Op      graph.Op
	Args    []int
	Literal float32
	// Varies is false where the value is the same all along the Inner axes.
	Varies bool
}

// Store writes a step's value to an operand.
type Store struct{ Step, Operand int }

// Stage is one loop nest. In a product, step 0 is the graph.Einsum.
type Stage struct {
	Wave     int
	Axes     []Axis
	Operands []Operand
	Steps    []Step
	Stores   []Store
	// Tallies store sums down the columns. The rows are cut into Parts in any fixed way, and each part's sums follow those of the one before.
	Tallies []Store
	Parts   int
	// Pooled marks a product that only adds to the Gradient, and reads only Scratch. It is in the last wave, with
	// others like it alone, so a back end may wait for several samples and sum them at once.
	Pooled bool
}

// IsProduct tells a product from a sweep.
func (s *Stage) IsProduct() bool { return s.Steps[0].Op == graph.Einsum }

// AxesOf lists the axes with a role.
func (s *Stage) AxesOf(role Role) []int {
	var axes []int
	for i, axis := range s.Axes {
		if axis.Role == role {
			axes = append(axes, i)
		}
	}
	return axes
}

// Count is the number of positions along the axes with a role.
func (s *Stage) Count(role Role) int {
	count := 1
	for _, axis := range s.AxesOf(role) {
		count *= s.Axes[axis].Size
	}
	return count
}

// Varies reports whether an operand moves along an Inner axis.
func (s *Stage) Varies(operand int) bool {
	return slices.ContainsFunc(s.AxesOf(Inner), func(axis int) bool { return s.Operands[operand].Strides[axis] != 0 })
}

// Plan is a compiled graph.
type Plan struct {
	Stages []*Stage // in order of their waves
	Waves  int
	Learns bool // it writes the Gradient region
	// Learned is the size of the weights that get a gradient. They come first, and the rest never change.
	Learned int

	Weights, Memory, Outputs Layout
	Keep                     Keep
	Tables                   []float32
	Scratch, Fast, Noise     int // sizes

	RowWidth          int
	FirstRow, LastRow int // the rows read, relative to a sample's position
}

// Output names a value that a program reports for each sample.
type Output struct {
	Name  string
	Value *graph.Tensor
}

// Source is what to compile.
type Source struct {
	Graph   *graph.Graph
	Outputs []Output
	// Gradients is the result of graph.Gradients, or nil for a forward pass alone.
	Gradients map[*graph.Tensor]*graph.Tensor
}

// Options are a back end's preferences. They change no result beyond rounding.
type Options struct {
	// Recompute cheap element-wise values where they are used, instead of storing them.
	Recompute bool
	// FastSize bounds the Fast region.
	FastSize int
	// Half keeps large values between stages, and large memories, in bfloat16. The Memory regions are then opaque.
	Half bool
	// Parts, if set, gives the Stage.Parts of a sweep or a product with a result of some shape: 0 if it cannot have Tallies.
	Parts func(shape []int, product bool) int
	// Pool makes products Pooled where that saves traffic.
	Pool bool
}

// Compile fuses, schedules and places a graph.
func Compile(source Source, options Options) *Plan {
	p := &Plan{Learns: source.Gradients != nil, RowWidth: source.Graph.RowWidth}
	buffers, sinks := p.layOut(source, options)
	p.Stages = lower(fuse(source.Graph, sinks, buffers, options))
	if options.Pool {
		p.pool()
	}
	p.schedule()
	p.place(options.FastSize)
	return p
}
