package cpu

import (
	"math"
	"slices"

	"github.com/barcast/barcast/kernels/cpu/simd"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// blockSize is roughly how many elements of a stage are worked on at a time, to stay in the first cache.
const blockSize = 1024

// leastRows of a product are worked on at a time, so that each part of its second factor is used often once it is near.
// One of up to nearFactor values stays near anyway.
const leastRows, nearFactor = 32, 4096

// parts is plan.Options.Parts. A stage of several blocks keeps partial sums, which saves storing what is only summed.
func parts(shape []int, _ bool) int { return min(graph.Count(shape)/(2*blockSize), 1) }

// compiler translates a plan's stages into lists of calls.
type compiler struct {
	// The assembler writes one sample's pass, and the packer the calls that fill the packed region.
	assembler
	packer assembler
	// packed is the length of that region so far.
	packed   int
	literals []float32
}

func (c *compiler) literal(value float32, axes int) view {
	if !slices.Contains(c.literals, value) {
		c.literals = append(c.literals, value)
	}
	return view{literals, slices.Index(c.literals, value), make([]int, axes)}
}

// stage writes the calls for a stage, in blocks along its first axis where it is large.
func (c *compiler) stage(stage *plan.Stage) {
	c.temporary = 0
	sizes := make([]int, len(stage.Axes))
	for i, axis := range stage.Axes {
		sizes[i] = axis.Size
	}
	operands := make([]view, len(stage.Operands))
	for i, o := range stage.Operands {
		operands[i] = view{o.Region, o.Offset, o.Strides}
	}
	for _, sum := range stage.PartialSums {
		c.zero(sizes, operands[sum.Operand])
	}
	elements := graph.Count(sizes)
	if stage.IsProduct() {
		operands[1] = c.packRight(stage, sizes, operands[1])
		elements /= stage.Count(plan.Inner)
	}
	if elements <= blockSize || stage.Axes[0].Role == plan.Inner || stage.Axes[0].Role == plan.Column {
		c.steps(stage, sizes, operands)
		return
	}
	length := max(1, blockSize*sizes[0]/elements)
	if stage.Axes[0].Role == plan.Row {
		length = (length + 7) / 8 * 8
		if stage.Count(plan.Inner)*stage.Count(plan.Column) > nearFactor {
			length = max(length, leastRows)
		}
	}
	reserved := c.temporary
	for left := sizes[0]; left > 0; left -= length {
		c.temporary = reserved
		sizes[0] = min(left, length)
		c.steps(stage, sizes, operands)
		for i := range operands {
			operands[i] = operands[i].moved(0, length)
		}
	}
}

// zero clears a view, once for each of its elements.
func (c *compiler) zero(sizes []int, to view) {
	own := slices.Clone(sizes)
	for axis, stride := range to.strides {
		if stride == 0 {
			own[axis] = 1
		}
	}
	c.copy(own, to, c.literal(0, len(sizes)))
}

// steps writes the calls for a block of a stage.
func (c *compiler) steps(stage *plan.Stage, sizes []int, operands []view) {
	reduced := slices.Clone(sizes)
	for _, axis := range stage.AxesOf(plan.Inner) {
		reduced[axis] = 1
	}
	extent := func(varies bool) []int {
		if varies {
			return sizes
		}
		return reduced
	}
	values := make([]view, len(stage.Steps))
	stores := slices.Clone(stage.Stores)
	space := newRecycler(&c.assembler, stage)
	for i, step := range stage.Steps {
		switch step.Op {
		case plan.Load:
			values[i] = operands[step.Args[0]]
			continue
		case graph.Literal:
			values[i] = c.literal(step.Literal, len(sizes))
			continue
		default:
		}
		// A value that is stored is computed in its place, where the kernels can write there. Only a bare product can
		// add to a gradient as it goes.
		direct := slices.IndexFunc(stores, func(s plan.Store) bool {
			if s.Step != i || stage.Varies(s.Operand) != step.Varies {
				return false
			}
			to := operands[s.Operand]
			bare := len(stage.Steps) == 1 && len(stores) == 1
			return newBlock(extent(step.Varies), to).step(0) == 1 && (to.region != plan.Gradient || bare)
		})
		if step.Op.ElementWise() {
			space.release(i) // It can be worked out in the place of an input.
		}
		if direct >= 0 {
			values[i] = operands[stores[direct].Operand]
			stores = slices.Delete(stores, direct, direct+1)
		} else {
			values[i] = space.take(i, extent(step.Varies))
		}
		switch step.Op {
		case graph.Einsum:
			c.product(stage, sizes, values[i], operands[0], operands[1])
		case graph.Sum, graph.Max:
			c.copy(reduced, values[i], c.literal(identity(step.Op), len(sizes)))
			c.fold(step.Op, sizes, values[i], values[step.Args[0]])
		default:
			var args []view
			for _, arg := range step.Args {
				args = append(args, values[arg])
			}
			c.apply(step.Op, extent(step.Varies), values[i], args...)
		}
		space.release(i)
	}
	for _, s := range stores {
		to := operands[s.Operand]
		if to.region == plan.Gradient {
			c.apply(graph.Add, extent(stage.Varies(s.Operand)), to, to, values[s.Step])
		} else {
			c.copy(extent(stage.Varies(s.Operand)), to, values[s.Step])
		}
	}
	for _, s := range stage.PartialSums {
		c.fold(graph.Sum, extent(stage.Varies(s.Operand)), operands[s.Operand], values[s.Step])
	}
}

// identity is the value that a reduction starts from.
func identity(op graph.Op) float32 {
	if op == graph.Max {
		return -math.MaxFloat32
	}
	return 0
}

// packRight gives a product's second factor with its columns adjacent.
func (c *compiler) packRight(stage *plan.Stage, sizes []int, right view) view {
	columns := stage.AxesOf(plan.Column)
	if len(columns) == 0 || right.strides[columns[0]] == 1 {
		return right
	}
	order := slices.Concat(stage.AxesOf(plan.Outer), stage.AxesOf(plan.Inner), columns)
	order = slices.DeleteFunc(order, func(axis int) bool { return right.strides[axis] == 0 })
	source := view{region: right.region, offset: right.offset}
	var extent []int
	for _, axis := range order {
		extent = append(extent, sizes[axis])
		source.strides = append(source.strides, right.strides[axis])
	}
	var copied view
	if right.region == plan.Weights || right.region == plan.Tables {
		copied = dense(packed, &c.packed, extent)
		c.packer.copy(extent, copied, source)
	} else {
		copied = c.densify(extent, source)
	}
	result := view{copied.region, copied.offset, make([]int, len(sizes))}
	for i, axis := range order {
		result.strides[axis] = copied.strides[i]
	}
	return result
}

// product covers a matrix product with calls of the tile kernels.
func (c *compiler) product(stage *plan.Stage, sizes []int, dst, left, right view) {
	// A role that the stage lacks is played by an extra axis of length one.
	none := len(sizes)
	sizes = append(slices.Clone(sizes), 1)
	views := []view{dst, left, right}
	for i := range views {
		views[i].strides = append(slices.Clone(views[i].strides), 0)
	}
	longest := func(role plan.Role) int {
		return slices.MaxFunc(append(stage.AxesOf(role), none), func(a, b int) int { return sizes[a] - sizes[b] })
	}
	row := longest(plan.Row)
	column := longest(plan.Column)
	depth := longest(plan.Inner)
	outer := stage.AxesOf(plan.Outer)
	if sizes[column] > 1 && dst.strides[column] != 1 {
		outer = append(outer, column)
		column = none
	}
	otherInner := slices.DeleteFunc(stage.AxesOf(plan.Inner), func(axis int) bool { return axis == depth })

	each(sizes, outer, views, func(views []view) {
		shape := simd.Shape{
			simd.DstStride:    4 * views[0].strides[row],
			simd.AStride:      4 * views[1].strides[row],
			simd.BStride:      4 * views[2].strides[depth],
			simd.Depth:        sizes[depth],
			simd.ADepthStride: 4 * views[1].strides[depth],
		}
		if dst.region == plan.Gradient {
			shape[simd.Accumulate] = 1
		}
		each(sizes, otherInner, views, func(v []view) {
			for n := 0; n < sizes[column]; n += shape[simd.Columns] {
				for m := 0; m < sizes[row]; m += shape[simd.Rows] {
					var kernel simd.Kernel
					kernel, shape[simd.Rows], shape[simd.Columns] = c.set.Product(sizes[row]-m, sizes[column]-n)
					c.code = append(c.code, instruction{
						kernel: kernel,
						dst:    v[0].moved(row, m).moved(column, n).address(),
						a:      v[1].moved(row, m).address(),
						b:      v[2].moved(column, n).address(),
						shape:  shape,
					})
				}
			}
			shape[simd.Accumulate] = 1
		})
	})
}
