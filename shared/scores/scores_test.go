package scores

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/normal"
)

func TestATrueForecastGetsTheScoresOfTheory(t *testing.T) {
	var tally Tally
	random := rand.New(rand.NewPCG(1, 1))
	for range 400000 {
		mean := 1e-4 * random.NormFloat64()
		tally.Add(Gaussian(market.Moments{Mean: mean, Variance: 1e-8}), mean+1e-4*random.NormFloat64())
	}
	s := tally.Scores()
	Near(t, "narrow coverage", s.Coverage68, Narrow, 0.003)
	Near(t, "wide coverage", s.Coverage95, Wide, 0.002)
	Near(t, "CRPS", s.CRPS, 1/math.SqrtPi, 0.003)
	Near(t, "narrow interval score", s.IntervalScore68, 4*normal.PDF(1)/(1-Narrow), 0.02)
	Near(t, "wide interval score", s.IntervalScore95, 4*normal.PDF(2)/(1-Wide), 0.04)
	Near(t, "correlation", s.Correlation, math.Sqrt(0.5), 0.003)
	for _, count := range s.PIT {
		Near(t, "a bin of the PIT", float64(count), 40000, 700)
	}
}
