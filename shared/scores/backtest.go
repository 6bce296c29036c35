package scores

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Breaches tallies how a forecast of a rare event has turned out, such as that of a loss beyond a value at risk.
type Breaches struct {
	forecasts, breaches int
	// loss and shortfall add up the losses of the breaches, and their expected shortfalls.
	loss, shortfall float64
	// separate and separateBreaches count the forecasts whose horizons do not overlap, and their breaches.
	separate, separateBreaches int
	// after counts those by whether the one before was breached, and then by whether they were.
	after [2][2]int
	last  int
}

// Add takes a forecast. Only separate ones are tested, and they must come in order of time.
func (b *Breaches) Add(breached, separate bool) {
	outcome := 0
	if breached {
		outcome = 1
	}
	b.forecasts++
	b.breaches += outcome
	if !separate {
		return
	}
	if b.separate > 0 {
		b.after[b.last][outcome]++
	}
	b.separate++
	b.separateBreaches += outcome
	b.last = outcome
}

// AddLoss takes the loss of a breach, and the expected shortfall that was forecast for it.
func (b *Breaches) AddLoss(loss, shortfall float64) {
	b.loss += loss
	b.shortfall += shortfall
}

// Backtest is how often something happened that was forecast not to, with some confidence. A small p speaks against
// the forecast.
type Backtest struct {
	Confidence float64 `json:"confidence"`
	Forecasts  int     `json:"forecasts"`
	Breaches   int     `json:"breaches"`
	Share      float64 `json:"share"`
	// Tested counts the forecasts that the tests rest on, whose horizons do not overlap.
	Tested int `json:"tested"`
	// KupiecP tests that their share of breaches is as claimed, and ChristoffersenP that a breach does not make the
	// next one likelier. ConditionalCoverageP is Christoffersen's test of both at once.
	KupiecP              float64 `json:"kupiec_p"`
	ChristoffersenP      float64 `json:"christoffersen_p"`
	ConditionalCoverageP float64 `json:"conditional_coverage_p"`
	// ShortfallRatio is the losses of the breaches over their expected shortfalls. It should be near 1.
	ShortfallRatio float64 `json:"shortfall_ratio,omitempty"`
}

// Backtest tests the tally against the confidence that was claimed.
func (b *Breaches) Backtest(confidence float64) Backtest {
	kept := b.separate - b.separateBreaches
	coverage := 2 * (bestLikelihood(kept, b.separateBreaches) - likelihood(kept, b.separateBreaches, 1-confidence))
	calm := b.after[0]
	shaken := b.after[1]
	apart := bestLikelihood(calm[0], calm[1]) + bestLikelihood(shaken[0], shaken[1])
	independence := 2 * (apart - bestLikelihood(calm[0]+shaken[0], calm[1]+shaken[1]))
	test := Backtest{
		Confidence:           confidence,
		Forecasts:            b.forecasts,
		Breaches:             b.breaches,
		Share:                float64(b.breaches) / float64(max(b.forecasts, 1)),
		Tested:               b.separate,
		KupiecP:              chiSquaredP(coverage, 1),
		ChristoffersenP:      chiSquaredP(independence, 1),
		ConditionalCoverageP: chiSquaredP(coverage+independence, 2),
	}
	if ratio := b.loss / b.shortfall; b.shortfall > 0 && !math.IsInf(ratio, 0) && !math.IsNaN(ratio) {
		test.ShortfallRatio = ratio
	}
	return test
}

// likelihood is the log likelihood of some trials without an event and some with it, given its chance.
func likelihood(without, with int, chance float64) (sum float64) {
	if without > 0 {
		sum += float64(without) * math.Log1p(-chance)
	}
	if with > 0 {
		sum += float64(with) * math.Log(chance)
	}
	return sum
}

func bestLikelihood(without, with int) float64 {
	return likelihood(without, with, float64(with)/float64(max(without+with, 1)))
}

func chiSquaredP(statistic, degrees float64) float64 {
	return distuv.ChiSquared{K: degrees}.Survival(max(statistic, 0))
}
