package opencl

import (
	"math/bits"
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

// A gradientTile is the work of one work-group, as tile_t in gradient.cl.
type gradientTile struct {
	Factors                               [2]gradientFactor
	Depth, Part, Parts                    int32
	Reciprocal, Shift                     uint32
	Result, RowStride, ColumnStride, Bias int32
	_                                     [3]int32
}

type gradientFactor struct{ Offset, Length, SideStride, DepthStride int32 }

// These are the operands of a plan.BatchDepth stage after its factors.
const (
	resultOperand = 2
	biasOperand   = 3
)

// writeGradient writes what gradient.cl needs beside the tile.
func (w *tileWriter) writeGradient(p *plan.Plan) {
	w.defineNumber("TOTALS", 1)
	// Small tiles wait for memory anyway, so they have one form for all depths.
	w.defineNumber("RAGGED", truth(w.tile.rows <= 64 || w.size(w.depthAxes[1:])%w.tile.depth != 0))
	w.defineNumber("SCRATCH", p.Scratch+p.Fast)
	w.text.WriteString(tileSource + gradientSource)
}

// stride is an operand's along the last of some axes.
func (w *tileWriter) stride(operand int, axes []int) int {
	if len(axes) == 0 {
		return 0
	}
	return w.Operands[operand].Strides[axes[len(axes)-1]]
}

// start is an operand's offset at an index over the Outer axes.
func (w *tileWriter) start(operand, outer int) int {
	offset := w.Operands[operand].Offset
	for _, axis := range slices.Backward(w.outerAxes) {
		offset += outer % w.Axes[axis].Size * w.Operands[operand].Strides[axis]
		outer /= w.Axes[axis].Size
	}
	return offset
}

// turns is how many a product's whole depth takes.
func (w *tileWriter) turns() int { return ceilDiv(w.size(w.depthAxes), w.tile.depth) }

// tiles is how many cover a product's result.
func (w *tileWriter) tiles() int {
	return w.size(w.outerAxes) * ceilDiv(w.size(w.rowAxes), w.tile.rows) * ceilDiv(w.size(w.columnAxes), w.tile.columns)
}

// gradientTiles cuts a product's depth into parts, makes room for their results, and lists the tiles of each.
func (a *assembly) gradientTiles(w *tileWriter, parts int) []gradientTile {
	rows := w.size(w.rowAxes)
	size := plan.Aligned(w.size(w.outerAxes) * rows * w.size(w.columnAxes))
	weight := w.Operands[resultOperand].Offset
	result := a.addBatchedGradient(weight, size, parts)
	bias := -1
	if len(w.Operands) > biasOperand {
		bias = a.addBatchedGradient(w.Operands[biasOperand].Offset, plan.Aligned(rows), parts)
	}
	var tiles []gradientTile
	for part := range parts {
		for i := range w.tiles() {
			t, row, column := w.gradientTile(i)
			t.Part = int32(part)
			t.Parts = int32(parts)
			t.Result += int32(result + part*size - weight)
			if bias >= 0 && column == 0 {
				t.Bias = int32(bias + part*plan.Aligned(rows) + row)
			}
			tiles = append(tiles, t)
		}
	}
	return tiles
}

// gradientTile is one of the product's tiles, with its result among the weights, and its first row and column.
func (w *tileWriter) gradientTile(index int) (t gradientTile, row, column int) {
	across := ceilDiv(w.size(w.columnAxes), w.tile.columns)
	down := ceilDiv(w.size(w.rowAxes), w.tile.rows)
	column = index % across * w.tile.columns
	row = index / across % down * w.tile.rows
	outer := index / across / down
	ownDepth := w.depthAxes[1:]
	factor := func(operand int, axes []int, first int) gradientFactor {
		return gradientFactor{
			Offset:      int32(w.start(operand, outer) + first*w.stride(operand, axes)),
			Length:      int32(w.size(axes) - first),
			SideStride:  int32(w.stride(operand, axes)),
			DepthStride: int32(w.stride(operand, ownDepth)),
		}
	}
	depth := w.size(ownDepth)
	shift := 31 + bits.Len(uint(depth-1)) // The division is then exact for all that an int holds.
	rowStride := w.stride(resultOperand, w.rowAxes)
	columnStride := w.stride(resultOperand, w.columnAxes)
	return gradientTile{
		Factors:      [2]gradientFactor{factor(left, w.rowAxes, row), factor(right, w.columnAxes, column)},
		Depth:        int32(depth),
		Reciprocal:   uint32(ceilDiv(1<<shift, depth)),
		Shift:        uint32(shift),
		Result:       int32(w.start(resultOperand, outer) + row*rowStride + column*columnStride),
		RowStride:    int32(rowStride),
		ColumnStride: int32(columnStride),
		Bias:         -1,
	}, row, column
}

// longestPart is the most turns that a work-group should take, so that the tiles of some products fill the device in
// even waves. The products must be in order of their turns, the most first.
func (t tuning) longestPart(products []*tileWriter) int {
	const storing = 8 // Storing a tile, and reading it again, takes as long as this many turns.
	resident := t.units * products[0].tile.neighbours
	duration := func(longest int) (turns int) {
		started := 0
		for _, w := range products {
			parts := ceilDiv(w.turns(), longest)
			waves := ceilDiv(started+parts*w.tiles(), resident) - ceilDiv(started, resident)
			turns += waves * (ceilDiv(w.turns(), parts) + storing)
			started += parts * w.tiles()
		}
		return max(turns, longest+storing)
	}
	best := products[0].turns()
	for longest := best; longest >= 2; longest = longest * 31 / 32 {
		if duration(longest) < duration(best) {
			best = longest
		}
	}
	return best
}
