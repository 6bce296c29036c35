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

// NewScale is the scale that an agent was trained with, under an account's limits.
func NewScale(trained settings.Agent, limits settings.Limits) Scale {
	return Scale{Fixed: trained.ActionScale == "fixed", Risk: limits.TradeRisk, Least: trained.MinSize}
}

// farthest is the distance of a stop or a target whose value in an action is 1.
func (s Scale) farthest(in *trading.Instrument, atr float64) float64 {
	if s.Fixed {
		return in.PriceFloat(in.Points(1000))
	}
	return 8 * atr
}

// Aim is the position that an action asks for. Where that is none, it gives the reason.
func (s Scale) Aim(
	b *trading.Broker, series int, action network.Action, atr float64, equity trading.Money,
) (aim trading.Order, refusal string) {
	in := &b.Instruments[series]
	net := float64(sideOf(&action, trading.Buy)[size] - sideOf(&action, trading.Sell)[size])
	side := trading.Side(math.Copysign(1, net))
	farthest := s.farthest(in, atr)
	toStop := float64(sideOf(&action, side)[stop]) * farthest
	toTarget := float64(sideOf(&action, side)[target]) * farthest
	if !isFinite(net + toStop + toTarget) {
		return aim, "not_finite"
	}

	aim = trading.Order{Side: side, Stop: b.Distance(series, toStop), Target: b.Distance(series, toTarget)}
	if !s.Fixed && math.Abs(net) < s.Least {
		return aim, "weak_signal"
	}
	if refusal := b.RateRefusal(series); refusal != "" {
		return aim, refusal
	}
	if !b.StopsFit(series, aim, b.NextSpread(series, in.Closes(b.Books[series].Bar.Time))) {
		return aim, "stops_in_spread"
	}

	lots := math.Abs(net)
	if !s.Fixed {
		lots *= s.Risk * equity.Float() / b.RiskPerLot(series, side, aim.Stop)
	}
	aim.Lots = in.Size(lots)
	if aim.Lots == 0 {
		return aim, "under_least_lot"
	}
	return aim, ""
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

var bothSides = [...]trading.Side{trading.Buy, trading.Sell}

// action is the inverse of Aim, for a share of the greatest size. The idle side has the same distances.
func (s Scale) action(
	in *trading.Instrument, atr float64, side trading.Side, share float64, toTarget, toStop trading.Price,
) network.Action {
	fraction := func(distance trading.Price) float32 {
		return float32(min(in.PriceFloat(distance)/s.farthest(in, atr), 1))
	}
	var action network.Action
	for _, each := range bothSides {
		sideOf(&action, each)[target] = fraction(toTarget)
		sideOf(&action, each)[stop] = fraction(toStop)
	}
	sideOf(&action, side)[size] = float32(share)
	return action
}

// ImitationWeights says how much each value of an action counts when it is imitated. Both sizes count, and so do the
// distances of a side that has a size.
func ImitationWeights(action network.Action) network.Action {
	const distanceWeight = 4 // Distances span less of their range than sizes do.
	var weights network.Action
	for _, side := range bothSides {
		w := sideOf(&weights, side)
		w[size] = 1
		if sideOf(&action, side)[size] > 0 {
			w[target] = distanceWeight
			w[stop] = distanceWeight
		}
	}
	return weights
}
