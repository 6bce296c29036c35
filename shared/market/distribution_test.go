package market

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/normal"
)

// skewed has a heavy lower tail and a light upper one.
func skewed() Distribution {
	var shape Shape
	for k := range shape {
		z := KnotScore(k)
		shape[k] = float32(z + min(z, 0)*z*z/5)
	}
	return NewDistribution(Moments{Mean: 0.002, Variance: 1e-4}, &shape)
}

// overLevels averages a function of a level and its quantile, between two levels.
func overLevels(d *Distribution, from, to float64, f func(level, quantile float64) float64) (mean float64) {
	const steps = 40_000
	for i := range steps {
		level := from + (to-from)*(float64(i)+0.5)/steps
		mean += f(level, d.Quantile(level)) / steps
	}
	return mean
}

func TestTheCRPSIsTwiceTheMeanPinballLoss(t *testing.T) {
	for _, d := range []Distribution{skewed(), NewDistribution(Moments{Variance: 1e-4}, nil)} {
		for _, outcome := range []float64{-0.5, -0.031, 0, 0.002, 0.0123, 0.07} {
			pinball := func(level, q float64) float64 { return max(level*(outcome-q), (level-1)*(outcome-q)) }
			Near(t, "the CRPS", d.CRPS(outcome), 2*overLevels(&d, 0, 1, pinball), 1e-6)
		}
	}
}

func TestRiskIsTheLossAtAQuantileAndTheMeanLossBeyondIt(t *testing.T) {
	d := skewed()
	gain := func(_, q float64) float64 { return math.Expm1(q) }
	long := d.Risk(1000, 0.99)
	Near(t, "a long's value at risk", long.ValueAtRisk, -1000*math.Expm1(d.Quantile(0.01)), 1e-9)
	Near(t, "a long's shortfall", long.ExpectedShortfall, -1000*overLevels(&d, 0, 0.01, gain), 1e-3)
	short := d.Risk(-1000, 0.99)
	Near(t, "a short's value at risk", short.ValueAtRisk, 1000*math.Expm1(d.Quantile(0.99)), 1e-9)
	Near(t, "a short's shortfall", short.ExpectedShortfall, 1000*overLevels(&d, 0.99, 1, gain), 1e-3)
}

func TestWithNoShapeATouchIsTwiceAsLikelyAsEndingBeyond(t *testing.T) {
	d := NewDistribution(Moments{Variance: 1e-4}, nil)
	Near(t, "the chance of a rise", d.Touch(0.02), 2*normal.CDF(-2), 1e-12)
	Near(t, "the chance of a fall", d.Touch(-0.01), 2*normal.CDF(-1), 1e-12)
	Equal(t, d.Touch(0), 1)
}

func TestAnyQuantilesMakeADistributionThatDoesNotCross(t *testing.T) {
	Property(t, func(r *rapid.T) {
		thousandths := rapid.SliceOfNDistinct(rapid.IntRange(1, 999), 2, 9, rapid.ID).Draw(r, "levels")
		slices.Sort(thousandths)
		var levels []float64
		var quantiles []float32
		for _, level := range thousandths {
			levels = append(levels, float64(level)/1000)
			quantiles = append(quantiles, float32(rapid.IntRange(-5, 5).Draw(r, "quantile"))/1000)
		}
		f := Forecast{Raw: make([]Moments, 1)}
		f.SetQuantiles(levels, quantiles)
		d := f.RawDistribution(0)
		previous := math.Inf(-1)
		for _, level := range []float64{1e-9, 0.001, 0.1, 0.5, 0.51, 0.99, 1 - 1e-9} {
			q := d.Quantile(level)
			sound := q >= previous && d.CDF(q+1e-9) >= level-1e-6 && d.CRPS(q) >= 0 && d.Touch(q) <= 1
			if !sound {
				r.Fatalf("at %g after %g: quantile %g, CDF %g, CRPS %g", level, previous, q, d.CDF(q), d.CRPS(q))
			}
			previous = q
		}
	})
}

func TestAModelsQuantilesComeBackAtItsLevels(t *testing.T) {
	f := Forecast{Raw: make([]Moments, 2)}
	f.SetQuantiles([]float64{0.05, 0.5, 0.95}, []float32{-1, 0, 1, 0.01, -0.03, 0})
	d := f.RawDistribution(1)
	for level, want := range map[float64]float64{0.05: -0.03, 0.5: 0, 0.95: 0.01} {
		Near(t, "a quantile", d.Quantile(level), want, 1e-8)
		Near(t, "the CDF there", d.CDF(want), level, 1e-6)
	}
	Near(t, "a normal forecast's variance", f.Raw[0].Variance, math.Pow(normal.Quantile(0.95), -2), 1e-3)
}
