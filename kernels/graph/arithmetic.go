package graph

import (
	"fmt"
	"slices"
	"strings"
)

func broadcast(a, b []int) []int {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape := slices.Clone(a)
	for i, n := range b {
		at := len(a) - len(b) + i
		if n != 1 && a[at] != 1 && n != a[at] {
			panic(fmt.Sprintf("graph: cannot broadcast %v with %v", a, b))
		}
		shape[at] = max(n, a[at])
	}
	return shape
}

func (t *Tensor) unary(op Op) *Tensor { return t.Graph.add(op, t.Shape, t) }

func (t *Tensor) binary(op Op, other *Tensor) *Tensor {
	return t.Graph.add(op, broadcast(t.Shape, other.Shape), t, other)
}

// Add is t + other.
func (t *Tensor) Add(other *Tensor) *Tensor { return t.binary(Add, other) }

// Sub is t - other.
func (t *Tensor) Sub(other *Tensor) *Tensor { return t.binary(Sub, other) }

// Mul is t * other.
func (t *Tensor) Mul(other *Tensor) *Tensor { return t.binary(Mul, other) }

// Gate is t where condition is positive, and zero elsewhere. The condition gets no gradient.
func (t *Tensor) Gate(condition *Tensor) *Tensor {
	gated := t.binary(Gate, condition)
	gated.learns = t.learns
	return gated
}

// Exp is e to the power t.
func (t *Tensor) Exp() *Tensor { return t.unary(Exp) }

// Reciprocal is 1 / t.
func (t *Tensor) Reciprocal() *Tensor { return t.unary(Reciprocal) }

// Rsqrt is 1 / sqrt(t).
func (t *Tensor) Rsqrt() *Tensor { return t.unary(Rsqrt) }

// Sigmoid is 1 / (1 + exp(-t)).
func (t *Tensor) Sigmoid() *Tensor { return t.unary(Sigmoid) }

// Tanh is the hyperbolic tangent.
func (t *Tensor) Tanh() *Tensor { return t.unary(Tanh) }

// Softplus is log(1 + exp(t)).
func (t *Tensor) Softplus() *Tensor { return t.unary(Softplus) }

// Log is the natural logarithm. t must be positive.
func (t *Tensor) Log() *Tensor { return t.unary(Log) }

// Expand broadcasts t to a shape.
func (t *Tensor) Expand(shape ...int) *Tensor {
	if slices.Equal(t.Shape, shape) {
		return t
	}
	return t.Graph.add(Copy, broadcast(t.Shape, shape), t)
}

// Sum adds along the given axes, or along all where none is given. They stay, with length one.
func (t *Tensor) Sum(axes ...int) *Tensor { return t.reduce(Sum, axes) }

func (t *Tensor) reduce(op Op, axes []int) *Tensor {
	shape := slices.Clone(t.Shape)
	var reduced []int
	for i, n := range t.Shape {
		if n > 1 && (len(axes) == 0 || slices.Contains(axes, i) || slices.Contains(axes, i-len(shape))) {
			shape[i], reduced = 1, append(reduced, i)
		}
	}
	if reduced == nil {
		return t
	}
	result := t.Graph.add(op, shape, t)
	result.Axes = reduced
	return result
}

// Product multiplies two tensors and sums over shared axes, in Einstein's notation: "mk,nk->mn".
// Each letter stands in at least two of the three places.
func Product(notation string, a, b *Tensor) *Tensor {
	operands, result, _ := strings.Cut(notation, "->")
	left, right, _ := strings.Cut(operands, ",")
	return product([3]string{left, right, result}, a, b)
}

func product(labels [3]string, a, b *Tensor) *Tensor {
	letters := labels[0] + labels[1]
	lengths := slices.Concat(a.Shape, b.Shape)
	if len(labels[0]) != len(a.Shape) || len(labels[1]) != len(b.Shape) || !lettersAgree(letters, labels[2], lengths) {
		panic(fmt.Sprintf("graph: cannot multiply %v and %v as %q", a.Shape, b.Shape, labels))
	}
	var shape []int
	for _, letter := range labels[2] {
		shape = append(shape, lengths[strings.IndexRune(letters, letter)])
	}
	t := a.Graph.add(Einsum, shape, a, b)
	t.Labels = labels
	if t.isDots() {
		return t.asDots().WithGradientOf(t)
	}
	return t
}

// lettersAgree reports whether each letter of a product's inputs has one length, and stands in at least two places.
func lettersAgree(inputs, result string, lengths []int) bool {
	for i, letter := range inputs {
		if lengths[i] != lengths[strings.IndexRune(inputs, letter)] ||
			strings.Count(inputs+result, string(letter)) < 2 {
			return false
		}
	}
	return true
}

// isDots reports whether a product is long dot products of adjacent elements, with no reuse for tiles
// to exploit. Many outputs of one matrix of weights do not count: a CPU does well by packing it.
func (t *Tensor) isDots() bool {
	a, b := t.Inputs[0], t.Inputs[1]
	if len(a.Shape) == 0 || len(b.Shape) == 0 {
		return false
	}
	if t.Size() >= 32 && (a.Base.Op == Parameter || b.Base.Op == Parameter) {
		return false
	}
	summed := t.Labels[0][len(a.Shape)-1:]
	sumsOnlyLastAxes := strings.Trim(t.Labels[0], t.Labels[2]) == summed &&
		strings.HasSuffix(t.Labels[1], summed) && !strings.Contains(t.Labels[2], summed)
	adjacent := a.Strides[len(a.Shape)-1] == 1 && b.Strides[len(b.Shape)-1] == 1
	readOnce := max(a.Size(), b.Size()) == t.Size()*a.Dim(-1)
	return sumsOnlyLastAxes && a.Dim(-1) >= 64 && adjacent && readOnce
}

// asDots computes such a product by multiplying and summing.
func (t *Tensor) asDots() *Tensor {
	var spread [2]*Tensor
	for side, input := range t.Inputs {
		var order, shape []int
		for _, letter := range t.Labels[2] + t.Labels[0][len(t.Labels[0])-1:] {
			if axis := strings.IndexRune(t.Labels[side], letter); axis >= 0 {
				order = append(order, axis)
				shape = append(shape, input.Shape[axis])
			} else {
				shape = append(shape, 1)
			}
		}
		spread[side] = input.Permute(order...).Reshape(shape...)
	}
	return spread[0].Mul(spread[1]).Sum(-1).Reshape(t.Shape...)
}
