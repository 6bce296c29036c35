package network

import (
	"math"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/market"
)

// The columns of a Table. Those read as vectors start on multiples of four.
const (
	concatDiffColumn = 0
	validColumn      = concatDiffColumn + 2*market.BarValues
	harmonicsColumn  = validColumn + 2
	presentColumn    = harmonicsColumn + market.Harmonics
	returnsColumn    = presentColumn + market.BarValues
	rowWidth         = returnsColumn + Horizons
)

// Table is features in the form that the networks read on a device: a row for each bar.
type Table []float32

// Rows is the number of rows.
func (t Table) Rows() int { return len(t) / rowWidth }

// Pad appends empty rows, which stand for the time before a series' first usable bar.
func (t Table) Pad(rows int) Table { return append(t, make(Table, rows*rowWidth)...) }

// Tail is the last rows, or all if there are fewer.
func (t Table) Tail(rows int) Table { return t[max(len(t)-rows*rowWidth, 0):] }

// Append adds a usable bar.
func (t Table) Append(inputs *market.Inputs) Table {
	var row [rowWidth]float32
	copy(row[concatDiffColumn:], inputs.ConcatDiff[:])
	copy(row[harmonicsColumn:], inputs.Harmonics[:])
	row[validColumn] = 1
	for i := range market.BarValues {
		if inputs.Missing&(1<<i) == 0 {
			row[presentColumn+i] = 1
		}
	}
	return append(t, row[:]...)
}

// SetReturn records, for training, the log return that followed a row at one of the horizons.
func (t Table) SetReturn(row, horizonIndex int, standardised float64) {
	t[row*rowWidth+returnsColumn+horizonIndex] = float32(standardised)
}

// ReturnUnit is the log return that a network calls 1.
func ReturnUnit(volatility float64, horizon int) float64 {
	return volatility * math.Sqrt(float64(horizon))
}

// A reader gives a block of a Table, as graph.Graph.Window does.
type reader func(firstRow, rows, firstColumn, columns int) tensor

// Excerpt is data in which the streams of a forward pass take some rows side by side, or one stream takes
// them in turn. It holds only what their windows read.
func (spec Spec) Excerpt(t Table, rows []int32) backend.Data {
	data := backend.Data{Stride: 1, Streams: len(rows)}
	for i, row := range rows {
		first := int(row) + 1 - spec.History()
		if i > 0 && rows[i-1] < row {
			first = max(first, int(rows[i-1])+1)
		}
		data.Rows = append(data.Rows, t[first*rowWidth:(int(row)+1)*rowWidth]...)
		data.Positions = append(data.Positions, int32(len(data.Rows)/rowWidth-1))
	}
	return data
}

// around is the rows that a training sample reads.
func (spec Spec) around(t Table, row int) []float32 {
	return t[(row+1-spec.History())*rowWidth : (row+1+spec.Reach())*rowWidth]
}

// past is the part of a Batch that a forecast needs.
func (spec Spec) past(read reader) Batch {
	window := func(column, columns int) tensor { return read(1-spec.History(), spec.History(), column, columns) }
	return Batch{
		ConcatDiff: window(concatDiffColumn, 2*market.BarValues),
		Harmonics:  window(harmonicsColumn, market.Harmonics),
		Valid:      window(validColumn, 1),
	}
}

// window adds the part that a loss needs.
func (spec Spec) window(read reader) Batch {
	batch := spec.past(read)
	batch.Future = read(1, spec.Reach(), concatDiffColumn, market.BarValues)
	batch.Present = read(1, spec.Reach(), presentColumn, market.BarValues)
	batch.Returns = read(0, 1, returnsColumn, Horizons)
	return batch
}
