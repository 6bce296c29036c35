package graph

import (
	"fmt"
	"slices"
)

// Reverse-mode differentiation. A node's "gradient" is the derivative of the loss by that node, and
// has its shape. Each user of a node gives it a "share"; the shares add up to its gradient. A Slice
// gives a "piece" of a share, and neighbouring pieces are joined rather than padded and added.

type piece struct {
	axis, start int
	gradient    *Tensor
}

type backward struct {
	shares map[*Tensor]*Tensor
	pieces map[*Tensor][]piece
}

// Gradients extends the graph with the derivative of a one-element loss by each parameter it depends on.
func Gradients(loss *Tensor) map[*Tensor]*Tensor {
	if loss.Size() != 1 {
		panic(fmt.Sprintf("graph: a loss of shape %v", loss.Shape))
	}
	b := backward{map[*Tensor]*Tensor{}, map[*Tensor][]piece{}}
	b.give(loss, loss.Graph.add(Copy, loss.Shape, loss.Graph.Literal(1)))
	gradients := map[*Tensor]*Tensor{}
	for _, t := range slices.Backward(loss.Graph.Nodes[:loss.ID+1]) {
		b.joinPieces(t)
		gradient := b.shares[t]
		switch {
		case gradient == nil:
		case t.Op == Parameter:
			gradients[t] = gradient
		case t.rule != nil:
			b.give(t.through, t.rule(gradient))
		case t.Op == Slice:
			whole := t.Inputs[0]
			b.pieces[whole] = append(b.pieces[whole], piece{t.Axes[0], t.Start, gradient})
		default:
			for i, input := range t.Inputs {
				if input.learns && (t.Op != Gate || i == 0) {
					b.give(input, share(t, i, gradient))
				}
			}
		}
	}
	return gradients
}

// give adds a share to t's gradient, summed over the axes along which t was broadcast.
func (b backward) give(t, share *Tensor) {
	extra := len(share.Shape) - len(t.Shape)
	var axes []int
	for i := range share.Shape {
		if i < extra || t.Shape[i-extra] == 1 {
			axes = append(axes, i)
		}
	}
	if axes != nil {
		share = share.Sum(axes...).Reshape(t.Shape...)
	}
	if earlier := b.shares[t]; earlier != nil {
		share = earlier.Add(share)
	}
	b.shares[t] = share
}

// joinPieces turns the pieces that t's slices gave into shares. Pieces that overlap go into different shares.
func (b backward) joinPieces(t *Tensor) {
	pieces := b.pieces[t]
	slices.SortStableFunc(pieces, func(p, q piece) int { return p.start - q.start })
	for len(pieces) > 0 {
		axis, end := pieces[0].axis, 0
		var parts []*Tensor
		var later []piece
		zerosUpTo := func(at int) {
			if at > end {
				parts = append(parts, t.Graph.Literal(0).Expand(with(t.Shape, axis, at-end)...))
			}
		}
		for _, p := range pieces {
			if p.axis != axis || p.start < end {
				later = append(later, p)
				continue
			}
			zerosUpTo(p.start)
			parts = append(parts, p.gradient)
			end = p.start + p.gradient.Shape[axis]
		}
		zerosUpTo(t.Shape[axis])
		b.give(t, Join(axis, parts...))
		pieces = later
	}
}

// share is what t passes to its input i. Every step starts from the gradient, so that none of the
// work can be scheduled into the forward pass and have to be stored.
func share(t *Tensor, i int, gradient *Tensor) *Tensor {
	input := t.Inputs[i]
	switch t.Op {
	case Reshape:
		return gradient.Reshape(input.Shape...)
	case Permute:
		inverse := make([]int, len(t.Axes))
		for to, from := range t.Axes {
			inverse[from] = to
		}
		return gradient.Permute(inverse...)
	case Concat:
		start := 0
		for _, before := range t.Inputs[:i] {
			start += before.Shape[t.Axes[0]]
		}
		return gradient.Slice(t.Axes[0], start, input.Shape[t.Axes[0]])
	case Einsum:
		given := product([3]string{t.Labels[2], t.Labels[1-i], t.Labels[i]}, gradient, t.Inputs[1-i])
		if given.Op == Einsum && !t.isDots() {
			given.givenBy = t
		}
		return given
	case Sum:
		return gradient.Expand(input.Shape...)
	case Copy, Add:
		return gradient
	case Sub:
		if i == 1 {
			return gradient.Scale(-1)
		}
		return gradient
	case Mul:
		return gradient.Mul(t.Inputs[1-i])
	case Gate:
		return gradient.Gate(t.Inputs[1])
	case Exp:
		return gradient.Mul(t)
	case Reciprocal:
		return gradient.Mul(t).Mul(t).Scale(-1)
	case Rsqrt:
		return gradient.Mul(t).Mul(t).Mul(t).Scale(-0.5)
	case Sigmoid:
		scaled := gradient.Mul(t)
		return scaled.Sub(scaled.Mul(t))
	case Tanh:
		return gradient.Sub(gradient.Mul(t).Mul(t))
	case Softplus:
		return gradient.Sub(gradient.Mul(t.Scale(-1).Exp()))
	case Log:
		return gradient.Mul(input.Reciprocal())
	default:
		panic(fmt.Sprintf("graph: operation %d has no derivative", t.Op))
	}
}
