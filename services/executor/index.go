package executor

import (
	"slices"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/trading"
)

// index finds series without a walk through them all.
type index struct {
	byName map[seriesName]int
	// exposed has every series with a position or an order, and perhaps some that have since become flat. listed
	// marks those that it has.
	exposed []int
	listed  []bool
	// closing is, for each series, the lots that have been ordered closed and are not yet filled.
	closing []trading.Lots
	// timesChecked is the last second in which the timing of every waiting bar was checked.
	timesChecked int64
}

// seriesName is a series as the ledger names it.
type seriesName struct{ symbol, timeframe string }

func newIndex(instruments []trading.Instrument) index {
	x := index{
		byName:  map[seriesName]int{},
		listed:  make([]bool, len(instruments)),
		closing: make([]trading.Lots, len(instruments)),
	}
	for series := range instruments {
		in := &instruments[series]
		x.byName[seriesName{in.Symbol, in.Timeframe.String()}] = series
	}
	return x
}

// SeriesOf implements broker.Account.
func (e *engine) SeriesOf(entry *trading.Entry) int {
	if series, found := e.index.byName[seriesName{entry.Symbol, entry.Timeframe}]; found {
		return series
	}
	return broker.NoSeries
}

func isFlat(book *trading.Book) bool { return book.Position == nil && book.Opening == nil }

// track brings the index up to date after a series has had an order placed, or a report applied.
func (e *engine) track(series int) {
	book := &e.Account.Books[series]
	e.index.closing[series] = book.Closing
	if !isFlat(book) && !e.index.listed[series] {
		e.index.listed[series] = true
		e.index.exposed = append(e.index.exposed, series)
	}
}

// Exposed implements broker.Account. The series are in order.
func (e *engine) Exposed() []int {
	e.tidyExposed()
	return e.index.exposed
}

// tidyExposed drops the series that have become flat, and sorts the rest. So the books add up their positions in the
// same order before and after a restart.
func (e *engine) tidyExposed() {
	x := &e.index
	if len(x.exposed) == 0 {
		return
	}
	x.exposed = slices.DeleteFunc(x.exposed, func(series int) bool {
		x.listed[series] = !isFlat(&e.Account.Books[series])
		return !x.listed[series]
	})
	slices.Sort(x.exposed)
}
