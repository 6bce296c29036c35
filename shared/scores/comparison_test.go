package scores

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

// A panel is some random walks, and a model that knows nothing of them: it leans against their recent returns.
type panel struct {
	series, bars, horizon int
	// common is the share of the variance that all the series have in common.
	common float64
	// memory is how many returns the model's mean rests on.
	memory float64
}

// measure scores the model against a rival that is its mirror image, and so is exactly as good.
func (p panel) measure(seed uint64) Measures {
	random := rand.New(rand.NewPCG(seed, 1))
	shocks := make([]float64, p.bars+p.horizon)
	for i := range shocks {
		shocks[i] = random.NormFloat64()
	}
	var c Comparison
	for range p.series {
		prices := make([]float64, len(shocks))
		for i := 1; i < len(prices); i++ {
			prices[i] = prices[i-1] + math.Sqrt(p.common)*shocks[i] + math.Sqrt(1-p.common)*random.NormFloat64()
		}
		forecasts := make([]Paired, p.bars)
		level := 0.0
		for i := range forecasts {
			level += (prices[i] - level) / p.memory
			mean := 0.05 * (level - prices[i])
			outcome := prices[i+p.horizon] - prices[i]
			forecasts[i] = Paired{
				Time: 3600 * int64(i), Mean: float32(mean), Outcome: float32(outcome),
				CRPS: float32(math.Abs(outcome - mean)), RivalCRPS: float32(math.Abs(outcome + mean)),
			}
		}
		c.AddScores(forecasts, p.horizon)
		if ranks, ok := Rank(forecasts); ok {
			c.AddDirection(forecasts, p.horizon, ranks)
		}
	}
	return c.Measures()
}

func TestIntervalsHoldTheTruthWhereForecastsDependOnEachOther(t *testing.T) {
	const panels = 200
	for name, p := range map[string]panel{
		"one series":                {series: 1, bars: 1000, horizon: 1, memory: 5},
		"overlapping horizons":      {series: 1, bars: 2000, horizon: 24, memory: 20},
		"series that move together": {series: 10, bars: 300, horizon: 1, memory: 5, common: 0.9},
		"many short series":         {series: 40, bars: 100, horizon: 1, memory: 50},
	} {
		misses := map[string]int{}
		for seed := range uint64(panels) {
			m := p.measure(seed)
			for what, estimate := range map[string]Estimate{"ratio": m.LogRatio, "correlation": m.RankCorrelation} {
				if interval := estimate.Interval(0.95); interval[0] > 0 || interval[1] < 0 {
					misses[what]++
				}
			}
		}
		t.Log(name, misses)
		for what, count := range misses {
			AtMost(t, name+": the share of 95% intervals that miss the true "+what, float64(count)/panels, 0.09)
		}
	}
}

func TestTheRankCorrelationIsSpearmansWithTies(t *testing.T) {
	var forecasts []Paired
	outcomes := []float32{0, 3, -1, 0, 7, 0}
	for i, mean := range []float32{-2, 5, -2, 0, 1, float32(math.Copysign(0, -1))} {
		forecasts = append(forecasts, Paired{Mean: mean, Outcome: outcomes[i]})
	}
	// The ranks are 1.5, 6, 1.5, 3.5, 5, 3.5 and 3, 5, 1, 3, 6, 3.
	ranks, _ := Rank(forecasts)
	Near(t, "the correlation", ranks.Correlation, 13.5/math.Sqrt(16.5*15.5), 1e-12)
	if ranks, ok := Rank([]Paired{{Outcome: 1}, {Outcome: 2}}); ok {
		t.Errorf("a constant mean has the ranks %+v", ranks)
	}
}

func TestEachSeriesCountsByItsForecastsAndNotByItsVolatility(t *testing.T) {
	series := func(count int, crps, rival float32) (forecasts []Paired) {
		for i := range count {
			forecasts = append(forecasts, Paired{Time: 60 * int64(i), CRPS: crps, RivalCRPS: rival})
		}
		return forecasts
	}
	var c Comparison
	c.AddScores(series(30000, 1, 2), 1)
	c.AddScores(series(10000, 8000, 1000), 1)
	Near(t, "the log of the ratio", c.Measures().LogRatio.Value, 0, 1e-9)
	Equal(t, c.Measures().LogRatio.Forecasts, 40000)
}

func TestCoverageHasWilsonsInterval(t *testing.T) {
	interval := Scores{Coverage68: 0.5}.WithIntervals(700, 7).Coverage68Interval
	Near(t, "the lower end for 50 of 100", interval[0], 0.4038, 1e-4)
	Near(t, "the upper end for 50 of 100", interval[1], 0.5962, 1e-4)
}
