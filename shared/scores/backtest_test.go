package scores

import (
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func backtestOf(forecasts int, breaches ...int) Backtest {
	var b Breaches
	for i := range forecasts {
		b.Add(slices.Contains(breaches, i), true)
		b.Add(false, false)
	}
	return b.Backtest(0.99)
}

// Kupiec's table accepts from 1 to 6 breaches of a 99% value at risk in 255 days, at the 5% level.
func TestKupiecsTestAcceptsThePublishedRange(t *testing.T) {
	breaches := []int{10, 40, 70, 100, 130, 160, 190}
	AtMost(t, "the p of no breach", backtestOf(255).KupiecP, 0.05)
	AtLeast(t, "the p of one", backtestOf(255, breaches[:1]...).KupiecP, 0.05)
	AtLeast(t, "the p of six", backtestOf(255, breaches[:6]...).KupiecP, 0.05)
	AtMost(t, "the p of seven", backtestOf(255, breaches...).KupiecP, 0.05)
}

func TestChristoffersensTestTellsAClusterFromTheSameBreachesApart(t *testing.T) {
	apart := backtestOf(500, 50, 150, 250, 350, 450)
	together := backtestOf(500, 50, 51, 52, 53, 54)
	Near(t, "Kupiec's p of the cluster", together.KupiecP, 1, 1e-6)
	Near(t, "the p of those apart", apart.ChristoffersenP, 0.7504, 1e-3) // The statistic is 0.1012.
	AtMost(t, "the p of the cluster", together.ChristoffersenP, 1e-6)
	AtMost(t, "the joint p of the cluster", together.ConditionalCoverageP, 1e-6)
	Equal(t, []int{together.Forecasts, together.Tested}, []int{1000, 500})
}

func TestNoForecastsAreNoEvidence(t *testing.T) {
	Equal(t, backtestOf(0), Backtest{Confidence: 0.99, KupiecP: 1, ChristoffersenP: 1, ConditionalCoverageP: 1})
}
