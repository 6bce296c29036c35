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
	if w.Pooled {
		w.line("#pragma unroll 1")
		w.line("for (int sample = 0; sample < pooled; sample++, %s, %s)", w.nextSample(left, "1"), w.nextSample(right, "1"))
		defer w.line("%s, %s;", w.nextSample(left, "-pooled"), w.nextSample(right, "-pooled"))
	}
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

// nextSample moves an operand on by some samples' scratch.
func (w *writer) nextSample(operand int, samples string) string {
	return fmt.Sprintf("p%d += (long)%s * (SCRATCH + FAST) * 4 / (long)sizeof *p%[1]d", operand, samples)
}

// product gives each lane a tile of the result. Every element is summed in order of depth, whatever the tile.
func (w *writer) product(t tuning) (units, cost int) {
	row, rows := w.only(plan.Row)
	column, columns := w.only(plan.Column)
	depth, length := w.only(plan.Inner)
	elements := w.Count(plan.Outer) * rows * columns
	perLane := max(min(elements/lanes, 4), min(elements/(lanes*t.teams), 16), 1)
	width, deep := widest(columns, min(perLane, 4)), widest(length, 4)
	height := min(perLane/width, rows, 4)
	across, down := columns/width, ceilDiv(rows, height)
	tiles := w.Count(plan.Outer) * down * across

	tile, valid := w.bounded("unit * 32 + lane", tiles-1, tiles%lanes != 0)
	start := newPlace().with(w.split(w.declare("int", fmt.Sprintf("(uint)%s / %d", tile, down*across)), w.AxesOf(plan.Outer)), valid)
	start.axis, start.width = column, width
	start.at[column] = w.declare("int", fmt.Sprintf("(uint)%s %% %d * %d", tile, across, width))
	places := make([]place, height)
	for i := range places {
		m, valid := w.bounded(fmt.Sprintf("(int)((uint)%s / %d %% %d) + %d", tile, across, down, i*down), rows-1, (i+1)*down > rows)
		places[i] = start.with(map[int]string{row: m}, valid)
		places[i].steps[0] = w.declare(floatType(width), "0.0f")
	}

	w.inDepth(deep, min(max(16/(height+width), 2), 4), func(at map[int]string) {
		downward := func(operand int, p place) string {
			p = p.with(at, "")
			p.axis, p.width = depth, deep
			return w.declare(floatType(deep), w.load(operand, p))
		}
		// The second factor's block is read in whichever direction its elements are adjacent.
		factors, byColumn := make([]string, deep), make([]string, width)
		if deep > 1 && w.Operands[right].Strides[depth] == 1 {
			for j := range byColumn {
				byColumn[j] = downward(right, start.with(map[int]string{column: fmt.Sprintf("(%s + %d)", start.at[column], j)}, ""))
			}
		}
		for k := range factors {
			if byColumn[0] != "" {
				factors[k] = vector(width, func(j int) string { return component(byColumn[j], deep, k) })
			} else {
				factors[k] = w.declare(floatType(width), w.load(right, start.with(at, "").with(map[int]string{depth: fmt.Sprintf("(k + %d)", k)}, "")))
			}
		}
		for _, p := range places {
			run := downward(left, p)
			for k, factor := range factors {
				w.line("%s = fma((%s)(%s), %s, %[1]s);", p.steps[0], floatType(width), component(run, deep, k), factor)
			}
		}
	})
	w.store(w.Stores, places)
	return ceilDiv(tiles, lanes), w.Count(plan.Inner)*(height*width+height+width) + height*width*(len(w.Steps)+len(w.Stores))
}
