package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/trading"
)

// Cause is what stands in the way of an edge.
type Cause string

// The causes.
const (
	NoForecasts   Cause = "no_forecasts"   // too few bars came after the warm-up, the training and the calibration
	NoPolicy      Cause = "no_policy"      // nothing was meant to trade
	NoDirection   Cause = "no_direction"   // the model has not shown that it knows which way prices go
	WeakDirection Cause = "weak_direction" // it has, but too faintly for the gate
	Costs         Cause = "costs"          // the moves do not pay for the trading
	Refused       Cause = "refused"        // the account or the broker turned the signals down
	StayedFlat    Cause = "stayed_flat"    // a policy other than the gate chose not to trade
	Halted        Cause = "halted"         // a risk limit or an operator stopped trading for good
	Ruined        Cause = "ruined"         // the account lost nearly everything
	FewTrades     Cause = "few_trades"
	FewDays       Cause = "few_days"
	Loss          Cause = "loss"  // the trades lost even before costs
	Drift         Cause = "drift" // the same trades would have earned as much at any time
	Luck          Cause = "luck"
)

// gate is the default policy.
const gate = "gate"

// The refusals that a policy makes in its ordinary work.
const (
	weakSignal   = "weak_signal"
	belowCost    = "below_cost"
	calibrating  = "calibrating"
	positionOpen = "position_open"
)

// explain puts the account's circumstances before the reason that its trades alone give.
func (s *Summary) explain() {
	e := &s.Evidence
	t := &s.Trading
	halt := t.lastingHalt()
	switch {
	case s.Verdict == Edge && halt != nil:
		e.Reason += ", though " + halt.describe()
	case s.Verdict == Edge:
	case t.Balance < t.Deposit/5 || t.Refusals[trading.Ruined] > 0:
		e.Cause = Ruined
		e.Reason = fmt.Sprintf("the account was ruined, and ended with %s of its %s %s; %s",
			money(t.Balance), money(t.Deposit), t.Currency, e.Reason)
	case halt != nil && e.Cause != Drift:
		e.Cause = Halted
		e.Reason = halt.describe() + "; " + e.Reason
	case e.Cause == FewTrades:
		s.explainFewTrades()
	case e.Cause == Luck && t.Refusals[t.commonestBlocker()] > int64(t.Trades):
		e.Reason += "; " + t.describeBlocker(t.commonestBlocker())
	case slices.Contains([]Cause{Costs, Loss}, e.Cause) && s.restsOnDirection() && !s.Direction.Proven:
		e.Reason += ", and no direction is proven"
	}
}

// restsOnDirection reports whether the trades came from forecasts whose direction was tested.
func (s *Summary) restsOnDirection() bool {
	return !s.IsFormat1() && s.Model != "" && !s.Settings.HasOwnSignals()
}

// lastingHalt is the halt from which trading never came back, or nil.
func (t *Trading) lastingHalt() *Halt {
	at := slices.IndexFunc(t.Halts, func(h Halt) bool { return !h.Resumed && h.Reason != dailyLoss })
	if at < 0 {
		return nil
	}
	return &t.Halts[at]
}

func (h *Halt) describe() string {
	date, _, _ := strings.Cut(h.Time, "T")
	return fmt.Sprintf("trading was halted on %s (%s)", date, words(h.Reason))
}

func (s *Summary) explainFewTrades() {
	cause, why := s.whyFewTrades()
	if cause == "" {
		return
	}
	s.Evidence.Cause = cause
	s.Evidence.Reason = why
	if s.Trading.Trades > 0 {
		s.Evidence.Reason += fmt.Sprintf("; that left %s, of the %d that a verdict needs",
			counted(s.Trading.Trades, "trade"), minTrades)
	}
}

// whyFewTrades finds what kept the forecasts from being traded. It is empty where the run was merely short.
func (s *Summary) whyFewTrades() (Cause, string) {
	refusals := s.Trading.Refusals
	trades := int64(s.Trading.Trades)
	blocker := s.Trading.commonestBlocker()
	// The gate refuses a signal for its weakness, then for its cost, then for anything else. So the last of those
	// that held back many signals is the one whose removal would have made a difference.
	many := func(reason string) bool {
		return refusals[reason] > trades && (refusals[reason] >= minTrades || refusals[reason] > refusals[weakSignal])
	}
	switch {
	case s.Settings.Policy == "none":
		return NoPolicy, "--policy none makes no trades"
	case many(blocker) && blocker == trading.Unproven:
		return StayedFlat, "the agent did not beat staying flat on validation, so it stayed flat"
	case many(blocker):
		return Refused, s.Trading.describeBlocker(blocker)
	case many(belowCost) && (s.Direction.Proven || refusals[belowCost] > refusals[weakSignal]/10):
		return Costs, fmt.Sprintf("the expected move was under the cost of trading for %s",
			counted(refusals[belowCost], "signal"))
	case refusals[calibrating] > s.shortestScored()/2:
		return NoForecasts, "there are too few bars: most went by while the bands were being calibrated, " +
			"which takes 100 outcomes"
	case s.Settings.Policy != gate && (refusals[weakSignal] > trades || s.Evidence.Days >= minDays):
		return StayedFlat, "the " + s.Settings.Policy + " policy seldom or never chose to trade"
	case refusals[weakSignal] > trades && s.Direction.Proven:
		return WeakDirection, fmt.Sprintf("the direction is real, but too weak to trade: %s were under --min-z %v",
			counted(refusals[weakSignal], "forecast"), s.Settings.MinZ)
	case refusals[weakSignal] > trades:
		return NoDirection, "the model has no proven direction, so the gate held back " +
			counted(refusals[weakSignal]+refusals[belowCost], "forecast")
	case trades == 0 && len(refusals) == 0:
		return NoForecasts, "no forecast has come in the span that is traded"
	}
	return "", ""
}

// commonestBlocker is the commonest refusal of a signal that the policy did want to trade, or empty.
func (t *Trading) commonestBlocker() string {
	for _, reason := range commonestFirst(t.Refusals) {
		if !slices.Contains([]string{weakSignal, belowCost, calibrating, positionOpen}, reason) {
			return reason
		}
	}
	return ""
}

func (t *Trading) describeBlocker(refusal string) string {
	return counted(t.Refusals[refusal], "signal") + " could not be traded (" + words(refusal) + ")" + remedy(refusal)
}

func remedy(refusal string) string {
	switch strings.TrimPrefix(refusal, "broker_") {
	case "under_least_lot":
		return ": raise --deposit or --risk"
	case "no_rate", "stale_rate":
		return ": add the bars of the pair that converts the profit, or set --rates"
	case "stops_in_spread":
		return ": raise --stop-atr, or use longer bars"
	default:
		return ""
	}
}

// shortestScored counts the forecasts of all the series at the shortest horizon.
func (s *Summary) shortestScored() (count int64) {
	for _, h := range s.Calibration {
		if h.Horizon == s.Calibration[0].Horizon {
			count += int64(h.Forecasts)
		}
	}
	return count
}
