package opencl

import (
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

// writeRows writes what rows.cl needs beside the tile.
func (w *tileWriter) writeRows(t tuning) {
	w.defineNumber("TOTALS", 0)
	w.defineNumber("OPERANDS", len(w.Operands))
	w.defineNumber("OUTERS", w.size(w.outerAxes))
	w.defineNumber("ROWS", w.size(w.rowAxes[1:]))
	w.defineNumber("COLUMNS", w.size(w.columnAxes))
	w.defineNumber("DEPTH", w.size(w.depthAxes))
	w.defineFactor(left, w.tile.rows, t)
	w.defineFactor(right, w.tile.columns, t)
	w.writePrefetch()
	w.writeFinish(t)
	w.text.WriteString(tileSource + rowsSource)
}

// offset is an expression for how far an operand has moved at a row-major index over some axes.
func (w *tileWriter) offset(operand int, axes []int, index string) string {
	sum := "0"
	for i, axis := range axes {
		coordinate := fmt.Sprintf("(uint)(%s) / %d", index, w.size(axes[i+1:]))
		if i > 0 {
			coordinate += fmt.Sprintf(" %% %d", w.Axes[axis].Size)
		}
		if stride := w.Operands[operand].Strides[axis]; stride != 0 {
			sum += fmt.Sprintf(" + (long)(%s) * %d", coordinate, stride)
		}
	}
	return "(" + sum + ")"
}

// offsetInTile is the offset of a run, some way after the first index of a tile. It stays inside the axes.
func (w *tileWriter) offsetInTile(operand int, axes []int, first, within string, tile, run int) string {
	if len(axes) == 0 {
		return "0"
	}
	last := axes[len(axes)-1]
	if w.Axes[last].Size%tile != 0 {
		return w.offset(operand, axes, fmt.Sprintf("min((%s) + (%s), %d)", first, within, w.size(axes)-run))
	}
	// No tile crosses the end of the last axis, so the divisions are the same for all its threads.
	return fmt.Sprintf("%s + (%s) * %dL", w.offset(operand, axes, first), within, w.Operands[operand].Strides[last])
}

// pointer is an expression for an operand's place in the first sample, at the work-group's place on the Outer axes.
func (w *tileWriter) pointer(operand int) string {
	o := w.Operands[operand]
	return fmt.Sprintf("(global %s *)%s + offsets[%d] + %s",
		elementType(o.Half), regionNames[o.Region], operand, w.offset(operand, w.outerAxes, "outer"))
}

func (w *tileWriter) defineFactor(operand, tileSide int, t tuning) {
	layout := w.layout(operand, t)
	sideRun := 1
	depthRun := 1
	if layout.vectors && layout.deep {
		depthRun = 8
	} else if layout.vectors {
		sideRun = 8
	}
	w.define(factorNames[operand], w.pointer(operand))
	w.define(factorNames[operand]+"_AT(first_side, side, first_depth, depth)", fmt.Sprintf("(%s + %s)",
		w.offsetInTile(operand, w.sideAxes(operand), "first_side", "side", tileSide, sideRun),
		w.offsetInTile(operand, w.depthAxes, "first_depth", "depth", w.tile.depth, depthRun)))
}

// rowParameters are those of both functions that rows.cl calls.
const rowParameters = "global const int *offsets, global float *restrict scratch, " +
	"global float *restrict weights, global float *restrict tables, int outer, int first_row, int first_column"

// declarePointer points at an operand in the tile's first column.
func (w *tileWriter) declarePointer(operand int) {
	w.line("global %s *p%d = %s + %s;", elementType(w.Operands[operand].Half), operand, w.pointer(operand),
		w.offset(operand, w.columnAxes, "first_column"))
}

// writePrefetch has the cache fetch the rows that the steps after a tile will read.
func (w *tileWriter) writePrefetch() {
	const cacheLine = 128
	w.line("INLINE void prefetch_rows(%s) {", rowParameters)
	for _, step := range w.Steps {
		if step.Op != plan.Load {
			continue
		}
		operand := step.Args[0]
		o := w.Operands[operand]
		if o.Region != plan.Scratch || w.adjacentAxis(operand, w.columnAxes) == missing {
			continue
		}
		perLine := cacheLine / elementBytes(o.Half)
		lines := ceilDiv(min(w.tile.columns, w.size(w.columnAxes)), perLine)
		row := w.offsetInTile(operand, w.rowAxes, "first_row", fmt.Sprint("i / ", lines), w.tile.rows, 1)
		w.declarePointer(operand)
		w.line("for (int i = get_local_id(0); i < %d; i += %d)", w.tile.rows*lines, w.tile.threads())
		w.line("  PREFETCH_FAR(p%d + %s + i %% %d * %d);", operand, row, lines, perLine)
	}
	w.line("}")
}

// writeFinish writes the steps and stores that follow the product, as a sweep along the tile's rows.
func (w *tileWriter) writeFinish(t tuning) {
	w.line("INLINE void finish_rows(%s, local element *p0, int warp, int lane) {", rowParameters)
	for operand := right + 1; operand < len(w.Operands); operand++ {
		w.declarePointer(operand)
	}
	const registersPerRun, mostTogether = 62, 8
	sweep := &writer{Stage: w.rowSweep(t), text: w.text, heldRuns: w.tile.registers() / registersPerRun}
	sweep.origins = map[int]string{0: fmt.Sprintf("-first_row * %d + ", w.tile.columns+8)}
	r := sweep.newReducer(t)
	units := 0
	body := newLoopBody(sweep.AxesOf(plan.Outer), w.tile.registers()/4, 0)
	sweep.capture(body, func() { units, _ = r.unit() })
	rowsPerUnit := lanes / r.share
	perTile := w.tile.rows / rowsPerUnit
	perWarp := ceilDiv(perTile, w.tile.threads()/lanes)
	w.line("const int tile = first_row / %d, first = tile + warp * %d;", rowsPerUnit, perWarp)
	w.line("const int end = min(first + %d, min(tile + %d, %d));", perWarp, perTile, units)
	sweep.loopInBatches(body, "first", "end", min(perWarp, mostTogether))
	w.line("}")
}

// rowSweep is the stage without its product, whose place as step and operand 0 the tile in local memory takes. The
// rows become Outer axes, and the tile's columns the Inner one. Axes that the pointers have already moved along stay,
// with a length of one, since their strides decide what is aligned.
func (w *tileWriter) rowSweep(t tuning) plan.Stage {
	column := w.columnAxes[0]
	columns := w.Axes[column].Size
	sweep := plan.Stage{Stores: w.Stores, Steps: slices.Clone(w.Steps), Operands: slices.Clone(w.Operands)}
	for i := range sweep.Operands {
		sweep.Operands[i].Strides = nil
	}
	sweep.Operands[0] = plan.Operand{Region: plan.Fast, Half: t.half}
	addAxis := func(axis plan.Axis, from, scale, tileStride int) {
		sweep.Axes = append(sweep.Axes, axis)
		for i, o := range w.Operands {
			stride := scale * o.Strides[from]
			if i == 0 {
				stride = tileStride
			}
			sweep.Operands[i].Strides = append(sweep.Operands[i].Strides, stride)
		}
	}
	for i, axis := range w.rowAxes {
		addAxis(plan.Axis{Size: w.Axes[axis].Size}, axis, 1, w.size(w.rowAxes[i+1:])*(w.tile.columns+8))
	}
	for _, axis := range w.outerAxes {
		addAxis(plan.Axis{Size: 1}, axis, 1, 0)
	}
	addAxis(plan.Axis{Size: 1}, column, widest(columns, math.MaxInt), 0)
	addAxis(plan.Axis{Size: min(columns, w.tile.columns), Role: plan.Inner}, column, 1, 1)

	sweep.Steps[0] = plan.Step{Op: plan.Load, Args: []int{0}}
	markVarying(sweep.Steps, sweep.Varies)
	return sweep
}

// partsFor is how many work-groups should go down the same columns of some products, so as to fill the device.
func (t tuning) partsFor(w *tileWriter, jobs int) int {
	down := ceilDiv(w.size(w.rowAxes), w.tile.rows)
	across := jobs * w.tiles() / down
	resident := t.units * w.tile.neighbours
	// Starting a work-group takes about half as long as a tile.
	duration := func(parts int) int { return ceilDiv(parts*across, resident) * (2*ceilDiv(down, parts) + 1) }
	best := 1
	for parts := 2; parts <= min(down, resident); parts++ {
		if duration(parts) < duration(best) {
			best = parts
		}
	}
	return best
}
