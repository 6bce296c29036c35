package calibration

import (
	"math"

	"github.com/barcast/barcast/shared/normal"
)

// skillOdds are the odds, before any evidence, that a model's mean is worth anything.
const skillOdds = 0.05

// trust is a regression of the outcome y on the model's mean u.
type trust struct{ UU, UY, YY average }

func (t *trust) add(mean, outcome float64) {
	u := clamp(mean, 4)
	y := clamp(outcome, 4)
	t.UU.add(u*u, memory)
	t.UY.add(u*y, memory)
	t.YY.add(y*y, memory)
}

// share is the expected slope of the outcome on the model's mean. Beforehand the slope is either zero
// or, at skillOdds, anywhere from 0 to 1. Overlapping outcomes count as one for each horizon.
func (t *trust) share(horizon int) float64 {
	if t.UU.Value == 0 || t.YY.Value == 0 {
		return 0
	}
	slope := t.UY.Value / t.UU.Value
	standardError := math.Sqrt(t.YY.Value / t.UU.Value * float64(horizon) / t.UU.Count)
	low := -slope / standardError
	high := (1 - slope) / standardError
	mass := normal.CDF(high) - normal.CDF(low)
	if mass < 1e-9 {
		return min(max(math.Trunc(slope), 0), 1)
	}
	evidence := skillOdds * standardError * mass
	chance := evidence / (evidence + normal.PDF(low))
	return chance * min(max(slope+standardError*(normal.PDF(low)-normal.PDF(high))/mass, 0), 1)
}

// A sizeRegression is one of the size a of an error on the log x of a ratio that may foretell it.
type sizeRegression struct{ X, XX, XA, A average }

func (r *sizeRegression) add(x, size float64) {
	a := min(size, 4)
	r.X.add(x, memory)
	r.XX.add(x*x, memory)
	r.XA.add(x*a, memory)
	r.A.add(a, memory)
}

// power is that, from 0 to 1, with which the ratio has foretold the sizes. It is a ridge regression towards a prior.
func (r *sizeRegression) power(prior, overlap float64) float64 {
	if r.A.Value == 0 {
		return prior
	}
	covariance := r.XA.Value - r.X.Value*r.A.Value
	variance := r.XX.Value - r.X.Value*r.X.Value
	ridge := 5 * overlap / r.A.Count
	return min(max((covariance/r.A.Value+ridge*prior)/(variance+ridge), 0), 1)
}
