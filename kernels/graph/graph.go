// Package graph describes what a network computes for one sample, and differentiates it.
//
// A Tensor is a node: an operation, its inputs and a shape. There is no batch axis, since nothing
// mixes samples. Leaves bring values in, views look at another tensor's storage through strides,
// and every other node computes. A mistake in shapes is a bug in the model, so it panics.
package graph

import (
	"fmt"
	"slices"
)

// Op is what a node does.
type Op uint8

// The primitives. Everything from Copy on works element by element and broadcasts as NumPy does.
const (
	Parameter Op = iota // learned weights
	Table               // fixed values
	Window              // rows of the data set around the sample's position
	Noise               // standard normal draws, new at every step
	Memory              // what the sample's stream remembered at its previous step
	Literal             // one number
	Reshape
	Permute
	Slice
	Concat
	Einsum
	Sum
	Max
	Copy
	Add
	Sub
	Mul
	Gate // the first input where the second is positive, else zero
	Exp
	Reciprocal
	Rsqrt
	Sigmoid
	Tanh
	Softplus
	Log
)

// ElementWise reports whether each element of the result depends on one element of each input.
func (op Op) ElementWise() bool { return op >= Copy }

// Tensor is a node of a Graph. A field that bears on the compiled program must also be in Graph.AppendForm.
type Tensor struct {
	Graph  *Graph
	ID     int // position in Graph.Nodes; inputs come first
	Op     Op
	Inputs []*Tensor
	Shape  []int

	// Base owns the storage, and is the tensor itself unless it is a view.
	Base    *Tensor
	Offset  int
	Strides []int

	// Each of these fields is set only for the operations that its comment names.
	Name   string    // Parameter, Memory
	Init   Init      // Parameter
	Value  float32   // Literal
	Axes   []int     // Permute: the order. Sum, Max: those reduced. Slice, Concat: the one cut or joined
	Start  int       // Slice
	Labels [3]string // Einsum: a letter for each axis of the two inputs and the result
	Next   *Tensor   // Memory: the value to carry to the next step
	Newest *Tensor   // Memory: for a History, the frame that Next starts with

	// at gives a Table's values.
	at func(row, column int) float32
	// Where rule is set it replaces the operation's own derivative, and sends it to through alone.
	through *Tensor
	rule    func(gradient *Tensor) *Tensor
	learns  bool // some parameter gets a gradient by way of this node
	// givenBy is set in a share that a product gives to one of its factors.
	givenBy *Tensor
}

// Init says how a parameter starts: Constant, plus Uniform times U(-1, 1), plus Normal times N(0, 1).
type Init struct{ Constant, Uniform, Normal float64 }

// Graph holds the nodes of one computation in the order they were made.
type Graph struct {
	Nodes []*Tensor
	// RowWidth is the number of values in a row of the data set.
	RowWidth int

	parameters map[string]*Tensor
}

// New starts a graph over a data set with rows of the given width.
func New(rowWidth int) *Graph { return &Graph{RowWidth: rowWidth, parameters: map[string]*Tensor{}} }

func (g *Graph) add(op Op, shape []int, inputs ...*Tensor) *Tensor {
	if slices.ContainsFunc(shape, func(n int) bool { return n < 1 }) {
		panic(fmt.Sprintf("graph: empty shape %v", shape))
	}
	t := &Tensor{Graph: g, ID: len(g.Nodes), Op: op, Inputs: inputs, Shape: shape, Strides: Dense(shape)}
	t.Base = t
	t.learns = slices.ContainsFunc(inputs, func(in *Tensor) bool { return in.learns })
	g.Nodes = append(g.Nodes, t)
	return t
}

// Leaves lists the nodes with the given operation.
func (g *Graph) Leaves(op Op) []*Tensor {
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(t *Tensor) bool { return t.Op != op })
}

// Weights counts the values of all the parameters.
func (g *Graph) Weights() (count int) {
	for _, t := range g.parameters {
		count += t.Size()
	}
	return count
}

// Parameter declares learned weights. Asking for a name again gives the same weights.
func (g *Graph) Parameter(name string, init Init, shape ...int) *Tensor {
	if t := g.parameters[name]; t != nil {
		if !slices.Equal(t.Shape, shape) {
			panic(fmt.Sprintf("graph: parameter %s is both %v and %v", name, t.Shape, shape))
		}
		return t
	}
	t := g.add(Parameter, shape)
	t.Name = name
	t.Init = init
	t.learns = true
	g.parameters[name] = t
	return t
}

// Table declares a fixed matrix. Its values are asked for only by a program that has room for them, so at must give
// the same value every time.
func (g *Graph) Table(rows, columns int, at func(row, column int) float32) *Tensor {
	t := g.add(Table, []int{rows, columns})
	t.at = at
	return t
}

// FillTable writes the values of a Table in row-major order.
func (t *Tensor) FillTable(values []float32) {
	columns := t.Shape[1]
	for i := range t.Size() {
		values[i] = t.at(i/columns, i%columns)
	}
}

// Window reads a block of the data set. Row 0 is the sample's position; earlier rows are negative.
func (g *Graph) Window(firstRow, rows, firstColumn, columns int) *Tensor {
	if firstColumn < 0 || firstColumn+columns > g.RowWidth {
		panic(fmt.Sprintf("graph: columns %d to %d of %d", firstColumn, firstColumn+columns, g.RowWidth))
	}
	t := g.add(Window, []int{rows, columns})
	t.Start = firstRow
	t.Offset = firstRow*g.RowWidth + firstColumn
	t.Strides = []int{g.RowWidth, 1}
	return t
}

// Noise draws standard normal values that depend only on the seed, the step and the sample.
func (g *Graph) Noise(shape ...int) *Tensor { return g.add(Noise, shape) }

// Memory reads what Remember stored at the stream's previous step: zero at first, with no gradient.
func (g *Graph) Memory(name string, shape ...int) *Tensor {
	t := g.add(Memory, shape)
	t.Name = name
	return t
}

// Remember sets what a Memory holds at the next step.
func (t *Tensor) Remember(value *Tensor) {
	if t.Op != Memory || !slices.Equal(t.Shape, value.Shape) {
		panic(fmt.Sprintf("graph: cannot remember %v in %q %v", value.Shape, t.Name, t.Shape))
	}
	t.Next = value
}

// Literal is a number that broadcasts to any shape.
func (g *Graph) Literal(value float64) *Tensor {
	t := g.add(Literal, nil)
	t.Value = float32(value)
	return t
}

// Size is the number of elements.
func (t *Tensor) Size() int { return Count(t.Shape) }

// Dim is the length of an axis. Negative axes count from the end, here and in every operation.
func (t *Tensor) Dim(axis int) int { return t.Shape[t.axis(axis)] }

func (t *Tensor) axis(axis int) int {
	if axis < 0 {
		return axis + len(t.Shape)
	}
	return axis
}

// Count is the number of elements in a shape.
func Count(shape []int) int {
	count := 1
	for _, n := range shape {
		count *= n
	}
	return count
}

// Dense gives the row-major strides of a shape.
func Dense(shape []int) []int {
	strides := make([]int, len(shape))
	for i := range shape {
		strides[i] = Count(shape[i+1:])
	}
	return strides
}
