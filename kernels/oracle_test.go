package kernels_test

import (
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/graph"
)

// oracle evaluates a graph in float64, an element at a time, from the operations' definitions alone.
type oracle map[*graph.Tensor][]float64

func eachIndex(shape []int, visit func(flat int, index []int)) {
	index := make([]int, len(shape))
	for flat := range graph.Count(shape) {
		visit(flat, index)
		for axis := len(shape) - 1; axis >= 0; axis-- {
			index[axis]++
			if index[axis] < shape[axis] {
				break
			}
			index[axis] = 0
		}
	}
}

func leafValues(t *graph.Tensor) []float32 {
	if t.Op == graph.Literal {
		return []float32{t.Value}
	}
	values := make([]float32, t.Size())
	t.FillTable(values)
	return values
}

// flatten broadcasts: it aligns the index on the right and ignores it along axes of length one.
func flatten(shape, index []int) int {
	flat := 0
	for axis, n := range shape {
		flat = flat*n + index[len(index)-len(shape)+axis]%n
	}
	return flat
}

func (o oracle) at(t *graph.Tensor, index []int) float64 { return o.value(t)[flatten(t.Shape, index)] }

var definitions = map[graph.Op]func(a, b float64) float64{
	graph.Copy: func(a, _ float64) float64 { return a },
	graph.Add:  func(a, b float64) float64 { return a + b },
	graph.Sub:  func(a, b float64) float64 { return a - b },
	graph.Mul:  func(a, b float64) float64 { return a * b },
	graph.Gate: func(a, b float64) float64 {
		if b > 0 {
			return a
		}
		return 0
	},
	graph.Exp:        func(a, _ float64) float64 { return math.Exp(a) },
	graph.Reciprocal: func(a, _ float64) float64 { return 1 / a },
	graph.Rsqrt:      func(a, _ float64) float64 { return 1 / math.Sqrt(a) },
	graph.Sigmoid:    func(a, _ float64) float64 { return 1 / (1 + math.Exp(-a)) },
	graph.Log:        func(a, _ float64) float64 { return math.Log(a) },
	graph.Tanh:       func(a, _ float64) float64 { return math.Tanh(a) },
	graph.Softplus:   func(a, _ float64) float64 { return math.Log1p(math.Exp(a)) },
}

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

func (o oracle) value(t *graph.Tensor) []float64 {
	if known, ok := o[t]; ok {
		return known
	}
	out := make([]float64, t.Size())
	switch t.Op {
	case graph.Literal, graph.Table:
		out = widen(leafValues(t))
	case graph.Reshape:
		out = o.value(t.Inputs[0])
	case graph.Sum:
		eachIndex(t.Inputs[0].Shape, func(_ int, index []int) {
			out[flatten(t.Shape, index)] += o.at(t.Inputs[0], index)
		})
	case graph.Max:
		for i := range out {
			out[i] = slices.Max(o.value(t.Inputs[0])[i*t.Inputs[0].Dim(-1):][:t.Inputs[0].Dim(-1)])
		}
	case graph.Einsum:
		o.product(t, out)
	default:
		eachIndex(t.Shape, func(flat int, index []int) { out[flat] = o.element(t, slices.Clone(index)) })
	}
	o[t] = out
	return out
}

func (o oracle) element(t *graph.Tensor, index []int) float64 {
	input := t.Inputs[0]
	switch t.Op {
	case graph.Permute:
		for i, at := range slices.Clone(index) {
			index[t.Axes[i]] = at
		}
	case graph.Slice:
		index[t.Axes[0]] += t.Start
	case graph.Concat:
		for i := 1; index[t.Axes[0]] >= input.Shape[t.Axes[0]]; i++ {
			index[t.Axes[0]] -= input.Shape[t.Axes[0]]
			input = t.Inputs[i]
		}
	default:
		return definitions[t.Op](o.at(input, index), o.at(t.Inputs[len(t.Inputs)-1], index))
	}
	return o.at(input, index)
}

func (o oracle) product(t *graph.Tensor, out []float64) {
	var letters string
	var lengths []int
	for side, input := range t.Inputs {
		for i, letter := range t.Labels[side] {
			if !strings.ContainsRune(letters, letter) {
				letters += string(letter)
				lengths = append(lengths, input.Shape[i])
			}
		}
	}
	a := o.value(t.Inputs[0])
	b := o.value(t.Inputs[1])
	var axes [3][]int
	for side, labels := range t.Labels {
		for _, letter := range labels {
			axes[side] = append(axes[side], strings.IndexRune(letters, letter))
		}
	}
	eachIndex(lengths, func(_ int, index []int) {
		flat := func(side int) (at int) {
			for _, axis := range axes[side] {
				at = at*lengths[axis] + index[axis]
			}
			return at
		}
		out[flat(2)] += a[flat(0)] * b[flat(1)]
	})
}
