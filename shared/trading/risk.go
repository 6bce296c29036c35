package trading

import "github.com/barcast/barcast/shared/settings"

// RiskPerLot is the loss at a stop, with the costs of getting there.
func (b *Broker) RiskPerLot(series int, side Side, distance Price) float64 {
	in := &b.Instruments[series]
	loss := b.PerLot(series, distance+in.Points(b.Slippage))
	if bid := b.Books[series].Bid; in.Base == b.Currency && side == Buy {
		loss *= bid.Float() / max((bid-distance).Float(), 0) // the loss is converted at the stop's own price
	}
	return loss + 2*b.Commission
}

// Exposure is how much of a series' position still counts when another series, or it itself, places an
// order. A closing is sure to come first only within one series.
func (b *Broker) Exposure(series, asking int) Lots {
	book := &b.Books[series]
	if series == asking || book.Position == nil {
		return book.Staying()
	}
	return book.Position.Lots
}

// Allowed cuts an order down to what the size limits leave room for, counting every position and unsettled order.
func (b *Broker) Allowed(series int, order Order, limits *settings.Limits, equity Money) Lots {
	if !limits.Enforced {
		return order.Lots
	}
	own := &b.Instruments[series]
	var total, inSeries, inBase, inQuote, gross float64
	count := func(i int, side Side, lots Lots, distance Price) {
		in, risk := &b.Instruments[i], lots.Float()*b.RiskPerLot(i, side, distance)
		total, gross = total+risk, gross+lots.Float()*b.PerLot(i, b.Books[i].Bid)
		if i == series {
			inSeries += risk
		}
		if in.Base == own.Base || in.Quote == own.Base {
			inBase += risk
		}
		if in.Base == own.Quote || in.Quote == own.Quote {
			inQuote += risk
		}
	}
	for i := range b.Books {
		book := &b.Books[i]
		if p, lots := book.Position, b.Exposure(i, series); lots > 0 {
			// A position in profit can lose that too, and one at a loss still counts in full.
			side := Price(p.Side)
			count(i, p.Side, lots, max(side*(book.Bid-p.Stop), side*(p.OpenPrice-p.Stop)))
		}
		if o := book.Opening; o != nil {
			count(i, o.Side, o.Lots, o.Stop)
		}
	}
	e := equity.Float()
	room := min(limits.TradeRisk*e-inSeries, limits.CurrencyRisk*e-max(inBase, inQuote), limits.TotalRisk*e-total)
	ask := b.Books[series].Bid + b.NextSpread(series, b.now(series))
	return own.Size(min(order.Lots.Float(), room/b.RiskPerLot(series, order.Side, order.Stop), (limits.Gross*e-gross)/b.PerLot(series, ask)))
}
