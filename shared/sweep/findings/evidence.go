package findings

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/overfit"
	"github.com/barcast/barcast/shared/sweep"
)

// leastDays is how many each span needs for a test.
const leastDays = 20

// Evidence is what the verdict on a search rests on. A figure is null where the trials or the days are too few for it.
type Evidence struct {
	// Trials counts those that were tested, and EffectiveTrials how many independent ones they amount to.
	Trials          int     `json:"trials"`
	EffectiveTrials float64 `json:"effective_trials"`
	SelectionDays   int     `json:"selection_days"`
	LaterDays       int     `json:"later_days"`
	// PValue is how often the best trial would look as good in the selection span if none had an edge.
	PValue *float64 `json:"p_value"`
	// LaterPValue is how often the winner alone would do as well in the later span if it had none.
	LaterPValue *float64 `json:"later_p_value"`
	// DeflatedSharpe is the probability that the winner's Sharpe ratio in the selection span is more than luck gives.
	DeflatedSharpe *float64 `json:"deflated_sharpe"`
	// Overfitting is how often the best trial on half of all the days is below the median on the other half.
	Overfitting *float64 `json:"overfitting_probability"`
}

// Tests are the evidence about a sweep's returns, and about its forecasts if the trials were ranked by those.
type Tests struct {
	Returns   Evidence
	Forecasts *Evidence
	// WinnerTrials is how many trials the winner's own run is judged as one of.
	WinnerTrials int
}

// Test weighs the search. earlier counts the searches that the user has made on these bars, with this one.
func (f *Findings) Test(earlier int) Tests {
	merit := overfit.BySharpe
	if f.Rank == ByProfit {
		merit = overfit.ByMean
	}
	returns := func(row *Row) [sweep.Spans][]float32 { return row.returns }
	t := Tests{Returns: f.weigh(trades, returns, merit, earlier)}
	ranked := &t.Returns
	if f.Rank == ByScore {
		gains := func(row *Row) [sweep.Spans][]float32 { return row.gains }
		t.Forecasts = new(f.weigh(f.competes, gains, overfit.ByMean, earlier))
		ranked = t.Forecasts
	}
	effective := max(ranked.EffectiveTrials, t.Returns.EffectiveTrials)
	if ranked.PValue == nil {
		effective = float64(len(f.ranked))
	}
	const mostTrials = 1e6 // The setting trials takes no more.
	t.WinnerTrials = int(min(math.Round(effective)*float64(earlier), mostTrials))
	return t
}

// weigh tests the daily gains of the trials that count.
func (f *Findings) weigh(
	counts func(*Row) bool, gainsOf func(*Row) [sweep.Spans][]float32, merit overfit.Merit, earlier int,
) Evidence {
	var selection, whole [][]float32
	for _, row := range f.ranked {
		if counts(row) {
			gains := gainsOf(row)
			selection = append(selection, gains[sweep.Selection])
			whole = append(whole, slices.Concat(gains[:]...))
		}
	}
	winner := gainsOf(f.Winner())
	e := Evidence{
		Trials:        len(selection),
		SelectionDays: len(winner[sweep.Selection]),
		LaterDays:     len(winner[sweep.Later]),
	}
	if e.LaterDays >= leastDays {
		e.LaterPValue = new(overfit.TestSearch(winner[sweep.Later:]).PValue)
	}
	if e.Trials == 0 || e.SelectionDays < leastDays {
		return e
	}
	search := overfit.TestSearch(selection)
	e.EffectiveTrials = search.EffectiveTrials
	e.PValue = new(1 - math.Pow(1-search.PValue, float64(earlier)))
	independent := e.EffectiveTrials * float64(earlier)
	e.DeflatedSharpe = new(overfit.DeflatedSharpe(selection, winner[sweep.Selection], independent))
	if e.Trials > 1 {
		e.Overfitting = new(overfit.Probability(whole, merit))
	}
	return e
}
