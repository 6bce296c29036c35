package agent

import (
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/trading"
)

// negligible is the discount beyond which a bar's extremes are not tried as a stop or a target.
const negligible = 0.004

// Oracle is the action that earns a new account the best reward at a bar, found by looking ahead. It is
// flat where nothing beats its costs.
//
// Only a few distances can be best: a stop just beyond one of the lows to come, since that allows the
// most lots, and a target at one of the highs, or out of reach.
func (m *Market) Oracle(at int) (best network.Action) {
	e, in, atr, most := m.Flat(at), &m.terms.Instruments[0], m.Bars[at].ATR, 0.0
	for _, side := range []trading.Side{trading.Buy, trading.Sell} {
		targets, stops := m.extremes(at, side)
		for _, toTarget := range append(targets, trading.PriceOf(m.farthest(in, atr))) {
			for _, toStop := range stops {
				action := m.action(in, atr, side, m.affordable(e, at), toTarget, toStop)
				if reward := e.Reward(action); reward > most {
					best, most = action, reward
				}
			}
		}
	}
	return best
}

// affordable is the greatest size that the broker would fill. Sizes by risk are cut down by the limits instead.
func (m *Market) affordable(e *Episode, at int) float64 {
	if !m.Fixed {
		return 1
	}
	return min(0.95*m.terms.Deposit/(e.broker.PerLot(0, m.books[at].Bid)*m.terms.Instruments[0].Margin), 1)
}

// extremes lists each new best and worst that a position opened at the next bar would see, as distances from its fill.
func (m *Market) extremes(at int, side trading.Side) (targets, stops []trading.Price) {
	if at+1 >= len(m.Bars) {
		return nil, nil
	}
	in := &m.terms.Instruments[0]
	point, spread := in.Points(1), m.books[at+1].Spread
	least := in.Distance((spread + in.Points(m.terms.Slippage+in.StopLevel)).Float()) + point
	fill := trading.PriceOf(m.Bars[at+1].Open) + trading.Price(side)*in.Points(m.terms.Slippage)
	best, worst := least-point, trading.Price(0)
	for i, weight := at+1, 1.0; i <= min(at+m.Reach, len(m.Bars)-1) && weight > negligible; i, weight = i+1, weight*m.Discount {
		high, low := trading.PriceOf(m.Bars[i].High), trading.PriceOf(m.Bars[i].Low)
		gain, loss := high-fill-spread, fill+spread-low
		if side == trading.Sell {
			gain, loss = fill-low-m.books[i].Spread, high+m.books[i].Spread-fill
		}
		if gain -= gain % point; gain > best {
			best, targets = gain, append(targets, gain)
		}
		if loss = max(loss-loss%point+point, least); loss > worst {
			worst, stops = loss, append(stops, loss)
		}
	}
	return targets, stops
}

// Blinded is an oracle's action for one who cannot see ahead: its stop and its target are at least an
// ATR away. The oracle's own stop lies a point beyond the low to come, and anyone else's there is hit.
func (m *Market) Blinded(action network.Action, at int) network.Action {
	atr := m.Bars[at].ATR
	least := float32(min(atr/m.farthest(&m.terms.Instruments[0], atr), 1))
	for _, side := range []trading.Side{trading.Buy, trading.Sell} {
		values := sideOf(&action, side)
		values[target], values[stop] = max(values[target], least), max(values[stop], least)
	}
	return action
}
