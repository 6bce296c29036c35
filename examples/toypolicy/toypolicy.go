// Package toypolicy is the manual's example of a policy. It bets that a large bar is followed by another like it.
package toypolicy

import (
	"context"
	"math"

	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/trading"
)

// Kind is its row for the table of policies.
var Kind = policy.Kind{New: func(context.Context, policy.Setup) (policy.Policy, error) { return momentum{}, nil }}

type momentum struct{}

func (momentum) Decide(view *policy.View) (policy.Intent, error) {
	if position, open := view.Position(); open {
		exit := trading.Exit{Lots: position.Lots, Reason: trading.ByHorizon}
		return policy.Intent{Exit: exit, Refusal: "position_open"}, nil
	}
	atr := view.Row.ATR
	body := view.Row.Close - view.Row.Open
	if math.Abs(body) <= atr/2 {
		return policy.Intent{Refusal: "weak_signal"}, nil
	}
	order := view.Order(trading.Side(math.Copysign(1, body)), 2*atr, 3*atr)
	order.Lots = view.SizeByRisk(order, 0.005)
	return policy.Intent{Open: order, Strength: math.Abs(body) / atr}, nil
}

func (momentum) Close() {}
