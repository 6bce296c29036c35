package graph

// The functions here are made of primitives, so no back end knows of them.

// Scale is t times a number.
func (t *Tensor) Scale(factor float64) *Tensor { return t.Mul(t.Graph.Literal(factor)) }

// Shift is t plus a number.
func (t *Tensor) Shift(amount float64) *Tensor { return t.Add(t.Graph.Literal(amount)) }

// Complement is 1 - t.
func (t *Tensor) Complement() *Tensor { return t.Graph.Literal(1).Sub(t) }

// Square is t * t.
func (t *Tensor) Square() *Tensor {
	return t.Mul(t).withRule(t, func(gradient *Tensor) *Tensor { return gradient.Mul(t).Scale(2) })
}

// Step is 1 where t is positive, and 0 elsewhere.
func (t *Tensor) Step() *Tensor { return t.Graph.Literal(1).Gate(t) }

// ReLU is max(t, 0).
func (t *Tensor) ReLU() *Tensor { return t.Gate(t) }

// Abs is the absolute value. Its derivative at zero is zero.
func (t *Tensor) Abs() *Tensor { return t.ReLU().Add(t.Scale(-1).ReLU()) }

// LeakyReLU is t where it is positive, and slope * t elsewhere.
func (t *Tensor) LeakyReLU(slope float64) *Tensor {
	leak := func(x, condition *Tensor) *Tensor { return x.Gate(condition).Scale(1 - slope).Add(x.Scale(slope)) }
	y := leak(t, t)
	return y.withRule(t, func(gradient *Tensor) *Tensor { return leak(gradient, y) })
}

// ELU is t where it is positive, and exp(t) - 1 elsewhere.
func (t *Tensor) ELU() *Tensor {
	positive := t.ReLU()
	return positive.Add(t.Sub(positive).Exp().Shift(-1))
}

// AtMost is min(t, limit).
func (t *Tensor) AtMost(limit float64) *Tensor { return t.Sub(t.Shift(-limit).ReLU()) }

// Mean averages as Sum adds.
func (t *Tensor) Mean(axes ...int) *Tensor {
	sum := t.Sum(axes...)
	return sum.Scale(float64(sum.Size()) / float64(t.Size()))
}

// Times is the matrix product of t and other.
func (t *Tensor) Times(other *Tensor) *Tensor { return Product("mk,kn->mn", t, other) }

// TimesT is the matrix product of t and other's transpose. Leading axes of t are more rows.
func (t *Tensor) TimesT(other *Tensor) *Tensor {
	rows := "abcdefgh"[:len(t.Shape)-1]
	return product([3]string{rows + "k", "nk", rows + "n"}, t, other)
}

// Softmax normalises the exponentials along the last axis.
func (t *Tensor) Softmax() *Tensor {
	e := t.Sub(t.reduce(Max, []int{-1})).Exp()
	y := e.Mul(e.Sum(-1).Reciprocal())
	return y.withRule(t, func(gradient *Tensor) *Tensor { return gradient.Sub(rowDots(gradient, y)).Mul(y) })
}

// Standardise gives the last axis zero mean and unit variance: a layer norm with no weights.
func (t *Tensor) Standardise() *Tensor {
	centred := t.Sub(t.Mean(-1))
	scale := centred.Mul(centred).Mean(-1).Shift(1e-5).Rsqrt()
	y := centred.Mul(scale)
	return y.withRule(t, func(gradient *Tensor) *Tensor {
		return gradient.Sub(gradient.Mean(-1)).Sub(gradient.Mul(y).Mean(-1).Mul(y)).Mul(scale)
	})
}

// Detach has t's value and no gradient. Weights are not copied for it.
func (t *Tensor) Detach() *Tensor {
	var detached *Tensor
	if t.Op == Parameter {
		detached = t.view(Slice, t.Shape, t.Strides, 0)
		detached.Axes = []int{0}
	} else {
		detached = t.unary(Copy)
	}
	detached.learns = false
	return detached
}

// WithGradientOf has t's value, and the gradient that smooth would have in its place.
func (t *Tensor) WithGradientOf(smooth *Tensor) *Tensor {
	return t.unary(Copy).withRule(smooth, func(gradient *Tensor) *Tensor { return gradient })
}

func (t *Tensor) withRule(through *Tensor, rule func(gradient *Tensor) *Tensor) *Tensor {
	t.through = through
	t.rule = rule
	t.learns = through.learns
	return t
}

// History remembers t, and gives its values at the stream's last steps, newest first.
func (g *Graph) History(name string, t *Tensor, depth int) *Tensor {
	frames := g.Memory(name, append([]int{depth}, t.Shape...)...)
	next := t.Reshape(append([]int{1}, t.Shape...)...)
	if depth > 1 {
		frames.Newest = t
		next = Join(0, next, frames.Slice(0, 0, depth-1))
	}
	frames.Remember(next)
	return frames
}
