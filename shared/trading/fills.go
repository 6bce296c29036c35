package trading

import "github.com/barcast/barcast/shared/market"

// Arrival is a series' next bar.
type Arrival struct {
	Series int
	Bar    market.Bar
}

// Advance plays bars that close at the same time: exits at the open, then entries, then stops and
// targets, and at the close any stop-out.
func (b *Broker) Advance(arrivals []Arrival) {
	for _, a := range arrivals {
		if b.arrive(a.Series, a.Bar); b.Remote {
			b.Books[a.Series].mark()
		}
	}
	if b.Remote {
		return
	}
	for _, a := range arrivals {
		if book := &b.Books[a.Series]; book.Position != nil && !b.trigger(a.Series, book.Bid, book.Bid, true) && book.Closing > 0 {
			b.close(a.Series, a.Bar.Time, book.exit(book.Bid), book.Closing, book.Reason)
		}
	}
	for _, a := range arrivals {
		if b.Books[a.Series].Opening != nil {
			b.open(a.Series)
		}
	}
	for _, a := range arrivals {
		book := &b.Books[a.Series]
		if book.Position != nil && !b.trigger(a.Series, PriceOf(a.Bar.Low), PriceOf(a.Bar.High), false) {
			book.Position.Bars++
		}
	}
	for _, a := range arrivals {
		b.Books[a.Series].Bid = PriceOf(a.Bar.Close)
	}
	b.stopOut(b.Instruments[arrivals[0].Series].Closes(arrivals[0].Bar.Time))
}

func (book *Book) mark() {
	if book.Bid = PriceOf(book.Bar.Close); book.Position != nil {
		book.Position.Bars++
	}
}

func (b *Broker) arrive(series int, bar market.Bar) {
	in, book := &b.Instruments[series], &b.Books[series]
	previous := book.Bar
	if previous.Close != 0 {
		book.Clock.See(in, previous.Time, bar.Time)
	}
	book.Bid = PriceOf(bar.Open)
	book.Spread, book.Bar = max(b.NextSpread(series, bar.Time), in.Points(bar.Spread)), bar
	if p := book.Position; p != nil && !b.Remote {
		points := b.SwapLong
		if p.Side == Sell {
			points = b.SwapShort
		}
		p.Swap += b.worth(series, in.Points(points)*Price(book.Clock.Nights(previous.Time, bar.Time, b.TripleSwap)), p.Lots, book.Bid)
	}
}

// trigger closes a position whose stop or target lies in a range of bids. The stop wins if both do.
// A gap through the stop fills at the open; a target never fills better than it asks.
func (b *Broker) trigger(series int, low, high Price, atOpen bool) bool {
	book := &b.Books[series]
	p, worst, best := book.Position, book.exit(low), book.exit(high)
	if p.Side == Sell {
		worst, best = best, worst
	}
	switch side := Price(p.Side); {
	case side*worst <= side*p.Stop && atOpen:
		b.close(series, book.Bar.Time, worst, p.Lots, ByStop)
	case side*worst <= side*p.Stop:
		b.close(series, book.Bar.Time, p.Stop, p.Lots, ByStop)
	case side*best >= side*p.Target:
		b.close(series, book.Bar.Time, p.Target, p.Lots, ByTarget)
	}
	return book.Position == nil
}

func (b *Broker) commission(lots Lots) Money {
	return -round(PriceOf(b.Commission).decimal().Mul(lots.decimal()))
}

// StopsFit reports whether a stop and a target are far enough from a fill that pays a spread.
func (b *Broker) StopsFit(series int, order Order, spread Price) bool {
	in := &b.Instruments[series]
	least := spread + in.Points(b.Slippage+in.StopLevel)
	return order.Stop > least && order.Target > least
}

func (b *Broker) open(series int) {
	book := &b.Books[series]
	order, side, slip := *book.Opening, Price(book.Opening.Side), b.Instruments[series].Points(b.Slippage)
	book.Opening = nil
	refusal := ""
	switch {
	case book.Position != nil && book.Position.Side != order.Side:
		refusal = "position_open"
	case !b.StopsFit(series, order, book.Spread):
		refusal = "stops_in_spread"
	case b.usedMargin()+b.margin(series, order.Lots) > b.Equity().Float():
		refusal = "margin"
	}
	if refusal != "" {
		b.Note(series, order.entry(Rejected, book.Bar.Time, refusal))
		return
	}
	p := &Position{Order: order, OpenTime: book.Bar.Time, OpenPrice: book.Bid + side*slip, Commission: b.commission(order.Lots)}
	if p.Side == Buy {
		p.OpenPrice += book.Spread
		p.Spread = -b.worth(series, book.Spread, p.Lots, p.OpenPrice)
	}
	p.Stop, p.Target, p.Slippage = p.OpenPrice-side*order.Stop, p.OpenPrice+side*order.Target, -b.worth(series, slip, p.Lots, p.OpenPrice)
	if held := book.Position; held != nil {
		held.Add(p)
		p.Stop, p.Target = held.Stop, held.Target
	} else {
		book.Position = p
	}
	fill := p.entry(Opened, p.OpenTime, "")
	fill.Price = p.OpenPrice
	b.Note(series, fill)
}

// Add merges a fill into a position, at their average price.
func (p *Position) Add(fill *Position) {
	p.Lots += fill.Lots
	p.OpenPrice += prorate(fill.OpenPrice-p.OpenPrice, fill.Lots, p.Lots)
	p.Spread, p.Slippage, p.Commission = p.Spread+fill.Spread, p.Slippage+fill.Slippage, p.Commission+fill.Commission
	p.Swap += fill.Swap
}

// Split takes some lots out of a position, with their share of its costs.
func (p *Position) Split(lots Lots) Position {
	part := *p
	for _, cost := range [...][2]*Money{{&p.Spread, &part.Spread}, {&p.Slippage, &part.Slippage}, {&p.Commission, &part.Commission}, {&p.Swap, &part.Swap}} {
		*cost[1] = prorate(*cost[0], lots, p.Lots)
		*cost[0] -= *cost[1]
	}
	part.Lots, p.Lots = lots, p.Lots-lots
	return part
}

func (b *Broker) close(series int, time int64, price Price, lots Lots, reason string) {
	book := &b.Books[series]
	p := book.Position.Split(lots)
	if reason != ByTarget {
		slip := b.Instruments[series].Points(b.Slippage)
		price -= Price(p.Side) * slip
		p.Slippage -= b.worth(series, slip, p.Lots, price)
	}
	if p.Side == Sell {
		p.Spread = -b.worth(series, book.Spread, p.Lots, price)
	}
	p.Commission += b.commission(p.Lots)
	fill := p.entry(Closed, time, reason)
	fill.Price, fill.OpenTime, fill.OpenPrice, fill.Profit = price, p.OpenTime, p.OpenPrice, b.profit(series, &p, price)
	fill.Spread, fill.Slippage, fill.Commission, fill.Swap = p.Spread, p.Slippage, p.Commission, p.Swap
	if b.Balance += fill.Profit; !b.Quiet {
		fill.Value = b.worth(series, p.OpenPrice, p.Lots, price)
	}
	if fill.Balance, book.Closing, book.Reason = b.Balance, 0, ""; book.Position.Lots == 0 {
		book.Position = nil
	}
	b.Note(series, fill)
}

// stopOut closes positions, the worst first, while equity is under its share of the margin.
func (b *Broker) stopOut(time int64) {
	for used := b.usedMargin(); used > 0 && b.Equity().Float() < b.StopOut*used; used = b.usedMargin() {
		worst, loss := -1, Money(0)
		for i := range b.Books {
			if profit := b.Floating(i); b.Books[i].Position != nil && (worst < 0 || profit < loss) {
				worst, loss = i, profit
			}
		}
		book := &b.Books[worst]
		b.close(worst, time, book.exit(book.Bid), book.Position.Lots, ByStopOut)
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
