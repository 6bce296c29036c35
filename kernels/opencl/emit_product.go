package opencl

import (
	"fmt"
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

// The operands of a product's two factors.
const (
	left  = 0
	right = 1
)

// missing stands for an axis that a product lacks. No operand has a stride for it.
const missing = -1

// only is the axis with a role, and its length.
func (w *writer) only(role plan.Role) (axis, size int) {
	axes := w.AxesOf(role)
	if len(axes) == 0 {
		return missing, 1
	}
	axis = slices.MaxFunc(axes, func(a, b int) int { return w.Axes[a].Size - w.Axes[b].Size })
	return axis, w.Axes[axis].Size
}

// inDepth writes body inside the loops over all Inner axes. The longest goes innermost, by stride at
// a time, and body is given the coordinates with k as the one on that axis.
func (w *writer) inDepth(stride, unroll int, body func(at map[int]string)) {
	depth, size := w.only(plan.Inner)
	at := map[int]string{}
	for _, axis := range w.AxesOf(plan.Inner) {
		if axis != depth {
			at[axis] = fmt.Sprintf("k%d", axis)
			w.line("#pragma unroll 1")
			w.line("for (int %[1]s = 0; %[1]s < %[2]d; %[1]s++)", at[axis], w.Axes[axis].Size)
		}
	}
	at[depth] = "k"
	w.line("#pragma unroll %d", unroll)
	w.line("for (int k = 0; k < %d; k += %d) {", size, stride)
	body(at)
	w.line("}")
}

// product gives each lane a tile of the result. Every element is summed in order of depth, whatever the tile.
func (w *writer) product(t tuning) (units, cost int) {
	row, rows := w.only(plan.Row)
	column, columns := w.only(plan.Column)
	_, length := w.only(plan.Inner)
	elements := w.Count(plan.Outer) * rows * columns
	most := w.laneTile(t)
	perLane := max(min(elements/lanes, 4), min(elements/(lanes*t.warps), most.elements), 1)
	// A tile is width by height, and the result has some across and some down.
	width := widest(columns, min(perLane, most.width))
	height := min(perLane/width, rows, 4)
	across := columns / width
	down := ceilDiv(rows, height)
	tiles := w.Count(plan.Outer) * down * across

	tile, valid := w.bounded("unit * 32 + lane", tiles-1, tiles%lanes != 0)
	outer := w.index("(uint)%s / %d", tile, down*across)
	start := newPlace().with(w.split(outer, w.AxesOf(plan.Outer)), valid)
	start.axis = column
	start.width = width
	start.at[column] = w.index("(uint)%s %% %d * %d", tile, across, width)
	places := make([]place, height)
	for i := range places {
		index := fmt.Sprintf("(int)((uint)%s / %d %% %d) + %d", tile, across, down, i*down)
		m, valid := w.bounded(index, rows-1, (i+1)*down > rows)
		places[i] = start.along(row, m, valid)
		places[i].steps[0] = w.declare(floatType(width), "0.0f")
	}

	// What the steps read is asked for before the multiplication, as if by a loop of one iteration.
	finish := newLoopBody(nil, 0, earlyWords)
	w.capture(finish, func() { w.store(w.Stores, places) })
	w.fetchShared(finish, "once", "0")

	deep := widest(length, 4)
	w.inDepth(deep, max(min(16/(height+width), 4), most.unrolled), func(at map[int]string) {
		factors := w.rightBlock(start.with(at, ""), deep)
		for _, p := range places {
			run := w.downward(left, p.with(at, ""), deep)
			for k, factor := range factors {
				w.line("%s = fma((%s)(%s), %s, %[1]s);", p.steps[0], floatType(width), component(run, deep, k), factor)
			}
		}
	})
	w.line("%s%s", &finish.indices, &finish.work)
	cost = w.Count(plan.Inner)*(height*width+height+width) + height*width*(len(w.Steps)+len(w.Stores))
	return ceilDiv(tiles, lanes), cost
}

// downward reads a factor at some depths from a place on.
func (w *writer) downward(operand int, p place, deep int) string {
	p.axis, _ = w.only(plan.Inner)
	p.width = deep
	return w.declare(floatType(deep), w.load(operand, p))
}

// rightBlock gives the second factor's run of columns at each of some depths. The block is read in whichever
// direction its elements are adjacent.
func (w *writer) rightBlock(start place, deep int) []string {
	depth, _ := w.only(plan.Inner)
	factors := make([]string, deep)
	if deep == 1 || w.Operands[right].Strides[depth] != 1 {
		for k := range factors {
			p := start.along(depth, fmt.Sprintf("(k + %d)", k), "")
			factors[k] = w.declare(floatType(start.width), w.load(right, p))
		}
		return factors
	}
	columns := make([]string, start.width)
	for j := range columns {
		p := start.along(start.axis, fmt.Sprintf("(%s + %d)", start.at[start.axis], j), "")
		columns[j] = w.downward(right, p, deep)
	}
	for k := range factors {
		factors[k] = vector(start.width, func(j int) string { return component(columns[j], deep, k) })
	}
	return factors
}
