package network

import (
	"math"

	"github.com/barcast/barcast/kernels/graph"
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

func (spec Spec) past(g *graph.Graph) Batch {
	window := func(column, columns int) tensor { return g.Window(1-spec.History(), spec.History(), column, columns) }
	return Batch{
		ConcatDiff: window(concatDiffColumn, 2*market.BarValues), Harmonics: window(harmonicsColumn, market.Harmonics), Valid: window(validColumn, 1),
	}
}

func (spec Spec) window(g *graph.Graph) Batch {
	batch := spec.past(g)
	batch.Future = g.Window(1, spec.Reach(), concatDiffColumn, market.BarValues)
	batch.Present = g.Window(1, spec.Reach(), presentColumn, market.BarValues)
	batch.Returns = g.Window(0, 1, returnsColumn, Horizons)
	return batch
}
