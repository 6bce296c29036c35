package graph

import (
	"slices"
	"strings"
)

// rowDots is the dot product of each of y's rows with its gradient.
//
// The weights of attention are used only by a product that sums along their rows. The same dots are then those of that
// product's result with its own gradient, as in FlashAttention. Where the result is much smaller they are taken from
// it. The rest of a softmax's gradient is element-wise, and can then follow the product that feeds it.
func rowDots(gradient, y *Tensor) *Tensor {
	const muchSmaller = 4
	result := gradient.givenBy
	if result == nil || !slices.Contains(result.Inputs, y) || muchSmaller*result.Size() > y.Size() {
		return gradient.Mul(y).Sum(-1)
	}
	last := len(y.Shape) - 1
	letters := gradient.Labels[2]
	var rowAxes, otherAxes []int
	for _, letter := range letters[:last] {
		rowAxes = append(rowAxes, strings.IndexRune(result.Labels[2], letter))
	}
	if slices.Contains(rowAxes, -1) || strings.Contains(result.Labels[2], letters[last:]) {
		return gradient.Mul(y).Sum(-1)
	}
	for axis := range result.Shape {
		if !slices.Contains(rowAxes, axis) {
			otherAxes = append(otherAxes, axis)
		}
	}
	dots := gradient.Inputs[0].Mul(result)
	if otherAxes != nil {
		dots = dots.Sum(otherAxes...)
	}
	return dots.Permute(slices.Concat(rowAxes, otherAxes)...).Reshape(with(y.Shape, last, 1)...)
}
