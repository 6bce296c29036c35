package calibration

import (
	"math"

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
	// Spread is the standard deviation from ranges alone. Opinion is the log of the model's own over that.
	// Blended mixes the two, and Final is Blended corrected for the hour.
	Spread, Opinion, Blended, Final float64
}

// learner calibrates one horizon. Its averages are of quantities in units of the range-based spread,
// cut off at a few of those so that one jump does not rule them.
type learner struct {
	Waiting delay[issued]
	// The trust is a regression of the outcome y on the model's mean u.
	UU, UY, YY average
	// The blend is a regression of the size of the error a on the model's opinion x.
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
func (l *learner) next(now *observation, raw market.Moments, h int, o *options) market.Distribution {
	spread := now.Spread[h]
	horizon := o.horizons[h]
	slot := l.Waiting.slot(horizon)
	if slot.Spread > 0 && !now.Stalled {
		l.learn(*slot, now.LogClose-slot.LogClose, o)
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
	if len(l.Errors.Sorted) >= minOutcomes {
		d.Conformal = true
		d.Narrow = final * l.Errors.quantile(scores.Narrow)
		d.Wide = final * l.Errors.quantile(scores.Wide)
	}
	return d
}

func (l *learner) learn(f issued, outcome float64, o *options) {
	u := clamp(f.RawMean/f.Spread, 4)
	y := clamp(outcome/f.Spread, 4)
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
	size := min(miss/f.Blended, 2.5)
	perHour := perSlot(market.Hour, o.series.Timeframe)
	l.Size.add(size, memory*perHour)
	if l.Size.Value > 0 {
		l.Hours.at(f.Time, market.Hour).add(size/l.Size.Value, hourDays*perHour)
	}

	size = miss / f.Final
	l.Squares.add(min(size*size, 36), float64(o.window))
	l.Errors.add(size, o.window)
}

// trust is the expected slope of the outcome on the model's mean. Beforehand the slope is either zero
// or, at skillOdds, anywhere from 0 to 1. Overlapping outcomes count as one for each horizon.
func (l *learner) trust(horizon int) float64 {
	if l.UU.Value == 0 || l.YY.Value == 0 {
		return 0
	}
	slope := l.UY.Value / l.UU.Value
	standardError := math.Sqrt(l.YY.Value / l.UU.Value * float64(horizon) / l.UU.Count)
	low := -slope / standardError
	high := (1 - slope) / standardError
	mass := scores.NormalCDF(high) - scores.NormalCDF(low)
	if mass < 1e-9 {
		return min(max(math.Trunc(slope), 0), 1)
	}
	evidence := skillOdds * standardError * mass
	chance := evidence / (evidence + scores.NormalPDF(low))
	return chance * min(max(slope+standardError*(scores.NormalPDF(low)-scores.NormalPDF(high))/mass, 0), 1)
}

// blend is the power, from 0 to 1, with which the model's opinion of the spread has foretold the size
// of the errors. It is a ridge regression, so it starts at 0.
func (l *learner) blend(horizon int) float64 {
	if l.A.Value == 0 {
		return 0
	}
	covariance := l.XA.Value - l.X.Value*l.A.Value
	variance := l.XX.Value - l.X.Value*l.X.Value
	return min(max(covariance/l.A.Value/(variance+5*float64(horizon)/l.A.Count), 0), 1)
}
