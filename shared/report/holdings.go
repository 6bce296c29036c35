package report

import (
	"iter"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// A positionChange is a fill, as far as risk goes.
type positionChange struct {
	time int64
	// lots is negative for a sale.
	lots trading.Lots
	// worth is what the smallest unit of Lots is worth at a price of 1, in the account's currency. It is 0 if the
	// ledger does not say, as one of format 1 does not where a position opens.
	worth float64
}

func newPositionChange(e *trading.Entry, in *trading.Instrument) positionChange {
	change := positionChange{time: e.Time, lots: trading.Lots(e.Side) * e.Lots}
	price := e.Price
	if e.Kind == trading.Closed {
		change.lots = -change.lots
		price = e.OpenPrice
	}
	change.worth = finite(e.Value.Float() / (float64(e.Lots) * in.PriceFloat(price)))
	return change
}

// An exposure is a position at the close of a bar, with the latest forecast.
type exposure struct {
	bar int
	// value is negative if the position is short.
	value    float64
	forecast market.Distribution
}

// holdings is what the account has held of one series, close by close.
type holdings struct {
	// closed has the closing time of each bar, and logs the log of its close.
	closed []int64
	logs   []float64
	// exposures has an element for each bar at whose close there was a position and a forecast.
	exposures []exposure
	// final is what is held after the last fill. Its value is 0 if nothing is.
	final exposure
}

// gather passes a series' rows on, and takes the holdings from them and from its fills. The forecasts are those of the
// horizon at an index.
func (h *holdings) gather(
	parts iter.Seq2[[]market.Calibrated, error], series market.Series, changes []positionChange, index int,
) iter.Seq2[[]market.Calibrated, error] {
	var held positionChange
	if first := slices.IndexFunc(changes, func(c positionChange) bool { return c.worth > 0 }); first >= 0 {
		held.worth = changes[first].worth
	}
	var forecast market.Distribution
	// exposureBefore applies the fills before a time, and values the position at the latest close.
	exposureBefore := func(time int64, price float64) exposure {
		for len(changes) > 0 && changes[0].time < time {
			held.lots += changes[0].lots
			if changes[0].worth > 0 {
				held.worth = changes[0].worth
			}
			changes = changes[1:]
		}
		if forecast.Variance == 0 {
			return exposure{}
		}
		return exposure{len(h.logs) - 1, float64(held.lots) * held.worth * price, forecast}
	}
	return func(yield func([]market.Calibrated, error) bool) {
		var price float64
		for rows, err := range parts {
			for i := range rows {
				row := &rows[i]
				if row.Usable() && row.Horizons[index].Variance > 0 {
					forecast = row.Horizons[index]
				}
				price = row.Close
				closed := series.Closes(row.Time)
				h.closed = append(h.closed, closed)
				h.logs = append(h.logs, math.Log(price))
				if e := exposureBefore(closed, price); e.value != 0 {
					h.exposures = append(h.exposures, e)
				}
			}
			if !yield(rows, err) {
				return
			}
		}
		h.final = exposureBefore(math.MaxInt64, price)
	}
}

// barAt is the last bar that had closed by a time, or -1. A right guess spares the search.
func (h *holdings) barAt(time int64, guess int) int {
	if guess >= 0 && h.closed[guess] == time {
		return guess
	}
	after, _ := slices.BinarySearch(h.closed, time+1)
	return after - 1
}

// exposureAt is that of the last bar that had closed by a time, or nil.
func (h *holdings) exposureAt(time int64) *exposure {
	byBar := func(e exposure, bar int) int { return e.bar - bar }
	at, found := slices.BinarySearchFunc(h.exposures, h.barAt(time, -1), byBar)
	if !found {
		return nil
	}
	return &h.exposures[at]
}
