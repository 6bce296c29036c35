package trading

import (
	"cmp"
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

// trigger closes a position whose stop or target lies in a range of bids. The stop wins if both do.
// A gap through the stop fills at the open, and a target never fills better than it asks.
func (b *Broker) trigger(series int, low, high Price, atOpen bool) {
	book := &b.Books[series]
	p := book.Position
	worst := book.exit(low)
	best := book.exit(high)
	if p.Side == Sell {
		worst, best = best, worst
	}
	side := Price(p.Side)
	switch {
	case side*worst <= side*p.Stop && atOpen:
		b.close(series, book.Bar.Time, worst, p.Lots, ByStop)
	case side*worst <= side*p.Stop:
		b.close(series, book.Bar.Time, p.Stop, p.Lots, ByStop)
	case side*best >= side*p.Target:
		b.close(series, book.Bar.Time, p.Target, p.Lots, ByTarget)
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
	p.Stop = p.OpenPrice - side*order.Stop
	p.Target = p.OpenPrice + side*order.Target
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

// close books the profit of some or all of a series' position.
func (b *Broker) close(series int, time int64, price Price, lots Lots, reason string) {
	book := &b.Books[series]
	p := book.Position.Split(lots)
	if reason != ByTarget {
		slip := b.Slip(series)
		price -= Price(p.Side) * slip
		p.Slippage -= b.worth(series, slip, p.Lots, price)
	}
	p.Commission += b.commission(series, p.Lots, price)
	profit := b.profit(series, &p, price)
	b.Balance += profit
	book.Closing = 0
	book.Reason = ""
	if book.Position.Lots == 0 {
		book.Position = nil
	}
	if b.Quiet {
		return
	}

	fill := p.entry(Closed, time, reason)
	fill.Price = price
	fill.OpenTime = p.OpenTime
	fill.OpenPrice = p.OpenPrice
	fill.Spread = p.Spread
	if p.Side == Sell {
		fill.Spread = -b.worth(series, book.Spread, p.Lots, price)
	}
	fill.Slippage = p.Slippage
	fill.Commission = p.Commission
	fill.Swap = p.Swap
	fill.Profit = profit
	fill.Balance = b.Balance
	fill.Value = b.worth(series, p.OpenPrice, p.Lots, price)
	b.Note(series, fill)
}

// stopOut closes positions, the worst first, while equity is under its share of the margin.
func (b *Broker) stopOut(time int64) {
	used := b.usedMargin()
	if used == 0 {
		return
	}
	equity := b.Equity()
	if equity.Float() >= b.StopOut*used {
		return
	}
	var held []int
	profits := map[int]Money{}
	for _, i := range b.mayHold() {
		if b.Books[i].Position != nil {
			held = append(held, i)
			profits[i] = b.Floating(i)
		}
	}
	slices.SortFunc(held, func(i, j int) int { return cmp.Or(cmp.Compare(profits[i], profits[j]), i-j) })
	for _, series := range held {
		if equity.Float() >= b.StopOut*used {
			return
		}
		book := &b.Books[series]
		used -= b.margin(series, book.Position.Lots)
		before := b.Balance + profits[series]
		b.close(series, time, book.exit(book.Bid), book.Position.Lots, ByStopOut)
		equity += b.Balance - before
	}
}

// Clear drops a series' order, and closes its position at the last close.
func (b *Broker) Clear(series int, reason string) {
	book := &b.Books[series]
	time := b.Instruments[series].Closes(book.Bar.Time)
	if book.Opening != nil {
		b.Note(series, book.Opening.entry(Rejected, time, reason))
		book.Opening = nil
	}
	if book.Position != nil {
		b.close(series, time, book.exit(book.Bid), book.Position.Lots, reason)
	}
}
