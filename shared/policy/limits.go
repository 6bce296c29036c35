package policy

import "github.com/barcast/barcast/shared/trading"

// The size limits, by the names that the ledger counts their cuts under.
const (
	tradeRisk    = "max_trade_risk"
	currencyRisk = "max_currency_risk"
	totalRisk    = "max_total_risk"
	leverage     = "max_leverage"
	margin       = "margin"
)

// leastStrength stands for a strength of zero, which would have no share of anything.
const leastStrength = 1e-9

// A limit is one that several series draw on. Its numbers are amounts of money, and hold for one closing time.
//
// A position that is about to close complicates its room. The closing is sure to come before its own series' next
// order, but not before another's: its market may stay shut for longer. So each order has two bounds. Its fair share
// is worked out as if the closings of all the claimants had happened. It is then kept within what is safe even if
// only its own has.
type limit struct {
	name string
	// of picks the part of a load that counts against this limit.
	of func(trading.Load) float64
	// safe is the room beside every position and order. fair also has what the claimants' closings free.
	safe, fair float64
	// demand is the sum, over the claims that are yet to be granted, of each one's load times its strength.
	demand float64
}

func riskOf(l trading.Load) float64   { return l.Risk }
func valueOf(l trading.Load) float64  { return l.Value }
func marginOf(l trading.Load) float64 { return l.Margin }

// sharedLimits gives each series the account's limits, and one for each of its currencies. The account's own currency
// has none: two shares that are both priced in dollars are not the same bet.
func sharedLimits(books *trading.Broker) [][]*limit {
	total := &limit{name: totalRisk, of: riskOf}
	gross := &limit{name: leverage, of: valueOf}
	held := &limit{name: margin, of: marginOf}
	byCurrency := map[string]*limit{}
	all := make([][]*limit, len(books.Instruments))
	for series := range all {
		all[series] = []*limit{total, gross, held}
		for _, currency := range books.ForeignCurrencies(series) {
			if byCurrency[currency] == nil {
				byCurrency[currency] = &limit{name: currencyRisk, of: riskOf}
			}
			all[series] = append(all[series], byCurrency[currency])
		}
	}
	return all
}

// measureRoom sets the room of each limit that a claim draws on. It leaves the numbers of any other meaningless.
func (a *Allocator) measureRoom(claims []Claim, exposed []int, equity trading.Money) {
	capacity := a.books.Capacity(&a.settings, equity)
	for i := range claims {
		for _, l := range a.limits[claims[i].Series] {
			l.safe = l.of(capacity)
			if l.name == currencyRisk {
				l.safe = a.settings.CurrencyRisk * equity.Float()
			}
			l.fair = l.safe
			l.demand = 0
		}
	}
	for _, series := range exposed {
		book := &a.books.Books[series]
		staying := a.books.PositionLoad(series, book.Staying())
		closing := a.books.PositionLoad(series, book.Closing)
		var opening trading.Load
		if order := book.Opening; order != nil {
			opening = a.books.OrderLoad(series, *order).Times(a.books.Instruments[series].LotsFloat(order.Lots))
		}
		for _, l := range a.limits[series] {
			// A series never holds both what it is closing and what it is opening.
			used := l.of(staying) + max(l.of(closing), l.of(opening))
			l.safe -= used
			l.fair -= used
		}
	}
}

// enter holds a claim to the limit on one trade, and adds what is left of it to the demand on the shared limits.
func (a *Allocator) enter(c *Claim, equity trading.Money) {
	book := &a.books.Books[c.Series]
	c.Strength = max(c.Strength, leastStrength)
	c.perLot = a.books.OrderLoad(c.Series, c.Order)
	c.freed = a.books.PositionLoad(c.Series, book.Closing)
	c.lots = a.books.Instruments[c.Series].LotsFloat(c.Order.Lots)
	room := a.settings.TradeRisk*equity.Float() - a.books.PositionLoad(c.Series, book.Staying()).Risk
	if c.perLot.Risk > 0 && !a.cut(c, room/c.perLot.Risk, tradeRisk) {
		return
	}
	for _, l := range a.limits[c.Series] {
		l.fair += l.of(c.freed)
		l.demand += c.Strength * c.lots * l.of(c.perLot)
	}
}

// grant gives a claim its share of the room that stronger claims have left. What it cannot use goes to the weaker.
func (a *Allocator) grant(c *Claim) {
	in := &a.books.Instruments[c.Series]
	limits := a.limits[c.Series]
	asked := c.lots
	for _, l := range limits {
		perLot := l.of(c.perLot)
		if perLot == 0 { // An order with no stop has no loss at one.
			continue
		}
		own := c.Strength * asked * perLot
		room := l.fair / perLot
		share := room * own / max(l.demand, own)
		l.demand -= own
		// Where the shares are too small to trade, the strongest get the least lot each, for as long as there is room.
		a.cut(c, min(max(share, in.MinLots), room), l.name)
	}
	fairShare := c.lots
	for _, l := range limits {
		if perLot := l.of(c.perLot); perLot > 0 {
			a.cut(c, (l.safe+l.of(c.freed))/perLot, l.name)
		}
	}
	for _, l := range limits {
		l.fair -= fairShare * l.of(c.perLot)
		l.safe -= max(c.lots*l.of(c.perLot)-l.of(c.freed), 0)
	}
}

// cut holds a claim to the size that a limit allows, and reports whether any of it is left.
func (a *Allocator) cut(c *Claim, allowed float64, limit string) bool {
	if allowed >= c.lots {
		return c.lots > 0
	}
	in := &a.books.Instruments[c.Series]
	if size := in.Size(allowed); size < c.Order.Lots {
		c.Order.Lots = size
		c.lots = in.LotsFloat(size)
		c.Cut = limit
	}
	if c.Order.Lots == 0 {
		c.Refusal = "risk_limit"
	}
	return c.lots > 0
}
