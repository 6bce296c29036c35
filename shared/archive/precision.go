package archive

import (
	"context"
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// A series' precision is that of its first WarmUp bars, however they came. Its spreads are counted in points, whose
// size follows from that precision. So a merge converts the spreads of a source that has other digits, and converts
// the stored ones if it gives the series a new beginning with other digits.

// SpreadIn gives a spread in points of other digits.
func SpreadIn(spread float64, fromDigits, toDigits int) float64 {
	if toDigits < fromDigits {
		return spread / math.Pow10(fromDigits-toDigits)
	}
	return spread * math.Pow10(toDigits-fromDigits)
}

// precision is how one merge treats digits and spreads.
type precision struct {
	// listing is the series' after the merge. If it is unsettled, the merged bars may still add to it.
	listing   market.Listing
	unsettled bool
	// These are the digits of the points of the given spreads, of the stored ones, and of those after the merge.
	given, stored, merged int
}

// newPrecision is for an addition whose first bar opens at a time.
func newPrecision(a Addition, old History, first int64) precision {
	// In format 1, the precision came from a series' first message alone.
	p := precision{listing: old.Listing, unsettled: old.Provisional || old.Format == 1 || len(old.Parts) == 0}
	if p.unsettled {
		// Digits that grow only show what the points had been all along.
		p.listing.Digits = max(p.listing.Digits, a.Listing.Digits)
	}
	p.stored = trading.Digits(p.listing)
	if !p.unsettled && a.beginsAnew(old, first) {
		p.listing.Digits = a.Listing.Digits
		p.unsettled = true
	}
	p.merged = trading.Digits(p.listing)
	switch {
	case a.Source == Broker:
		p.given = a.Listing.Digits
	case a.Source != File:
		p.given = p.merged
	case a.Listing.Provisional:
		p.given = max(trading.Digits(a.Listing), p.merged) // A short file may not show all of its digits.
	default:
		p.given = trading.Digits(a.Listing)
	}
	return p
}

// beginsAnew reports whether a file that is long enough to show its digits will hold the series' first bars.
func (a Addition) beginsAnew(old History, first int64) bool {
	return a.Source == File && !a.Listing.Provisional && (first < old.First() || a.Replace && first == old.First())
}

func (p precision) convert(bar market.Bar, digits int) market.Bar {
	if digits != p.merged {
		bar.Spread = SpreadIn(bar.Spread, digits, p.merged)
	}
	return bar
}

// same reports whether a given bar repeats a stored one. A spread that is the same number counts as the same too,
// since two files of one source may begin with bars of different digits.
func (p precision) same(stored, given market.Bar) bool {
	spread := SpreadIn(given.Spread, p.given, p.stored)
	if math.Abs(spread-stored.Spread) <= 1e-9*spread {
		given.Spread = stored.Spread
	}
	return stored.Same(given)
}

// settle gives the listing of a merged history, into which an addition has put a span of bars.
func (p precision) settle(
	ctx context.Context, s store.Store, merged History, a Addition, span Part,
) (market.Listing, error) {
	listing := p.listing
	if !p.unsettled {
		return listing, nil
	}
	listing.Provisional = merged.Count() < market.WarmUp
	// The reader of a file knows more than its bars show, such as the tick from before they were adjusted.
	if a.Source == File && span.First == merged.First() && span.Bars >= min(market.WarmUp, merged.Count()) {
		listing.Tick = a.Listing.Tick
		listing.FirstPrice = a.Listing.FirstPrice
		return listing, nil
	}
	var first []market.Bar
	for bars, err := range merged.After(ctx, s, math.MinInt64) {
		if err != nil {
			return listing, err
		}
		first = append(first, bars...)
		if len(first) >= market.WarmUp {
			break
		}
	}
	digits, tick := market.Precision(first)
	listing.Digits = max(listing.Digits, digits)
	listing.Tick = tick
	listing.FirstPrice = first[0].Close
	return listing, nil
}
