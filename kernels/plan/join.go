package plan

import "slices"

// A product is often read only by a sweep that reduces its rows: the softmax of attention, a layer norm, or the
// gradient of either. Where a back end has whole rows of the product in hand, the two become one stage, and the
// product's result never goes to memory.

// denseRows is the place of a stage's operand as rows that follow each other. It is zero if they do not.
func (s *Stage) denseRows(operand int) matrix {
	columns := s.Count(Column)
	if len(s.AxesOf(Column)) == 0 || s.extent(Column, operand)[1] != 1 {
		return matrix{}
	}
	o := s.Operands[operand]
	rows := s.Count(Outer) * s.Count(Row)
	last := 0
	for _, axis := range slices.Concat(s.AxesOf(Outer), s.AxesOf(Row)) {
		if o.Strides[axis]%columns != 0 {
			return matrix{}
		}
		last += (s.Axes[axis].Size - 1) * o.Strides[axis] / columns
	}
	if last != rows-1 {
		return matrix{}
	}
	return matrix{o.buffer, o.Offset, [2]int{rows, columns}, [2]int{columns, 1}}
}

// isRowSweep reports whether a stage is a sweep along the rows of a matrix, with no partial sums.
func (s *Stage) isRowSweep() bool {
	byRows := len(s.Axes) == 2 && s.Axes[0].Role == Outer && s.Axes[1].Role == Inner
	return byRows && !s.IsProduct() && len(s.PartialSums) == 0
}

// joinRowSweeps fuses each product that a back end allows with the sweep that alone reads it.
func (p *Plan) joinRowSweeps(joins func(product *Stage) bool) {
	uses := map[*buffer]int{}
	products := map[matrix]*Stage{}
	for _, s := range p.Stages {
		for _, o := range s.Operands {
			uses[o.buffer]++
		}
		if s.IsProduct() && len(s.Stores) == 1 && len(s.PartialSums) == 0 && joins(s) {
			products[s.denseRows(s.Stores[0].Operand)] = s
		}
	}
	joined := map[*Stage]bool{}
	for i, sweep := range p.Stages {
		if !sweep.isRowSweep() {
			continue
		}
		for operand, o := range sweep.Operands {
			product := products[sweep.matrix(operand, Outer, Inner)]
			if product == nil || uses[o.buffer] != 2 || o.buffer.fixed || sweep.Writes(operand) {
				continue
			}
			if product.Batching == PerSample || sweep.usesOnlyScratch() {
				p.Stages[i] = product.followedBy(sweep, operand)
				joined[product] = true
				break
			}
		}
	}
	p.Stages = slices.DeleteFunc(p.Stages, func(s *Stage) bool { return joined[s] })
}

// followedBy is a product whose one result goes straight to a sweep, in place of one of the sweep's operands.
func (s *Stage) followedBy(sweep *Stage, replaced int) *Stage {
	result := s.Stores[0]
	both := &Stage{
		Batching: s.Batching,
		Axes:     s.Axes,
		Operands: slices.Clone(s.Operands[:result.Operand]), // A stage's last operand is that of its last store.
		Steps:    slices.Clone(s.Steps),
	}
	take := func(operand int) int {
		o := sweep.Operands[operand]
		strides := make([]int, len(s.Axes))
		for axis, stride := range s.Operands[result.Operand].Strides {
			strides[axis] = stride / s.Count(Column) * o.Strides[0]
		}
		strides[s.AxesOf(Column)[0]] = o.Strides[1]
		o.Strides = strides
		both.Operands = append(both.Operands, o)
		return len(both.Operands) - 1
	}
	moved := make([]int, len(sweep.Steps))
	for i, step := range sweep.Steps {
		if step.Op == Load && step.Args[0] == replaced {
			moved[i] = result.Step
			continue
		}
		var args []int
		for _, arg := range step.Args {
			if step.Op == Load {
				args = append(args, take(arg))
			} else {
				args = append(args, moved[arg])
			}
		}
		moved[i] = len(both.Steps)
		both.Steps = append(both.Steps, Step{Op: step.Op, Args: args, Literal: step.Literal})
	}
	for _, store := range sweep.Stores {
		both.Stores = append(both.Stores, Store{moved[store.Step], take(store.Operand)})
	}
	return both
}
