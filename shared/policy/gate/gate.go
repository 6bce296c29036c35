// Package gate is the default policy. It trades a forecast whose mean stands out from its noise and exceeds the costs,
// holds one position in a symbol, and closes it when the forecast's horizon has passed.
package gate

import (
	"context"
	"math"

	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Kind is the gate's row in the table of policies.
var Kind = policy.Kind{New: newGate, TargetsVolatility: true}

type gate struct {
	settings.Gate
	// horizon is the number of bars that is traded, and index is its place among a forecast's horizons.
	horizon, index int
}

func newGate(_ context.Context, setup policy.Setup) (policy.Policy, error) {
	s := setup.Run.Settings
	index := s.TradedIndex()
	return &gate{Gate: s.Gate, horizon: s.Horizons[index], index: index}, nil
}

func (g *gate) Decide(view *policy.View) (policy.Intent, error) {
	intent := policy.Intent{Exclusive: true}
	position, holds := view.Position()
	if holds && g.TimeExit && position.Bars >= g.horizon {
		// The position closes at the next open, which makes way for a new one there.
		intent.Exit = trading.Exit{Lots: position.Lots, Reason: trading.ByHorizon}
		holds = false
	}
	if !view.Row.Usable() {
		return intent, nil
	}
	forecast := &view.Row.Horizons[g.index]
	intent.Strength = math.Abs(forecast.Mean) / math.Sqrt(forecast.Variance)
	intent.Refusal = g.refusal(view, intent.Strength, holds)
	if intent.Refusal == "" {
		intent.Open = g.order(view, trading.Side(math.Copysign(1, forecast.Mean)))
	}
	return intent, nil
}

// refusal says why a forecast whose mean lies z sigmas from zero is not traded, or is empty.
func (g *gate) refusal(view *policy.View, z float64, holds bool) string {
	move := math.Abs(view.Row.Horizons[g.index].Mean) * view.Row.Close
	switch {
	case !isFinite(z + move + view.Row.ATR):
		return "not_finite"
	case z < g.MinZ || z == 0:
		return "weak_signal"
	case view.RateRefusal() != "":
		return view.RateRefusal()
	case move <= g.hurdle(view):
		return "below_cost"
	case holds || view.HeldElsewhere():
		return "position_open"
	}
	return ""
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// hurdle is the move of the price that a forecast must exceed.
func (g *gate) hurdle(view *policy.View) float64 {
	if g.Hurdle == "spread" {
		return view.Spread()
	}
	return view.RoundTripCost()
}

func (g *gate) order(view *policy.View, side trading.Side) trading.Order {
	order := view.Order(side, g.StopATR*view.Row.ATR, g.TargetATR*view.Row.ATR)
	switch {
	case g.VolTarget > 0:
		variance := view.Row.Horizons[g.index].Variance / float64(g.horizon)
		order.Lots = view.SizeByValue(g.VolTarget / view.Record.Volatility.Annual(variance))
	case g.Lots > 0:
		order.Lots = view.Size(g.Lots)
	default:
		order.Lots = view.SizeByRisk(order, g.Risk)
	}
	return order
}

func (*gate) Close() {}
