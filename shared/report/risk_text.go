package report

import (
	"fmt"
	"io"

	"github.com/barcast/barcast/shared/scores"
)

// rejectedAt is the p under which a backtest counts as failed.
const rejectedAt = 0.01

// printRisk says in a sentence or two whether the values at risk held.
func (s *Summary) printRisk(w io.Writer) {
	if s.Risk == nil {
		return
	}
	for _, sentence := range []string{s.Risk.PositionSentence(), s.Risk.AccountSentence(s.Trading.Currency)} {
		if sentence != "" {
			fmt.Fprintln(w, wrap("Risk: "+sentence))
		}
	}
}

// PositionSentence sums up the backtests of positions at the shortest horizon. It is empty if none was scored.
func (r *Risk) PositionSentence() string {
	var forecasts, tests, rejected int
	var breaches [len(positionConfidences)]int
	for _, p := range r.Positions {
		if p.Horizon != r.Positions[0].Horizon {
			continue
		}
		for _, side := range [][]scores.Backtest{p.Long, p.Short} {
			forecasts += side[0].Forecasts
			for i, test := range side {
				breaches[i] += test.Breaches
				tests++
				if test.ConditionalCoverageP < rejectedAt {
					rejected++
				}
			}
		}
	}
	if forecasts == 0 {
		return ""
	}
	percent := func(i int) float64 { return 100 * float64(breaches[i]) / float64(forecasts) }
	return fmt.Sprintf("A position's 99%% value at risk at horizon %d was breached %.2f%% of the time, and its 99.9%% "+
		"one %.2f%%. Of %d backtests, %d failed for too many, too few or clustered breaches (p < %g).",
		r.Positions[0].Horizon, percent(0), percent(1), tests, rejected, rejectedAt)
}

// AccountSentence sums up the account's risk at the highest confidence. It is empty if nothing was held.
func (r *Risk) AccountSentence(currency string) (sentence string) {
	if r.Account == nil {
		return ""
	}
	level := r.Account.Levels[len(r.Account.Levels)-1]
	sentence = fmt.Sprintf("The account's %g%% value at risk at horizon %d", 100*level.Confidence, r.Account.Horizon)
	if level.Now != nil {
		sentence += english.Sprintf(" is now %.2f %s, with an expected shortfall of %.2f. It",
			level.Now.ValueAtRisk, currency, level.Now.ExpectedShortfall)
	}
	if level.Forecasts == 0 {
		return sentence + " has no outcome yet."
	}
	return sentence + english.Sprintf(" was %.2f %s on average, and was breached in %d of %d checks "+
		"(Kupiec's p %.2f, Christoffersen's %.2f).",
		level.Mean.ValueAtRisk, currency, level.Breaches, level.Forecasts, level.KupiecP, level.ChristoffersenP)
}
