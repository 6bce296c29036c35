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
func (m *Market) Oracle(at int) network.Action {
	e := m.Flat(at)
	in := &m.terms.Instruments[0]
	atr := m.Bars[at].ATR
	share := m.affordable(e)
	outOfReach := in.Price(m.farthest(in, atr))

	var best network.Action
	bestReward := 0.0
	for _, side := range bothSides {
		targets, stops := m.extremes(e, side)
		for _, toTarget := range append(targets, outOfReach) {
			for _, toStop := range stops {
				action := m.action(in, atr, side, share, toTarget, toStop)
				if reward := e.Reward(action); reward > bestReward {
					best = action
					bestReward = reward
				}
			}
		}
	}
	return best
}

// affordable is the greatest size that the broker would fill. Sizes by risk are cut down by the limits instead.
func (m *Market) affordable(e *Episode) float64 {
	if !m.Fixed {
		return 1
	}
	return min(0.95*m.terms.Deposit/e.broker.MarginPerLot(0), 1)
}

// extremes lists each new best and worst that a position opened at an episode's next bar would see, as distances from
// its fill. They lie on ticks: a target at the best, and a stop one tick beyond the worst.
func (m *Market) extremes(e *Episode, side trading.Side) (targets, stops []trading.Price) {
	first := e.At + 1
	last := min(e.At+m.Reach, len(m.Bars)-1)
	if first > last {
		return nil, nil
	}
	b := &e.broker
	in := &b.Instruments[0]
	tick := b.Tick(0)
	spread := m.books[first].Spread
	least := b.Distance(0, in.PriceFloat(b.LeastStop(0, spread))) + tick
	fill := in.Price(m.Bars[first].Open) + trading.Price(side)*b.Slip(0)

	best := least - tick
	worst := trading.Price(0)
	weight := 1.0
	for i := first; i <= last && weight > negligible; i++ {
		high := in.Price(m.Bars[i].High)
		low := in.Price(m.Bars[i].Low)
		gain := high - fill - spread
		loss := fill + spread - low
		if side == trading.Sell {
			gain = fill - low - m.books[i].Spread
			loss = high + m.books[i].Spread - fill
		}
		gain -= gain % tick
		loss = max(loss-loss%tick+tick, least)
		if gain > best {
			best = gain
			targets = append(targets, gain)
		}
		if loss > worst {
			worst = loss
			stops = append(stops, loss)
		}
		weight *= m.Discount
	}
	return targets, stops
}

// Blinded is an oracle's action for one who cannot see ahead: its stop and its target are at least an
// ATR away. The oracle's own stop lies a tick beyond the low to come, and anyone else's there is hit.
func (m *Market) Blinded(action network.Action, at int) network.Action {
	atr := m.Bars[at].ATR
	least := float32(min(atr/m.farthest(&m.terms.Instruments[0], atr), 1))
	for _, side := range bothSides {
		values := sideOf(&action, side)
		values[target] = max(values[target], least)
		values[stop] = max(values[stop], least)
	}
	return action
}
