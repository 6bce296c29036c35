package policy

import "github.com/barcast/barcast/shared/trading"

// A run never changes its rules. So one that version 0.1.0 began, or that asks for that version's terms, shares the
// limits as that version did: in the order of the series, each taking all that it may, and with the account's own
// currency counted as a shared exposure.

// serveInOrder is Allocate for such a run.
func (a *Allocator) serveInOrder(claims []Claim, exposed []int, equity trading.Money, mostOrders int) {
	var granted []*Claim
	for i := range claims {
		c := &claims[i]
		symbol := a.books.Instruments[c.Series].Symbol
		switch {
		case c.Exclusive && a.served[symbol]:
			c.Refusal = "position_open"
		case c.Refusal != "":
		case len(granted) >= mostOrders:
			c.Refusal = "order_rate"
		case a.settings.Enforced:
			a.takeAllRoom(c, granted, exposed, equity)
		}
		if c.Refusal == "" {
			granted = append(granted, c)
			a.served[symbol] = true
		}
	}
	clear(a.served)
}

// takeAllRoom cuts a claim to what is left beside every position and order, and the claims that have been granted.
func (a *Allocator) takeAllRoom(c *Claim, granted []*Claim, exposed []int, equity trading.Money) {
	b := a.books
	own := &b.Instruments[c.Series]
	var total, inSeries, inBase, inQuote, gross float64
	count := func(series int, load trading.Load) {
		in := &b.Instruments[series]
		total += load.Risk
		gross += load.Value
		if series == c.Series {
			inSeries += load.Risk
		}
		if in.Base == own.Base || in.Quote == own.Base {
			inBase += load.Risk
		}
		if in.Base == own.Quote || in.Quote == own.Quote {
			inQuote += load.Risk
		}
	}
	countOrder := func(series int, order trading.Order) {
		load := b.OrderLoad(series, order)
		load.Value = b.PerLot(series, b.Books[series].Bid)
		count(series, load.Times(b.Instruments[series].LotsFloat(order.Lots)))
	}
	for _, series := range exposed {
		book := &b.Books[series]
		count(series, b.PositionLoad(series, book.Staying()))
		if series != c.Series {
			count(series, b.PositionLoad(series, book.Closing))
		}
		if book.Opening != nil {
			countOrder(series, *book.Opening)
		}
	}
	for _, earlier := range granted {
		countOrder(earlier.Series, earlier.Order)
	}
	money := equity.Float()
	perLot := b.OrderLoad(c.Series, c.Order)
	c.lots = own.LotsFloat(c.Order.Lots)
	if perLot.Risk > 0 {
		a.cut(c, (a.settings.TradeRisk*money-inSeries)/perLot.Risk, tradeRisk)
		a.cut(c, (a.settings.CurrencyRisk*money-max(inBase, inQuote))/perLot.Risk, currencyRisk)
		a.cut(c, (a.settings.TotalRisk*money-total)/perLot.Risk, totalRisk)
	}
	a.cut(c, (a.settings.Gross*money-gross)/perLot.Value, leverage)
}
