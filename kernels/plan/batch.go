package plan

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
)

// A plan has two strategies for a product. By the first, each sample works out its own. That needs no waiting between
// samples, but each of them reads all the weights and writes a whole gradient. By the second, the product is "batched":
// one large product serves all the samples, which wait for each other before it and after it.

// Batching is how a stage treats the samples of a batch.
type Batching uint8

const (
	// PerSample stages run once for each sample.
	PerSample Batching = iota
	// BatchRows is a product whose second factor is common to all samples, so their rows make one tall first factor.
	BatchRows
	// BatchDepth is a bare product into the Gradient, which sums over the samples as over an Inner axis. A fourth
	// operand, if it has one, takes the sums of the first factor over the same axes: the gradient of a bias. These
	// stages have the last wave to themselves. Their offsets in the Gradient are those of their weights.
	BatchDepth
)

// Batched reports whether any stage is.
func (p *Plan) Batched() bool {
	return slices.ContainsFunc(p.Stages, func(s *Stage) bool { return s.Batching != PerSample })
}

// IsCommon reports whether all samples have the same operand.
func (o Operand) IsCommon() bool { return o.Region == Weights || o.Region == Tables }

// usesOnlyScratch reports whether all of a stage's operands that are not common to the samples lie in the Scratch.
func (s *Stage) usesOnlyScratch() bool {
	return !slices.ContainsFunc(s.Operands, func(o Operand) bool { return o.Region != Scratch && !o.IsCommon() })
}

// possibleBatching is the way in which a stage could be batched, or PerSample if there is none.
func (s *Stage) possibleBatching() Batching {
	if !s.IsProduct() || s.Operands[0].Region != Scratch || s.Count(Column) == 1 || len(s.PartialSums) > 0 {
		return PerSample
	}
	if s.Operands[1].IsCommon() && s.usesOnlyScratch() {
		return BatchRows
	}
	bare := len(s.Steps) == 1 && len(s.Operands) == 3
	if bare && len(s.AxesOf(Inner)) <= 1 && s.Operands[1].Region == Scratch && s.Operands[2].Region == Gradient {
		return BatchDepth
	}
	return PerSample
}

// batch marks the products that cost less batched, and has them take over the gradients of their biases.
func (p *Plan) batch(options Options) {
	var chosen []*Stage
	saved := 0.0
	for _, s := range p.Stages {
		way := s.possibleBatching()
		if way == PerSample {
			continue
		}
		if saving := options.Saving(s, way); saving > 0 {
			chosen = append(chosen, s)
			saved += saving
		}
	}
	if saved <= options.BatchingCost {
		return
	}
	for _, s := range chosen {
		s.Batching = s.possibleBatching()
	}
	p.joinBiasGradients()
	last := func(s *Stage) int {
		if s.Batching == BatchDepth {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(p.Stages, func(a, b *Stage) int { return last(a) - last(b) })
}

// extent is the length of the one axis with a role, and an operand's stride along it. It is zero if there are more
// such axes, or none.
func (s *Stage) extent(role Role, operand int) [2]int {
	axes := s.AxesOf(role)
	if len(axes) != 1 {
		return [2]int{}
	}
	return [2]int{s.Axes[axes[0]].Size, s.Operands[operand].Strides[axes[0]]}
}

// A matrix is the place of a stage's operand that has two axes.
type matrix struct {
	buffer        *buffer
	offset        int
	rows, columns [2]int
}

func (s *Stage) matrix(operand int, rows, columns Role) matrix {
	o := s.Operands[operand]
	return matrix{o.buffer, o.Offset, s.extent(rows, operand), s.extent(columns, operand)}
}

// isBiasGradient reports whether a stage only sums a matrix along one axis, into the Gradient.
func (s *Stage) isBiasGradient() bool {
	onlySums := len(s.Steps) == 2 && s.Steps[0].Op == Load && s.Steps[1].Op == graph.Sum
	return onlySums && len(s.Axes) == 2 && len(s.Operands) == 2 && s.Operands[1].Region == Gradient &&
		s.extent(Outer, 1)[1] == 1
}

// joinBiasGradients moves each such sum into the product that reads the same matrix for the gradient of the weights.
func (p *Plan) joinBiasGradients() {
	products := map[matrix]*Stage{}
	for _, s := range p.Stages {
		if s.Batching == BatchDepth && len(s.Axes) == 3 && s.Count(Outer) == 1 {
			products[s.matrix(0, Row, Inner)] = s
		}
	}
	p.Stages = slices.DeleteFunc(p.Stages, func(s *Stage) bool {
		if !s.isBiasGradient() {
			return false
		}
		summed := s.matrix(0, Outer, Inner)
		product := products[summed]
		if product == nil {
			return false
		}
		delete(products, summed)
		sums := s.Operands[1]
		sums.Strides = make([]int, len(product.Axes))
		sums.Strides[product.AxesOf(Row)[0]] = 1
		product.Operands = append(product.Operands, sums)
		return true
	})
}
