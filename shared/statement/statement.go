// Package statement makes an account's ledger of a list of trades that were made elsewhere, so that it can be judged
// as a run's is.
package statement

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/trading"
)

// Statement is a trader's history, as a file gives it.
type Statement struct {
	Name   string
	Trades []Trade
	// Zone is the clock that the times were on, as in a Listing.
	Zone string
	// DatesOnly says that no time has a time of day.
	DatesOnly bool
	// Deposit is the most money that had been paid in and not taken out, or zero if the file does not say.
	// Transfers counts the payments in and out.
	Deposit   float64
	Transfers int
	// Currency is the account's, if the file says.
	Currency string
	// StillOpen has the trades that had not closed. Only their openings count.
	StillOpen []Trade
	// Charges is the sum of the costs that belong to no trade, such as a monthly commission. It is negative.
	Charges float64
	// InUnits says that the sizes are shares, coins or units of currency, and not lots.
	InUnits bool
}

// Trade is a position, or a part of one, from its opening to its closing. A price or a profit that the file does not
// give is NaN, and a stop or a target zero.
type Trade struct {
	Symbol                string
	Side                  trading.Side
	Lots                  float64
	Opened, Closed        int64
	OpenPrice, ClosePrice float64
	Stop, Target          float64
	// Gross is the profit before the commission and the swap. Those are negative where they are costs.
	Gross, Commission, Swap float64
}

// move is how far the price went the trade's way.
func (t *Trade) move() float64 { return float64(t.Side) * (t.ClosePrice - t.OpenPrice) }

// pointValues gives, for each symbol whose trades show it, what a move of 1 in the price earns one lot.
func pointValues(trades []Trade) map[string]float64 {
	seen := map[string][]float64{}
	for i := range trades {
		t := &trades[i]
		if value := t.Gross / (t.move() * t.Lots); value > 0 && !math.IsInf(value, 0) {
			seen[t.Symbol] = append(seen[t.Symbol], value)
		}
	}
	medians := map[string]float64{}
	for symbol, values := range seen {
		slices.Sort(values)
		medians[symbol] = values[len(values)/2]
	}
	return medians
}
