package overfit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

// noise makes gains with no edge. Each trial has some share of its variance in common with all the others.
func noise(seed uint64, trials, days int, common float64) [][]float32 {
	random := rand.New(rand.NewPCG(seed, 7))
	gains := make([][]float32, trials)
	for range days {
		shared := math.Sqrt(common) * random.NormFloat64()
		for i := range gains {
			gains[i] = append(gains[i], float32(shared+math.Sqrt(1-common)*random.NormFloat64()))
		}
	}
	return gains
}

func plus(gains []float32, edge float32) []float32 {
	gains = slices.Clone(gains)
	for i := range gains {
		gains[i] += edge
	}
	return gains
}

func TestTheBestOfManyTrialsWithNoEdgeIsSeldomSignificant(t *testing.T) {
	const searches = 100
	var alone, together int
	for seed := range uint64(searches) {
		gains := noise(seed, 30, 120, 0.3)
		best := slices.MaxFunc(gains, func(a, b []float32) int { return int(1e6 * (Sharpe(a) - Sharpe(b))) })
		if TestSearch([][]float32{best}).PValue < 0.05 {
			alone++
		}
		if TestSearch(gains).PValue < 0.05 {
			together++
		}
	}
	AtLeast(t, "winners that look significant alone", alone, 40)
	AtMost(t, "searches that are significant", together, 10)
}

func TestGainsThatCancelWithinBlocksAreNotSignificantForThat(t *testing.T) {
	var gains []float32
	for _, jitter := range noise(5, 1, 21, 0)[0] {
		gains = append(gains, []float32{1, -1, 0}[len(gains)%3]+0.15+0.05*jitter)
	}
	AtMost(t, "the t statistic", Sharpe(gains)*math.Sqrt(21), 1)
	AtLeast(t, "the p-value", TestSearch([][]float32{gains}).PValue, 0.1)
}

func TestCopiesCountAsOneTrialAndIndependentOnesAsMany(t *testing.T) {
	one := plus(noise(1, 1, 300, 0)[0], 0.1)
	copies := TestSearch(slices.Repeat([][]float32{one}, 200))
	Equal(t, copies.PValue, TestSearch([][]float32{one}).PValue)
	AtMost(t, "trials that copies amount to", copies.EffectiveTrials, 1.5)
	AtMost(t, "trials that near copies amount to", TestSearch(noise(2, 200, 300, 0.999)).EffectiveTrials, 2)
	AtLeast(t, "trials that independent ones amount to", TestSearch(noise(3, 200, 300, 0)).EffectiveTrials, 150)
}

func TestClearLosersDoNotHideAnEdge(t *testing.T) {
	gains := noise(4, 200, 300, 0)
	for i := range gains {
		gains[i] = plus(gains[i], -0.4)
	}
	mean, _ := Moments(gains[0])
	gains[0] = plus(gains[0], 0.14-float32(mean))
	AtMost(t, "the p-value", TestSearch(gains).PValue, 0.02)
}

func TestGainsThatNeverVaryAreNoEvidence(t *testing.T) {
	flat := make([]float32, 50)
	Equal(t, TestSearch([][]float32{flat, flat}).PValue, 1.0)
	Equal(t, DeflatedSharpe([][]float32{flat}, flat, 1), 0.0)
	Equal(t, Probability([][]float32{flat, flat}, BySharpe), 0.5)
}

// The figures are those of the numerical example in Bailey and López de Prado's paper.
func TestTheDeflatedRatioIsThePublishedOne(t *testing.T) {
	const perYear = 250
	byLuck := math.Sqrt(0.5/perYear) * expectedHighest(100)
	Near(t, "the ratio by luck", byLuck, 0.1132, 1e-4)
	Near(t, "the probability", probabilisticSharpe(2.5/math.Sqrt(perYear), byLuck, -3, 10, 1250), 0.9004, 1e-3)
}

func TestOverfittingIsAsLikelyAsNotInNoiseAndRareWithAnEdge(t *testing.T) {
	const searches = 40
	mean := 0.0
	for seed := range uint64(searches) {
		mean += Probability(noise(seed, 20, 240, 0), BySharpe) / searches
	}
	Near(t, "the mean probability in noise", mean, 0.5, 0.1)
	gains := noise(1, 20, 240, 0)
	gains[7] = plus(gains[7], 0.6)
	AtMost(t, "the probability with an edge", Probability(gains, ByMean), 0.02)
}
