package network

import (
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network/predictors"
)

// Table is features in the form that a network reads on a device: a row for each bar. A joint network has a row for
// each closing time, with its nodes' bars side by side, and zeros for a node that has none.
type Table []float32

// A Span is what a bar is a sample of.
type Span int

// The weights learn from the Fitted bars, and are scored on the Validated ones.
const (
	Fitted Span = iota
	Validated
	spans
)

func (spec Spec) predictorLayout() predictors.Layout {
	return predictors.Layout{Horizons: len(spec.Horizons), Extra: len(spec.Extra)}
}

// returnsColumn starts the returns that followed a bar.
func (spec Spec) returnsColumn() int {
	if spec.Published() {
		return returnsColumn
	}
	return spec.predictorLayout().Width()
}

// spanColumn is 1 for a sample of a span. The published recipe has none.
func (spec Spec) spanColumn(span Span) int {
	return spec.returnsColumn() + len(spec.Horizons) + int(span)
}

// BarWidth is the number of values of one bar.
func (spec Spec) BarWidth() int {
	if spec.Published() {
		return padded(returnsColumn + len(spec.Horizons))
	}
	return padded(spec.spanColumn(spans))
}

// RowWidth is the number of values in a row.
func (spec Spec) RowWidth() int { return spec.BarWidth() * spec.NodeCount() }

// Rows is the number of rows in a table.
func (spec Spec) Rows(t Table) int { return len(t) / spec.RowWidth() }

// Pad appends empty rows.
func (spec Spec) Pad(t Table, rows int) Table { return append(t, make(Table, rows*spec.RowWidth())...) }

// Tail is the last rows, or all if there are fewer.
func (spec Spec) Tail(t Table, rows int) Table { return t[max(len(t)-rows*spec.RowWidth(), 0):] }

// Bar is the values of one node in a row.
func (spec Spec) Bar(t Table, row, node int) []float32 {
	width := spec.BarWidth()
	return t[(row*spec.NodeCount()+node)*width:][:width]
}

// Describe fills in the values of a bar. It must be given every bar of a series in turn, with the same state. It gives
// the log return that the network calls 1 at each horizon, which is 0 in a market that has stood still.
func (spec Spec) Describe(
	state *predictors.State, series market.Series, row *market.Features, bar []float32,
) (units []float64) {
	clear(bar)
	if spec.Published() {
		describePublished(&row.Inputs, bar)
		return spec.PublishedUnits(row.Volatility)
	}
	return state.Next(row, series, spec.Horizons, bar[:spec.returnsColumn()])
}

// Returns is where a bar holds, for training, the log return that followed it at each horizon, in its unit.
func (spec Spec) Returns(bar []float32) []float32 {
	return bar[spec.returnsColumn():][:len(spec.Horizons)]
}

// Mark makes a bar a sample of a span.
func (spec Spec) Mark(bar []float32, span Span) {
	if !spec.Published() {
		bar[spec.spanColumn(span)] = 1
	}
}

// Excerpt is data in which the streams of a forward pass take some rows side by side, or one stream takes
// them in turn. It holds only what their windows read.
func (spec Spec) Excerpt(t Table, rows []int32) backend.Data {
	width := spec.RowWidth()
	data := backend.Data{Stride: 1, Streams: len(rows)}
	for i, row := range rows {
		first := int(row) + 1 - spec.History()
		if i > 0 && rows[i-1] < row {
			first = max(first, int(rows[i-1])+1)
		}
		data.Rows = append(data.Rows, t[first*width:(int(row)+1)*width]...)
		data.Positions = append(data.Positions, int32(len(data.Rows)/width-1))
	}
	return data
}

// around is the rows that a training sample reads.
func (spec Spec) around(t Table, row int) []float32 {
	return t[(row+1-spec.History())*spec.RowWidth() : (row+1+spec.Reach())*spec.RowWidth()]
}
