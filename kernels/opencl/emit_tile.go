package opencl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/plan"
)

// A batched product becomes a kernel of its own: some definitions, then tile.cl, then rows.cl or gradient.cl. Offsets
// come from the launch, so products of the same form share one kernel, and those of one wave share one launch.

// A panelLayout is how a factor is copied to its panels.
type panelLayout struct {
	// deep is set where the lines run along the depth, and vectors where a run of them is one copy.
	deep, vectors bool
}

// A tileWriter writes the kernel of a batched product. Its stage has the samples of a round as its first axis.
type tileWriter struct {
	writer
	tile tile
	// The first axis is among the rowAxes or the depthAxes.
	rowAxes, columnAxes, depthAxes, outerAxes []int
}

// emitTile writes a batched stage's kernel.
func emitTile(stage *plan.Stage, p *plan.Plan, t tuning) *tileWriter {
	w := newTileWriter(stage, p, t)
	fmt.Fprintf(w.text, "typedef %s element;\n", elementType(t.half))
	w.defineNumber("HALF", truth(t.half))
	w.defineNumber("TILE_ROWS", w.tile.rows)
	w.defineNumber("TILE_COLUMNS", w.tile.columns)
	w.defineNumber("TILE_DEPTH", w.tile.depth)
	w.defineNumber("WARPS_DOWN", w.tile.warpsDown)
	w.defineNumber("WARPS_ACROSS", w.tile.warpsAcross)
	w.defineNumber("SLOTS", w.tile.slots)
	w.defineNumber("KEPT", w.tile.kept)
	for operand, name := range factorNames {
		layout := w.layout(operand, t)
		w.defineNumber(name+"_BYTES", elementBytes(w.Operands[operand].Half))
		w.defineNumber(name+"_DEEP", truth(layout.deep))
		w.defineNumber(name+"_VECTORS", truth(layout.vectors))
	}
	if stage.Batching == plan.BatchDepth {
		w.writeGradient(p)
	} else {
		w.writeRows(t)
	}
	return w
}

var factorNames = [2]string{"LEFT", "RIGHT"}

func newTileWriter(stage *plan.Stage, p *plan.Plan, t tuning) *tileWriter {
	w := &tileWriter{writer: writer{Stage: *stage, text: &strings.Builder{}}, tile: t.tileFor(stage, stage.Batching)}
	samples := plan.Axis{Size: t.groups, Role: plan.Row}
	if stage.Batching == plan.BatchDepth {
		samples.Role = plan.Inner
	}
	w.Axes = append([]plan.Axis{samples}, w.Axes...)
	w.Operands = slices.Clone(w.Operands)
	for i, o := range w.Operands {
		stride := 0
		if o.Region == plan.Scratch {
			stride = (p.Scratch + p.Fast) * 4 / elementBytes(o.Half)
		}
		w.Operands[i].Strides = append([]int{stride}, o.Strides...)
	}
	if t.half {
		w.useHalfWeights(t.halves)
	}
	w.rowAxes = w.AxesOf(plan.Row)
	w.columnAxes = w.AxesOf(plan.Column)
	w.depthAxes = w.AxesOf(plan.Inner)
	w.outerAxes = w.AxesOf(plan.Outer)
	return w
}

func elementBytes(half bool) int {
	if half {
		return 2
	}
	return 4
}

func elementType(half bool) string {
	if half {
		return "ushort"
	}
	return "float"
}

func truth(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (w *tileWriter) define(name, value string) { fmt.Fprintf(w.text, "#define %s %s\n", name, value) }

func (w *tileWriter) defineNumber(name string, value int) { w.define(name, fmt.Sprint(value)) }

// size is the number of positions along some axes.
func (w *tileWriter) size(axes []int) int {
	size := 1
	for _, axis := range axes {
		size *= w.Axes[axis].Size
	}
	return size
}

// adjacentAxis is the last of some axes, if an operand's elements are adjacent along it, and otherwise missing.
func (w *tileWriter) adjacentAxis(operand int, axes []int) int {
	if len(axes) == 0 || w.Operands[operand].Strides[axes[len(axes)-1]] != 1 {
		return missing
	}
	return axes[len(axes)-1]
}

// sideAxes are a factor's rows or columns.
func (w *tileWriter) sideAxes(operand int) []int {
	if operand == left {
		return w.rowAxes
	}
	return w.columnAxes
}

func (w *tileWriter) layout(operand int, t tuning) panelLayout {
	o := w.Operands[operand]
	adjacent := w.adjacentAxis(operand, w.sideAxes(operand))
	deep := adjacent == missing
	if deep {
		adjacent = w.adjacentAxis(operand, w.depthAxes)
	}
	inRuns := adjacent != missing && w.Axes[adjacent].Size%8 == 0 && w.isVector(o, place{axis: adjacent, width: 8})
	return panelLayout{deep: deep, vectors: t.half && o.Half && inRuns}
}
