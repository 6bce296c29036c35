// Package agent is what a trading agent sees, what its actions mean, and what they earn. The trainer and
// the executor share it, so an action means the same in training as in use.
package agent

import (
	"math"

	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// The values of one side of an action.
const (
	size = iota
	target
	stop
	sideValues
)

// sideOf is the part of an action that concerns a side.
func sideOf(action *network.Action, side trading.Side) []float32 {
	if side == trading.Buy {
		return action[:sideValues]
	}
	return action[sideValues:]
}

// Scale is what an action's values are fractions of.
type Scale struct {
	// Fixed takes 1,000 points and one lot. Otherwise it is 8 ATR, and the size that loses Risk of equity at its stop.
	Fixed bool
	Risk  float64
	// Least is the smallest net size under that second scale. Two sigmoids never cancel exactly, and an
	// agent with no opinion would otherwise pay the spread on their noise.
	Least float64
}

func (s Scale) farthest(in *trading.Instrument, atr float64) float64 {
	if s.Fixed {
		return in.Points(1000).Float()
	}
	return 8 * atr
}

// Aim is the position that an action asks for. Where that is none, it gives the reason.
func (s Scale) Aim(b *trading.Broker, series int, action network.Action, atr float64, equity trading.Money) (aim trading.Order, refusal string) {
	in, net := &b.Instruments[series], float64(sideOf(&action, trading.Buy)[size]-sideOf(&action, trading.Sell)[size])
	side, farthest := trading.Side(math.Copysign(1, net)), s.farthest(in, atr)
	values := sideOf(&action, side)
	toStop, toTarget := float64(values[stop])*farthest, float64(values[target])*farthest
	if sum := net + toStop + toTarget; math.IsNaN(sum - sum) {
		return aim, "not_finite"
	}
	aim = trading.Order{Side: side, Stop: in.Distance(toStop), Target: in.Distance(toTarget)}
	switch {
	case !s.Fixed && math.Abs(net) < s.Least:
		return aim, "weak_signal"
	case b.PerLot(series, trading.PriceOf(1)) == 0:
		return aim, "no_rate"
	case !b.StopsFit(series, aim, b.NextSpread(series, in.Closes(b.Books[series].Bar.Time))):
		return aim, "stops_in_spread"
	}
	lots := math.Abs(net)
	if !s.Fixed {
		lots *= s.Risk * equity.Float() / b.RiskPerLot(series, side, aim.Stop)
	}
	if aim.Lots = in.Size(lots); aim.Lots == 0 {
		return aim, "under_least_lot"
	}
	return aim, ""
}

// action is the inverse of Aim, for a share of the greatest size. The idle side has the same distances.
func (s Scale) action(in *trading.Instrument, atr float64, side trading.Side, share float64, toTarget, toStop trading.Price) (action network.Action) {
	fraction := func(distance trading.Price) float32 { return float32(min(distance.Float()/s.farthest(in, atr), 1)) }
	for _, each := range []trading.Side{trading.Buy, trading.Sell} {
		sideOf(&action, each)[target], sideOf(&action, each)[stop] = fraction(toTarget), fraction(toStop)
	}
	sideOf(&action, side)[size] = float32(share)
	return action
}

// Telling says which values of an action to imitate: both sizes, and the distances of a side that has one.
func Telling(action network.Action) (weight network.Action) {
	for _, side := range []trading.Side{trading.Buy, trading.Sell} {
		w := sideOf(&weight, side)
		if w[size] = 1; sideOf(&action, side)[size] > 0 {
			w[target], w[stop] = 4, 4 // they span less of their range
		}
	}
	return weight
}

// NewScale is the scale that an agent was trained with, under an account's limits.
func NewScale(trained settings.Agent, limits settings.Limits) Scale {
	return Scale{trained.ActionScale == "fixed", limits.TradeRisk, trained.MinSize}
}
