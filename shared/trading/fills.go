package trading

import (
	"slices"

	"github.com/barcast/barcast/shared/market"
)

// Arrival is a series' next bar.
type Arrival struct {
	Series int
	Bar    market.Bar
}

// Advance plays bars that close at the same time: exits at the open, then entries in the order of the arrivals, then
// stops and targets, and at the close any stop-out.
func (b *Broker) Advance(arrivals []Arrival) {
	quotes := make([]quote, 0, 1) // One series, as in training, needs no allocation.
	quotes = slices.Grow(quotes, len(arrivals))
	for i := range arrivals {
		quotes = append(quotes, b.arrive(arrivals[i].Series, &arrivals[i].Bar))
	}
	if !b.Remote {
		b.fill(arrivals, quotes)
	}
	for i := range arrivals {
		book := &b.Books[arrivals[i].Series]
		book.Bid = quotes[i].close
		book.Grid.see(&b.Instruments[arrivals[i].Series], &quotes[i])
		if book.Position != nil {
			book.Position.Bars++
		}
	}
	if !b.Remote {
		b.stopOut(b.Instruments[arrivals[0].Series].Closes(arrivals[0].Bar.Time))
	}
}

// arrive moves a book to the open of its next bar.
func (b *Broker) arrive(series int, bar *market.Bar) quote {
	in := &b.Instruments[series]
	book := &b.Books[series]
	previousTime := book.Bar.Time
	if book.Bar.Close != 0 {
		book.Clock.See(in, previousTime, bar.Time)
	}
	q := in.quote(bar)
	q.previous = book.Bid
	book.Bid = q.open
	book.Spread = b.spreadAtOpen(series, bar)
	book.Bar = *bar
	if p := book.Position; p != nil && !b.Remote {
		p.Swap += b.swap(series, p, previousTime, bar.Time)
	}
	return q
}

// spreadAtOpen is what fills pay in a bar: its own recorded spread, or what was expected if that is more.
func (b *Broker) spreadAtOpen(series int, bar *market.Bar) Price {
	in := &b.Instruments[series]
	grid := &b.Books[series].Grid
	expected := b.NextSpread(series, bar.Time)
	recorded := b.RecordedSpread(series, bar.Spread)
	if in.original || recorded == 0 || recorded <= expected && grid.isFinest(in) {
		return max(expected, recorded)
	}
	if in.onGrain {
		recorded = roundUp(recorded, in.grainUnits)
	}
	// The ask is a price too, so a recorded spread shows the tick.
	if finer := greatestCommonDivisor(recorded, grid.Tick); finer != grid.Tick {
		grid.Tick = finer
		expected = b.NextSpread(series, bar.Time)
	}
	return max(expected, recorded)
}

// fill carries out the waiting orders at the open, and then the stops and targets within the bars.
func (b *Broker) fill(arrivals []Arrival, quotes []quote) {
	opens := false
	for i := range arrivals {
		series := arrivals[i].Series
		book := &b.Books[series]
		if book.Position != nil {
			b.trigger(series, book.Bid, book.Bid, true)
		}
		if book.Position != nil && book.Closing > 0 {
			b.close(series, book.Bar.Time, book.exit(book.Bid), book.Closing, book.Reason)
		}
		opens = opens || book.Opening != nil
	}
	if opens {
		b.openAll(arrivals)
	}
	for i := range arrivals {
		if series := arrivals[i].Series; b.Books[series].Position != nil {
			b.trigger(series, quotes[i].low, quotes[i].high, false)
		}
	}
}

// openAll fills or rejects the orders that open. It adds up the account once, and keeps the sums as orders fill.
func (b *Broker) openAll(arrivals []Arrival) {
	equity := b.Equity()
	used := b.usedMargin()
	filled := noSeries // The last fill, whose profit is not yet in the equity.
	for i := range arrivals {
		series := arrivals[i].Series
		book := &b.Books[series]
		if book.Opening == nil {
			continue
		}
		if filled != noSeries {
			equity += b.Floating(filled)
			filled = noSeries
		}
		order := *book.Opening
		book.Opening = nil
		needed := b.margin(series, order.Lots)
		if reason := b.rejection(series, order, used+needed <= equity.Float()); reason != "" {
			b.Note(series, order.entry(Rejected, book.Bar.Time, reason))
			continue
		}
		equity -= b.Floating(series)
		b.open(series, order)
		used += needed
		filled = series
	}
}

// rejection says why an order cannot be filled at the open. It is empty if it can.
func (b *Broker) rejection(series int, order Order, hasMargin bool) string {
	const leastPrice = 100 // Units of a Price, under which too few digits are left.
	in := &b.Instruments[series]
	book := &b.Books[series]
	switch {
	case book.Position != nil && book.Position.Side != order.Side:
		return "position_open"
	case !b.StopsFit(series, order, book.Spread):
		return "stops_in_spread"
	case !hasMargin:
		return "margin"
	case in.original:
		return ""
	case book.Bid < leastPrice || book.Bid > maxPrice/2:
		return "price_range"
	case in.sessionsGiven && in.Timeframe < market.Day && !in.Sessions.IsOpen(book.Bar.Time):
		return "market_closed"
	default:
		return b.RateRefusal(series)
	}
}

func (b *Broker) open(series int, order Order) {
	book := &b.Books[series]
	side := Price(order.Side)
	slip := b.Slip(series)
	p := &Position{Order: order, OpenTime: book.Bar.Time, OpenPrice: book.Bid + side*slip}
	if p.Side == Buy {
		p.OpenPrice += book.Spread
		p.Spread = -b.worth(series, book.Spread, p.Lots, p.OpenPrice)
	}
	if !order.Fixed {
		p.Stop = p.OpenPrice - side*order.Stop
		p.Target = p.OpenPrice + side*order.Target
	}
	p.Slippage = -b.worth(series, slip, p.Lots, p.OpenPrice)
	p.Commission = b.commission(series, p.Lots, p.OpenPrice)
	if held := book.Position; held != nil {
		held.Add(p)
		p.Stop = held.Stop
		p.Target = held.Target
	} else {
		book.Position = p
	}
	if b.Quiet {
		return
	}
	fill := p.entry(Opened, p.OpenTime, "")
	fill.Price = p.OpenPrice
	b.Note(series, fill)
}
