package cpu

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/barcast/barcast/kernels/cpu/simd"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// A plan becomes a flat list of micro-kernel calls. A "view" is a strided place in a region, with a
// stride for each axis of the work at hand.

// The CPU's own regions follow the plan's.
const (
	temporaries = plan.Regions + iota // values within a stage
	packed                            // weights rearranged for the kernels, once for each update
	literals
	regions
)

// bases are the regions' addresses for one sample.
type bases [regions]unsafe.Pointer

type address struct {
	bytes  int32
	region plan.Region
}

type instruction struct {
	kernel    simd.Kernel
	dst, a, b address
	shape     simd.Shape
}

type code []instruction

func (c code) run(b *bases) {
	at := func(a address) *float32 { return (*float32)(unsafe.Add(b[a.region], a.bytes)) }
	for i := range c {
		in := &c[i]
		in.kernel(at(in.dst), at(in.a), at(in.b), &in.shape)
	}
}

type view struct {
	region  plan.Region
	offset  int
	strides []int
}

func (v view) address() address { return address{int32(4 * v.offset), v.region} }

func (v view) moved(axis, by int) view {
	v.offset += by * v.strides[axis]
	return v
}

// each calls visit with the views at every position along the given axes.
func each(sizes, axes []int, views []view, visit func([]view)) {
	if len(axes) == 0 {
		visit(views)
		return
	}
	for i := range sizes[axes[0]] {
		moved := slices.Clone(views)
		for j := range moved {
			moved[j] = moved[j].moved(axes[0], i)
		}
		each(sizes, axes[1:], moved, visit)
	}
}

// block is work seen as rows and columns, its last two axes, with as few axes before them as possible.
type block struct {
	sizes []int
	views []view
}

func newBlock(sizes []int, views ...view) block {
	b := block{[]int{1, 1}, make([]view, len(views))}
	for i, v := range views {
		b.views[i] = view{v.region, v.offset, []int{0, 1}}
	}
	for axis, size := range sizes {
		if size == 1 {
			continue
		}
		last := len(b.sizes) - 1
		merges := true
		for i, v := range views {
			if b.sizes[last] != 1 && b.views[i].strides[last] != size*v.strides[axis] {
				merges = false
			}
		}
		if !merges {
			b.sizes = append(b.sizes, 1)
			last++
		}
		b.sizes[last] *= size
		for i, v := range views {
			b.views[i].strides = append(b.views[i].strides[:last], v.strides[axis])
		}
	}
	return b
}

// formLetter is how simd.Set.Map names an operand that moves along a row by a step of 0 or 1.
func formLetter(step int) string {
	if step == 0 {
		return "S"
	}
	return "V"
}

// cacheLine is the number of values in one.
const cacheLine = 16

func (b block) columns() int { return b.sizes[len(b.sizes)-1] }

// rowAxis is the axis that a call takes beside the last. A longer one than the last but one means fewer calls, but
// only one along which the destination moves leaves the order of any sum as it is.
func (b block) rowAxis() int {
	row := len(b.sizes) - 2
	for axis := range len(b.sizes) - 2 {
		if b.sizes[axis] > b.sizes[row] && b.views[0].strides[axis] != 0 {
			row = axis
		}
	}
	return row
}

// adjacentAxis is the one along which a view's elements are adjacent, or -1.
func (b block) adjacentAxis(view int) int { return slices.Index(b.views[view].strides, 1) }

// step is how far a view moves along a row.
func (b block) step(view int) int { return b.views[view].strides[len(b.sizes)-1] }

// assembler appends calls to a list.
type assembler struct {
	set  simd.Set
	code code
	// temporary is the next free offset in temporaries, and peak its greatest value.
	temporary, peak int
}

// call covers a block with calls of one kernel. The first view is the destination.
func (a *assembler) call(kernel simd.Kernel, b block, shape simd.Shape) {
	a.callAlong(kernel, b, b.rowAxis(), len(b.sizes)-1, shape)
}

// callAlong is call with any two of the block's axes as its rows and columns.
func (a *assembler) callAlong(kernel simd.Kernel, b block, row, column int, shape simd.Shape) {
	shape[simd.Rows] = b.sizes[row]
	shape[simd.Columns] = b.sizes[column]
	for i, v := range b.views {
		shape[simd.DstStride+i] = 4 * v.strides[row]
	}
	var outer []int
	for axis := range b.sizes {
		if axis != row && axis != column {
			outer = append(outer, axis)
		}
	}
	each(b.sizes, outer, b.views, func(v []view) {
		a.code = append(a.code, instruction{kernel, v[0].address(), v[1].address(), v[len(v)-1].address(), shape})
	})
}

// dense is a view of fresh space at *next, in row-major order.
func dense(region plan.Region, next *int, sizes []int) view {
	v := view{region, *next, graph.Dense(sizes)}
	*next += (graph.Count(sizes) + cacheLine - 1) / cacheLine * cacheLine
	for axis, size := range sizes {
		if size == 1 {
			v.strides[axis] = 0
		}
	}
	return v
}

func (a *assembler) allocate(sizes []int) view {
	v := dense(temporaries, &a.temporary, sizes)
	a.peak = max(a.peak, a.temporary)
	return v
}

func (a *assembler) copy(sizes []int, dst, source view) {
	b := newBlock(sizes, dst, source)
	if b.step(0) == 1 && b.step(1) <= 1 {
		a.call(a.set.Map(graph.Copy, formLetter(b.step(1)), b.columns()), b, simd.Shape{})
		return
	}
	row := b.adjacentAxis(1)
	column := b.adjacentAxis(0)
	kernel := simd.Gather
	if row >= 0 && column >= 0 && row != column {
		kernel = a.set.Transpose(b.sizes[row], b.sizes[column])
	} else {
		row = b.rowAxis()
		column = len(b.sizes) - 1
	}
	shape := simd.Shape{simd.BStride: 4 * b.views[0].strides[column], simd.ADepthStride: 4 * b.views[1].strides[column]}
	a.callAlong(kernel, b, row, column, shape)
}

func (a *assembler) densify(sizes []int, source view) view {
	dst := a.allocate(sizes)
	a.copy(sizes, dst, source)
	return dst
}

// apply computes an element-wise operation, copying whichever views the kernels cannot walk.
func (a *assembler) apply(op graph.Op, sizes []int, dst view, args ...view) {
	b := newBlock(sizes, append([]view{dst}, args...)...)
	if b.step(0) != 1 {
		result := a.allocate(sizes)
		a.apply(op, sizes, result, args...)
		a.copy(sizes, dst, result)
		return
	}
	form := ""
	for i := range args {
		step := b.step(i + 1)
		form += formLetter(step)
		noneMoves := len(form) == len(args) && !strings.Contains(form, "V")
		if step > 1 || noneMoves {
			args[i] = a.densify(sizes, args[i])
			a.apply(op, sizes, dst, args...)
			return
		}
	}
	a.call(a.set.Map(op, form, b.columns()), b, simd.Shape{})
}

// fold reduces source into dst, which stands still along the reduced axes and holds the starting value.
func (a *assembler) fold(op graph.Op, sizes []int, dst, source view) {
	b := newBlock(sizes, dst, source)
	switch {
	case b.step(1) != 1:
		a.fold(op, sizes, dst, a.densify(sizes, source))
	case b.step(0) == 0 || b.columns() == 1:
		a.call(a.set.Reduce(op), b, simd.Shape{})
	default:
		a.apply(graph.Add, sizes, dst, dst, source)
	}
}
