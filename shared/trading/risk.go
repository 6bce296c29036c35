package trading

import (
	"math"

	"github.com/barcast/barcast/shared/settings"
)

// usableMargin is the share of equity that may serve as margin. The rest is for fees, and for the move to the next
// open, so that the broker has no cause to reject an order.
const usableMargin = 0.95

// RiskPerLot is the loss at a stop, with the costs of getting there.
func (b *Broker) RiskPerLot(series int, side Side, distance Price) float64 {
	loss := b.PerLot(series, distance+b.Slip(series))
	if side == Buy && b.ConvertsAtOwnPrice(series) {
		// The loss is converted at the stop's own price, which is lower than today's.
		bid := b.Books[series].Bid
		loss *= float64(bid) / float64(max(bid-distance, 0))
	}
	return loss + 2*b.CommissionPerLot(series)
}

// Load is what a position or an order takes of the size limits, in the account's currency.
type Load struct {
	// Risk is the loss at the stop, if there is one. Value is what counts towards gross leverage, and Margin is what
	// the broker holds.
	Risk, Value, Margin float64
}

// Times is the load of some lots, given that of one.
func (l Load) Times(lots float64) Load { return Load{l.Risk * lots, l.Value * lots, l.Margin * lots} }

// Capacity is the most load that all of an account's positions and orders may have together.
func (b *Broker) Capacity(limits *settings.Limits, equity Money) Load {
	money := equity.Float()
	capacity := Load{Risk: limits.TotalRisk * money, Value: limits.Gross * money, Margin: usableMargin * money}
	if b.HasOldTerms() {
		capacity.Margin = math.Inf(1)
	}
	return capacity
}

// OrderLoad is the load of each lot of an order to open.
func (b *Broker) OrderLoad(series int, order Order) Load {
	spread := b.NextSpread(series, b.now(series))
	load := Load{Value: b.PerLot(series, b.Books[series].Bid+spread), Margin: b.MarginPerLot(series)}
	if order.Stop != 0 {
		load.Risk = b.RiskPerLot(series, order.Side, b.Relative(series, order, spread).Stop)
	}
	return load
}

// PositionLoad is the load of some lots of a series' position. One in profit can lose that profit too, and one at a
// loss still counts in full.
func (b *Broker) PositionLoad(series int, lots Lots) Load {
	if lots == 0 {
		return Load{}
	}
	book := &b.Books[series]
	p := book.Position
	side := Price(p.Side)
	distance := max(side*(book.Bid-p.Stop), side*(p.OpenPrice-p.Stop))
	perLot := Load{b.RiskPerLot(series, p.Side, distance), b.PerLot(series, book.Bid), b.MarginPerLot(series)}
	if p.Stop == 0 {
		perLot.Risk = 0
	}
	return perLot.Times(b.Instruments[series].LotsFloat(lots))
}

// Allowed cuts an order down to what the size limits allow in an account that trades one series alone, as an agent's
// does in training. There it gives what the executor's allocator gives.
func (b *Broker) Allowed(series int, order Order, limits *settings.Limits, equity Money) Lots {
	if !limits.Enforced {
		return order.Lots
	}
	in := &b.Instruments[series]
	capacity := b.Capacity(limits, equity)
	capacity.Risk = min(capacity.Risk, limits.TradeRisk*equity.Float(), limits.CurrencyRisk*equity.Float())
	held := b.PositionLoad(series, b.Books[series].Staying())
	perLot := b.OrderLoad(series, order)
	return in.Size(min(
		in.LotsFloat(order.Lots),
		(capacity.Risk-held.Risk)/perLot.Risk,
		(capacity.Value-held.Value)/perLot.Value,
		(capacity.Margin-held.Margin)/perLot.Margin,
	))
}

// ForeignCurrencies lists those of a series' base and quote that are not the account's own currency.
func (b *Broker) ForeignCurrencies(series int) (foreign []string) {
	base, quote := b.Instruments[series].Currencies()
	if base != b.Currency {
		foreign = append(foreign, base)
	}
	if quote != b.Currency && quote != base {
		foreign = append(foreign, quote)
	}
	return foreign
}
