package trading

import "math"

// wideFactor multiplies the spread's floor near a rollover, when the bid sags and real spreads are wide.
const wideFactor = 5

const basisPoint = 1e-4

// points is a distance in a series' points as a price.
func (b *Broker) points(series int, points float64) Price {
	if points == 0 {
		return 0
	}
	if learnt := b.Books[series].Grid.Point; learnt != 0 {
		return Price(whole(points * float64(learnt)))
	}
	return b.Instruments[series].Points(points)
}

// Distance rounds a difference of prices to whole ticks.
func (b *Broker) Distance(series int, distance float64) Price {
	tick := b.Tick(series)
	ticksInOne := powerOfTen(priceDecimals+int(b.Instruments[series].Scale)) / float64(tick)
	ticks := distance * ticksInOne
	if ticks*float64(tick) < maxPrice/2 {
		return Price(whole(ticks)) * tick
	}
	return Price(min(math.Round(ticks), maxPrice/float64(tick))) * tick
}

// Tick is the step in which a series' prices have moved so far.
func (b *Broker) Tick(series int) Price {
	if in := &b.Instruments[series]; in.original {
		return max(in.Points(1), 1)
	}
	return max(b.Books[series].Grid.Tick, 1)
}

// RecordedSpread is a bar's spread as a price, in whole points.
func (b *Broker) RecordedSpread(series int, points float64) Price {
	if !b.Instruments[series].original {
		points = math.Floor(points + 0.5)
	}
	return b.points(series, points)
}

// NextSpread is the least that a fill will pay in a bar that opens at a time: the latest bar's recorded spread, the
// instrument's floor, or one tick. MetaTrader records a bar's lowest spread, which is often zero.
func (b *Broker) NextSpread(series int, opens int64) Price {
	in := &b.Instruments[series]
	if in.original {
		return b.originalSpread(series, opens)
	}
	book := &b.Books[series]
	floor := b.points(series, in.SpreadFloor)
	if in.SpreadBPS > 0 {
		floor = max(floor, book.Grid.nearest(Price(float64(book.Bid)*in.SpreadBPS*basisPoint)))
	}
	if in.Rollover && book.Clock.Wide(opens) {
		floor *= wideFactor
	}
	spread := max(floor, b.RecordedSpread(series, book.Bar.Spread))
	if !in.spreadGiven {
		spread = max(spread, book.Grid.leastSpread())
	}
	if spread <= book.Grid.Tick {
		return spread // It is under a tick only where the settings say so.
	}
	return book.Grid.up(spread)
}

// Slip is what one market or stop fill loses.
func (b *Broker) Slip(series int) Price {
	return b.Books[series].Grid.up(b.points(series, b.Instruments[series].Slippage))
}

// LeastStop is the distance from a fill that a stop and a target must exceed, given the spread.
func (b *Broker) LeastStop(series int, spread Price) Price {
	in := &b.Instruments[series]
	return spread + b.Books[series].Grid.up(b.points(series, in.Slippage+in.StopLevel))
}

// StopsFit reports whether a stop and a target are far enough from a fill that pays a spread.
func (b *Broker) StopsFit(series int, order Order, spread Price) bool {
	if order.Fixed {
		return b.fixedLevelsFit(series, order, spread)
	}
	least := b.LeastStop(series, spread)
	return order.Stop > least && order.Target > least
}

// CommissionPerLot is what one lot pays on one side now, with the fee, in the account's currency.
func (b *Broker) CommissionPerLot(series int) float64 {
	in := &b.Instruments[series]
	if in.FeeBPS == 0 {
		return in.Commission
	}
	return in.Commission + in.FeeBPS*basisPoint*b.PerLot(series, b.Books[series].Bid)
}

// RoundTripCost is the move of the price that pays for the spread, the slippage, the commission and the fee of a trade
// that opens at a time. It needs a rate.
func (b *Broker) RoundTripCost(series int, opens int64) float64 {
	in := &b.Instruments[series]
	perUnitMove := in.ContractSize * b.rate(series, b.Books[series].Bid).float()
	charges := 2*in.PriceFloat(b.Slip(series)) + 2*b.CommissionPerLot(series)/perUnitMove
	return in.PriceFloat(b.NextSpread(series, opens)) + charges
}

// commission is the charge for one fill, with the fee. It is negative.
func (b *Broker) commission(series int, lots Lots, price Price) Money {
	in := &b.Instruments[series]
	var charge Money
	if in.Commission != 0 {
		charge += roundMoney(timesPowerOfTen(decimalOf(in.Commission, 9).Mul(lots.decimal()), in.Scale))
	}
	if in.FeeBPS != 0 {
		value := price.decimal().Mul(in.units(lots))
		charge += b.rate(series, price).convert(value.Mul(decimalOf(in.FeeBPS*basisPoint, 10)))
	}
	return -charge
}

// swap is what a position earns in the nights between the opens of two bars.
func (b *Broker) swap(series int, p *Position, after, upTo int64) Money {
	in := &b.Instruments[series]
	book := &b.Books[series]
	points := in.SwapLong
	if p.Side == Sell {
		points = in.SwapShort
	}
	if points == 0 {
		return 0
	}
	tripleDay := ""
	if in.IsPair() || in.original {
		tripleDay = b.TripleSwap
	}
	nights := book.Clock.Nights(after, upTo, tripleDay)
	return b.worth(series, b.points(series, points)*Price(nights), p.Lots, book.Bid)
}
