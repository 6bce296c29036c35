package executor

import (
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// propose is the gate. It gives an order, or the reason for none.
func (d *desk) propose(series int, row *market.Calibrated, equity trading.Money) (_ trading.Order, refusal string) {
	b, in, forecast := &d.broker, &d.broker.Instruments[series], row.Horizons[d.index]
	z, move := math.Abs(forecast.Mean)/math.Sqrt(forecast.Variance), math.Abs(forecast.Mean)*row.Close
	switch sum := z + move + row.ATR; {
	case math.IsNaN(sum - sum):
		return trading.Order{}, "not_finite"
	case z < d.gate.MinZ || z == 0:
		return trading.Order{}, "weak_signal"
	}
	unit := b.PerLot(series, trading.PriceOf(1))
	if unit == 0 {
		return trading.Order{}, "no_rate"
	}
	spread := b.NextSpread(series, d.Now)
	cost := spread.Float()
	if d.gate.Hurdle == "cost" {
		cost += 2*in.Points(b.Slippage).Float() + 2*b.Commission/unit
	}
	order := trading.Order{
		Side: trading.Side(math.Copysign(1, forecast.Mean)), Stop: in.Distance(d.gate.StopATR * row.ATR), Target: in.Distance(d.gate.TargetATR * row.ATR),
	}
	switch {
	case move <= cost:
		return order, "below_cost"
	case d.holds(in.Symbol, series):
		return order, "position_open"
	case !b.StopsFit(series, order, spread):
		return order, "stops_in_spread"
	}
	lots := d.gate.Lots
	if lots == 0 {
		lots = d.gate.Risk * equity.Float() / b.RiskPerLot(series, order.Side, order.Stop)
	}
	if order.Lots = in.Size(lots); order.Lots == 0 {
		return order, "under_least_lot"
	}
	return order, ""
}

// holds reports whether the account has a position or an order in a symbol, at any timeframe. A
// position of the asking series that closes at the next open does not count, since exits come first.
func (d *desk) holds(symbol string, asking int) bool {
	for i := range d.Account.Books {
		if (d.Account.Books[i].Opening != nil || d.broker.Exposure(i, asking) > 0) && d.broker.Instruments[i].Symbol == symbol {
			return true
		}
	}
	return false
}
