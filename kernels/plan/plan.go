// Package plan turns a graph into the program that every back end runs for one sample.
//
// A program is a list of stages. A stage is one loop nest: a matrix product with element-wise work on
// its result, or a sweep of element-wise work with reductions inside. Stages of one wave do not depend
// on each other. Values that cross stages have a fixed place in a region, so a step allocates nothing.
//
// A back end may also have large products run once for the whole batch. batch.go explains that strategy.
package plan

import (
	"slices"
	"strconv"
	"sync"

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
	Gradient                 // laid out as Plan.SampleWeights; stores add to it
	Memory                   // as Plan.Block says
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

// Stage is one loop nest. In a product, step 0 is the graph.Einsum, and any reduction is along the Column axis.
type Stage struct {
	Wave     int
	Axes     []Axis
	Operands []Operand
	Steps    []Step
	Stores   []Store
	// PartialSums store sums down the columns. The rows are cut into Parts in any fixed way, and each part's sums
	// follow those of the one before.
	PartialSums []Store
	Parts       int
	Batching    Batching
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
	strides := s.Operands[operand].Strides
	return slices.ContainsFunc(s.AxesOf(Inner), func(axis int) bool { return strides[axis] != 0 })
}

// Plan is a compiled graph. It holds no array of the graph's size until Tables is called, so a back end can refuse it.
type Plan struct {
	// Stages are in order of their waves.
	Stages []*Stage
	Waves  int
	// Lag, if not 0, is how many waves behind a step the next may run. overlap.go explains it.
	Lag int
	// Learns is set where the plan writes the Gradient region.
	Learns bool
	// Learned is the size of the weights that get a gradient. They come first, and the rest never change.
	Learned int
	// SampleWeights are those whose gradients each sample works out: all that are learned, unless the plan is batched.
	// The Gradient region has them in this order, and Gradient is its size.
	SampleWeights []Range
	Gradient      int

	Weights, Memory, Outputs Layout
	Block                    MemoryBlock
	// These are the sizes of the other regions. The noise is the start of the scratch.
	Scratch, Fast, Noise, TablesSize int
	// Tables gives the values of the Tables region.
	Tables     func() []float32
	tableNodes []*graph.Tensor

	// A sample reads the rows from FirstRow to LastRow of the data set, counted from its own position.
	RowWidth          int
	FirstRow, LastRow int
}

// Range is a part of a region.
type Range struct{ Offset, Size int }

// LargestRegion is the most values that one sample addresses in any region.
func (p *Plan) LargestRegion() int {
	rows := (p.LastRow - p.FirstRow + 1) * p.RowWidth
	return max(p.Scratch, p.Weights.Size, p.TablesSize, p.Block.Size(), p.Outputs.Size, rows)
}

func (p *Plan) fillTables() []float32 {
	values := make([]float32, p.TablesSize)
	offset := 0
	for _, t := range p.tableNodes {
		t.FillTable(values[offset:])
		offset += Aligned(t.Size())
	}
	return values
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

// Form is the same for two sources only if they compile to the same stages and layouts.
func (s Source) Form() []byte {
	form := s.Graph.AppendForm(nil)
	for _, t := range s.Graph.Nodes {
		form = graph.AppendIDs(form, s.Gradients[t])
	}
	for _, output := range s.Outputs {
		form = graph.AppendIDs(strconv.AppendQuote(form, output.Name), output.Value)
	}
	return strconv.AppendBool(form, s.Gradients == nil)
}

// Options are a back end's preferences. They change no result beyond rounding.
type Options struct {
	// Recompute has cheap element-wise values computed where they are used, instead of being stored.
	Recompute bool
	// ReadInPlace has a value that is stored into a concatenation read from there, instead of being stored twice.
	ReadInPlace bool
	// FastSize bounds the Fast region.
	FastSize int
	// Half keeps large values between stages, and large memories, in bfloat16. The Memory regions are then opaque.
	Half bool
	// Parts, if set, gives the Stage.Parts of a sweep or a product with a result of some shape. It gives 0 for a stage
	// that cannot keep PartialSums.
	Parts func(shape []int, product bool) int
	// Saving, if set, is the time saved by batching a product in the one way that it could be. Those with a saving are
	// batched if together they save more than BatchingCost. A plan with BatchRows has no Fast region.
	Saving       func(product *Stage, way Batching) float64
	BatchingCost float64
	// Joins, if set, reports whether a product can go on with steps that reduce along its Column axis.
	Joins func(product *Stage) bool
	// Overlap has the waves of a forward pass with a memory laid out for the least Lag.
	Overlap bool
}

// Compile fuses, schedules and places a graph.
func Compile(source Source, options Options) *Plan {
	p := &Plan{Learns: source.Gradients != nil, RowWidth: source.Graph.RowWidth}
	p.Tables = sync.OnceValue(p.fillTables)
	e := p.layOut(source, options)
	p.Stages = lower(fuse(source.Graph, e, options))
	if options.Saving != nil {
		p.batch(options)
	}
	if options.Joins != nil {
		p.joinRowSweeps(options.Joins)
	}
	if slices.ContainsFunc(p.Stages, func(s *Stage) bool { return s.Batching == BatchRows }) {
		options.FastSize = 0
		p.alternate()
	}
	if options.Overlap && p.Memory.Size > 0 {
		p.overlap()
	}
	p.schedule()
	p.placeGradients(e.gradients)
	p.place(options.FastSize)
	return p
}
