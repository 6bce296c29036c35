package graph

import (
	"fmt"
	"slices"
)

func (t *Tensor) view(op Op, shape, strides []int, offset int) *Tensor {
	v := t.Graph.add(op, shape, t)
	v.Base = t.Base
	v.Offset = t.Offset + offset
	v.Strides = strides
	return v
}

// Reshape regroups the elements in row-major order. One length may be -1, for whatever is left.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	shape = slices.Clone(shape)
	if i := slices.Index(shape, -1); i >= 0 {
		shape[i] = t.Size() / -Count(shape)
	}
	switch {
	case Count(shape) != t.Size():
		panic(fmt.Sprintf("graph: cannot reshape %v to %v", t.Shape, shape))
	case slices.Equal(shape, t.Shape):
		return t
	case t.Op == Reshape:
		return t.Inputs[0].Reshape(shape...)
	}
	strides, ok := Regroup(t.Shape, t.Strides, shape)
	if !ok || t.Op == Literal {
		return t.Graph.add(Copy, t.Shape, t).Reshape(shape...)
	}
	return t.view(Reshape, shape, strides, 0)
}

// Regroup finds strides that walk some strided storage in a new shape, if there are any.
func Regroup(old, oldStrides, shape []int) ([]int, bool) {
	strides := make([]int, len(shape))
	source := len(old) - 1
	// The old axes are used up from the last. Of their current evenly spaced run, left elements remain, stride apart.
	left, stride := 1, 1
	for i, n := range slices.Backward(shape) {
		for left%n != 0 {
			switch {
			case old[source] == 1:
			case left == 1:
				left = old[source]
				stride = oldStrides[source]
			case oldStrides[source] == left*stride:
				left *= old[source]
			default:
				return nil, false
			}
			source--
		}
		strides[i] = stride
		left /= n
		stride *= n
	}
	return strides, true
}

// Permute reorders the axes: axis i of the result is axis order[i] of t.
func (t *Tensor) Permute(order ...int) *Tensor {
	if len(order) != len(t.Shape) {
		panic(fmt.Sprintf("graph: cannot permute %v by %v", t.Shape, order))
	}
	shape := make([]int, len(order))
	strides := make([]int, len(order))
	for i, axis := range order {
		shape[i], strides[i] = t.Shape[axis], t.Strides[axis]
	}
	v := t.view(Permute, shape, strides, 0)
	v.Axes = order
	return v
}

// Packed is a permutation's values laid out in row-major order, for one that will be read many times.
func (t *Tensor) Packed() *Tensor { return t.unary(Copy) }

// T transposes a matrix.
func (t *Tensor) T() *Tensor {
	if t.Op == Permute && slices.Equal(t.Axes, []int{1, 0}) {
		return t.Inputs[0]
	}
	return t.Permute(1, 0)
}

// Slice keeps length positions of an axis, from start on.
func (t *Tensor) Slice(axis, start, length int) *Tensor {
	axis = t.axis(axis)
	if start < 0 || start+length > t.Shape[axis] {
		panic(fmt.Sprintf("graph: cannot take %d from %d on axis %d of %v", length, start, axis, t.Shape))
	}
	if length == t.Shape[axis] {
		return t
	}
	v := t.view(Slice, with(t.Shape, axis, length), t.Strides, start*t.Strides[axis])
	v.Axes, v.Start = []int{axis}, start
	return v
}

// Halves cuts the last axis in two.
func (t *Tensor) Halves() (first, second *Tensor) {
	half := t.Dim(-1) / 2
	return t.Slice(-1, 0, half), t.Slice(-1, half, half)
}

// Join concatenates tensors along an axis.
func Join(axis int, parts ...*Tensor) *Tensor {
	first := parts[0]
	if len(parts) == 1 {
		return first
	}
	axis = first.axis(axis)
	length := 0
	for _, part := range parts {
		if !slices.Equal(with(part.Shape, axis, 1), with(first.Shape, axis, 1)) {
			panic(fmt.Sprintf("graph: cannot join %v and %v on axis %d", first.Shape, part.Shape, axis))
		}
		length += part.Shape[axis]
	}
	t := first.Graph.add(Concat, with(first.Shape, axis, length), parts...)
	t.Axes = []int{axis}
	return t
}

func with(shape []int, axis, length int) []int {
	shape = slices.Clone(shape)
	shape[axis] = length
	return shape
}
