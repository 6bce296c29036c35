package report

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// The single bars that a chart of joined ones keeps before a trade, and after it.
const (
	barsBefore = 30
	barsAfter  = 15
)

// A tradedForecast is one that caused a trade.
type tradedForecast struct {
	checkpoint string
	// prices are in points: the close that it was made at, the lower ends of its 95% and 68% bands, its mean, and
	// their upper ends.
	prices [6]int64
}

// revisit passes a series' rows on. Meanwhile it notes the forecast behind each trade, at the horizon with some index,
// and the Details.
func (c *chartBuilder) revisit(
	parts iter.Seq2[[]market.Calibrated, error], trades []trade, traded int,
) iter.Seq2[[]market.Calibrated, error] {
	return func(yield func([]market.Calibrated, error) bool) {
		c.behind = make(map[int64]tradedForecast, len(trades))
		var causes []int64
		for i := range trades {
			causes = append(causes, trades[i].terms.bar)
		}
		slices.Sort(causes)
		spans := c.detailedSpans(trades)
		details := newCandlePacker(c.Digits, len(c.candles.waiting), 1)
		for rows, err := range parts {
			for i := range rows {
				causes = c.noteCause(causes, &rows[i], traded)
				spans = details.drawWithin(spans, &rows[i])
			}
			c.details = details.packer
			if !yield(rows, err) {
				return
			}
		}
	}
}

// noteCause keeps a row's forecast if its time is among some that ascend, and gives those that are still to come.
func (c *chartBuilder) noteCause(causes []int64, row *market.Calibrated, traded int) []int64 {
	for len(causes) > 0 && causes[0] < row.Time {
		causes = causes[1:]
	}
	if len(causes) == 0 || causes[0] != row.Time || !row.Usable() {
		return causes
	}
	d := &row.Horizons[traded]
	ends := BandPrices(row.Close, d)
	forecast := tradedForecast{checkpoint: row.Checkpoint}
	for i, price := range [...]float64{row.Close, ends[0], ends[1], row.Close * math.Exp(d.Mean), ends[2], ends[3]} {
		forecast.prices[i] = c.candles.points.of(price)
	}
	c.behind[row.Time] = forecast
	return causes
}

// A timeSpan includes both of its ends.
type timeSpan struct{ from, until int64 }

// detailedSpans surround the trades that won or lost the most, in order of their starts.
func (c *chartBuilder) detailedSpans(trades []trade) (spans []timeSpan) {
	if c.Every == 1 {
		return nil
	}
	size := func(t trade) trading.Money { return max(t.profit, -t.profit) }
	room := int64(c.mostDetails)
	for _, t := range slices.SortedFunc(slices.Values(trades), func(a, b trade) int {
		return cmp.Compare(size(b), size(a))
	}) {
		span := timeSpan{t.opened - barsBefore*c.BarSeconds, t.closed + barsAfter*c.BarSeconds}
		if bars := (span.until - span.from) / c.BarSeconds; bars <= room {
			spans = append(spans, span)
			room -= bars
		}
	}
	slices.SortFunc(spans, func(a, b timeSpan) int { return cmp.Compare(a.from, b.from) })
	return spans
}

// drawWithin draws a row if it lies in one of the spans, and gives those that have not ended.
func (c *candlePacker) drawWithin(spans []timeSpan, row *market.Calibrated) []timeSpan {
	for len(spans) > 0 && spans[0].until < row.Time {
		spans = spans[1:]
	}
	if len(spans) == 0 {
		return nil
	}
	then := c.turn(row)
	if spans[0].from <= row.Time {
		c.draw(&then, row)
	}
	return spans
}

const dealWidth = 16

// packTrades writes rows of: the opening time and price, the closing time and price, the side, the profit in
// hundredths, the size, the stop, the target, one more than the index of the reason, and the prices of the forecast.
// What is not known is 0.
func (c *chartBuilder) packTrades(trades []trade) (packed []byte, reasons []string, err error) {
	in := c.candles.points.of
	var p packer
	for i := range trades {
		t := &trades[i]
		if !slices.Contains(reasons, t.terms.reason) {
			reasons = append(reasons, t.terms.reason)
		}
		row := [dealWidth]int64{
			t.opened, in(t.openPrice), t.closed, in(t.closePrice), int64(t.side), int64(t.profit),
			int64(t.terms.lots), in(t.terms.stop), in(t.terms.target), int64(slices.Index(reasons, t.terms.reason) + 1),
		}
		forecast := c.behind[t.terms.bar]
		copy(row[dealWidth-len(forecast.prices):], forecast.prices[:])
		p.add(row[:]...)
	}
	packed, err = p.packed()
	return packed, reasons, err
}
