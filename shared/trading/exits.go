package trading

import (
	"cmp"
	"slices"
)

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
	stopped := p.Stop != 0 && side*worst <= side*p.Stop
	switch {
	case stopped && atOpen:
		b.close(series, book.Bar.Time, worst, p.Lots, ByStop)
	case stopped:
		b.close(series, book.Bar.Time, p.Stop, p.Lots, ByStop)
	case p.Target != 0 && side*best >= side*p.Target:
		b.close(series, book.Bar.Time, p.Target, p.Lots, ByTarget)
	}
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
	if b.OnTrade != nil {
		b.OnTrade(time, profit)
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
