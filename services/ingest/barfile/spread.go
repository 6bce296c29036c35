package barfile

import (
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

// A spreadUnit is what a file counts its spreads in.
type spreadUnit int

const (
	inPoints spreadUnit = iota // A point is one unit of a price's last digit.
	inPips
	inPrice
)

// spreadEvidence is what a segment's first spreads show of their unit.
type spreadEvidence struct {
	// stated is the unit if nothing is wanted.
	stated spreadUnit
	// wanted is how many more spreads are to be looked at.
	wanted int
	values []float64
	price  float64
	// fractional says that some are no whole numbers, or are written as prices are.
	fractional bool
}

func newSpreadEvidence(g *group, heading string) spreadEvidence {
	switch {
	case g.columns[ask] != absent:
		return spreadEvidence{stated: inPrice}
	case strings.Contains(plain(heading), "pip"):
		return spreadEvidence{stated: inPips}
	}
	return spreadEvidence{wanted: market.WarmUp}
}

func (e *spreadEvidence) add(bar market.Bar, writtenDecimals int) {
	e.wanted--
	e.values = append(e.values, bar.Spread)
	e.price = bar.Close
	e.fractional = e.fractional || writtenDecimals >= 2 || bar.Spread != math.Round(bar.Spread)
}

// unit takes whole numbers for points. Others are prices if that makes them a likely spread, and else a mean of
// points, unless they are too small for that.
func (e *spreadEvidence) unit(digits int) spreadUnit {
	if !e.fractional {
		return e.stated
	}
	usual := slices.Sorted(slices.Values(e.values))[len(e.values)/2]
	fewPoints := usual*math.Pow10(digits) <= 50 && usual < e.price/10
	switch {
	case usual < 0.003*e.price || fewPoints || usual < 0.1:
		return inPrice
	case usual < 3 && hasPipettes(digits):
		return inPips
	}
	return inPoints
}

// hasPipettes reports whether prices with some digits have one more than the pip, as most currency pairs do.
func hasPipettes(digits int) bool { return digits == 3 || digits == 5 }

// spreadScale gives what turns a unit into the points of a Bar, for a file whose prices have some digits.
func spreadScale(unit spreadUnit, fileDigits, barDigits int) float64 {
	if unit == inPrice {
		return math.Pow10(barDigits)
	}
	if unit == inPips && hasPipettes(fileDigits) {
		fileDigits--
	}
	return math.Pow10(barDigits - fileDigits)
}
