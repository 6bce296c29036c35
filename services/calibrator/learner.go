package calibrator

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

const (
	// minOutcomes must have matured before the bands are conformal.
	minOutcomes = 100
	// memory is roughly how many outcomes the trust and the blend rest on.
	memory = 4000
	// hourDays is how many days the correction for each hour remembers.
	hourDays = 200
	// skillOdds are the odds, before any evidence, that a model's mean is worth anything.
	skillOdds = 0.05
	// leastSpread is the smallest standard deviation of a log return that is taken for more than rounding.
	leastSpread = 1e-9
)

// issued is a forecast waiting for its outcome. Spread is zero where none was made.
type issued struct {
	Time                    int64
	LogClose, RawMean, Mean float64
	// Spread is from ranges alone. Opinion is the log of the model's spread over that, and Blended has
	// its say. Final is corrected for the hour.
	Spread, Opinion, Blended, Final float64
}

// learner calibrates one horizon. Its averages are of quantities in units of the range-based spread,
// cut off at a few of those so that one jump does not rule them.
type learner struct {
	Waiting delay[issued]
	// For the trust: the model's mean u against the outcome y.
	UU, UY, YY average
	// For the blend: the model's opinion x against the size of the error a.
	X, XX, XA, A average
	// Hours is the size of errors over the blended spread, relative to Size, its mean. Ranges alone overstate
	// the hours in which prices mostly bounce.
	Hours season
	Size  average
	// Squares is of the errors over the final spread, and Errors holds their sizes.
	Squares average
	Errors  window
}

func clamp(x, limit float64) float64 { return min(max(x, -limit), limit) }

// next learns from the forecast that matures at this bar, and calibrates this bar's own, for the horizon at index h.
func (l *learner) next(now sight, raw market.Moments, h int, c *calibrator) market.Distribution {
	spread, horizon := now.Spread[h], c.horizons[h]
	slot := l.Waiting.slot(horizon)
	if slot.Spread > 0 && !now.Stalled {
		l.learn(*slot, now.LogClose-slot.LogClose, c)
	}
	*slot = issued{}
	if raw.Variance == 0 || spread < leastSpread {
		return scores.Gaussian(raw)
	}
	opinion := clamp(0.5*math.Log(raw.Variance/(spread*spread)), 2)
	blended := spread * math.Exp(l.blend(horizon)*(opinion-l.X.Value))
	final := blended * l.Hours.at(now.Time, market.Hour).towardsOne(40)
	*slot = issued{now.Time, now.LogClose, raw.Mean, raw.Mean * l.trust(horizon), spread, opinion, blended, final}

	d := scores.Gaussian(market.Moments{Mean: slot.Mean, Variance: l.Squares.towardsOne(20) * final * final})
	if d.Conformal = len(l.Errors.Sorted) >= minOutcomes; d.Conformal {
		d.Narrow, d.Wide = final*l.Errors.quantile(scores.Narrow), final*l.Errors.quantile(scores.Wide)
	}
	return d
}

func (l *learner) learn(f issued, outcome float64, c *calibrator) {
	u, y := clamp(f.RawMean/f.Spread, 4), clamp(outcome/f.Spread, 4)
	l.UU.add(u*u, memory)
	l.UY.add(u*y, memory)
	l.YY.add(y*y, memory)

	miss := math.Abs(outcome - f.Mean)
	a := min(miss/f.Spread, 4)
	l.X.add(f.Opinion, memory)
	l.XX.add(f.Opinion*f.Opinion, memory)
	l.XA.add(f.Opinion*a, memory)
	l.A.add(a, memory)

	// Sizes are cut off early, so that their mean follows the middle of the law and not its tail.
	size, perHour := min(miss/f.Blended, 2.5), perSlot(market.Hour, c.series.Timeframe)
	if l.Size.add(size, memory*perHour); l.Size.Value > 0 {
		l.Hours.at(f.Time, market.Hour).add(size/l.Size.Value, hourDays*perHour)
	}

	size = miss / f.Final
	l.Squares.add(min(size*size, 36), float64(c.ConformalWindow))
	l.Errors.add(size, c.ConformalWindow)
}

// trust is the expected slope of the outcome on the model's mean. Beforehand the slope is either zero
// or, at skillOdds, anywhere from 0 to 1. Overlapping outcomes count as one for each horizon.
func (l *learner) trust(horizon int) float64 {
	if l.UU.Value == 0 || l.YY.Value == 0 {
		return 0
	}
	slope := l.UY.Value / l.UU.Value
	doubt := math.Sqrt(l.YY.Value / l.UU.Value * float64(horizon) / l.UU.Count)
	low, high := -slope/doubt, (1-slope)/doubt
	mass := scores.NormalCDF(high) - scores.NormalCDF(low)
	if mass < 1e-9 {
		return min(max(math.Trunc(slope), 0), 1)
	}
	evidence := skillOdds * doubt * mass
	chance := evidence / (evidence + scores.NormalPDF(low))
	return chance * min(max(slope+doubt*(scores.NormalPDF(low)-scores.NormalPDF(high))/mass, 0), 1)
}

// blend is the power, from 0 to 1, with which the model's opinion of the spread has foretold the size
// of the errors. It is a ridge regression, so it starts at 0.
func (l *learner) blend(horizon int) float64 {
	if l.A.Value == 0 {
		return 0
	}
	covariance, variance := l.XA.Value-l.X.Value*l.A.Value, l.XX.Value-l.X.Value*l.X.Value
	return min(max(covariance/l.A.Value/(variance+5*float64(horizon)/l.A.Count), 0), 1)
}

// window keeps the last values both in order of arrival and sorted.
type window struct{ Arrived, Sorted []float64 }

// below counts the values under one. Sizes are never negative, so their bits are in the same order, and the search needs no branch to guess at.
func (w *window) below(x float64) (count int) {
	bits := int64(math.Float64bits(x))
	for left := len(w.Sorted); left > 0; left /= 2 {
		count += (left + 1) / 2 & int((int64(math.Float64bits(w.Sorted[count+(left-1)/2]))-bits)>>63)
	}
	return count
}

func (w *window) add(x float64, size int) {
	to := w.below(x)
	if w.Arrived = append(w.Arrived, x); len(w.Arrived) <= size {
		w.Sorted = slices.Insert(w.Sorted, to, x)
		return
	}
	from := w.below(w.Arrived[0])
	if w.Arrived = w.Arrived[1:]; from < to {
		to--
		copy(w.Sorted[from:to], w.Sorted[from+1:])
	} else {
		copy(w.Sorted[to+1:], w.Sorted[to:from])
	}
	w.Sorted[to] = x
}

// quantile is the conformal one: a further value falls at or under it with at least the probability.
func (w *window) quantile(probability float64) float64 {
	n := len(w.Sorted)
	return w.Sorted[min(int(math.Ceil(probability*float64(n+1))), n)-1]
}
