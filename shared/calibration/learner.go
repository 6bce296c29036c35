package calibration

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

const (
	// minOutcomes must have matured before the bands are conformal.
	minOutcomes = 100
	// memory is roughly how many outcomes the trust and the corrections of the spread rest on.
	memory = 4000
	// hourDays is how many days the correction for each hour remembers.
	hourDays = 200
	// leastSpread is the smallest standard deviation of a log return that is taken for more than rounding.
	leastSpread = 1e-9
)

// issued is a forecast waiting for its outcome. Spread is zero where none was made.
type issued struct {
	Time                    int64
	LogClose, RawMean, Mean float64
	// Spread is the standard deviation from ranges alone. It is corrected in steps: Reverted for how Calm the market
	// is, Blended for the model's Opinion, Final for the hour, and Std for the size of all recent errors.
	Spread, Reverted, Blended, Final, Std float64
	// Opinion is the log of the model's own standard deviation over Reverted.
	Calm, Opinion float64
}

// learner calibrates one horizon. Its averages are of quantities in units of a spread, cut off at a few of those so
// that one jump does not rule them.
type learner struct {
	Waiting delay[issued]
	// Outcomes counts those of the present model, up to minOutcomes.
	Outcomes         int
	Trust            trust
	Reversion, Blend sizeRegression
	// Hours is the size of errors over the blended spread, relative to Size, its mean. Ranges alone overstate
	// the hours in which prices mostly bounce.
	Hours season
	Size  average
	// Squares is of the errors over the final spread.
	Squares average
	// Errors is of the errors over the standard deviation that was given out.
	Errors shapeLearner
}

func clamp(x, limit float64) float64 { return min(max(x, -limit), limit) }

// next learns from the forecast that matures at this bar, and calibrates this bar's own, for the horizon at index h.
func (l *learner) next(now *observation, raw market.Moments, h int, o *options) market.Distribution {
	spread := now.Spreads[h]
	horizon := o.horizons[h]
	f := l.Waiting.slot(horizon)
	if f.Spread > 0 && !now.Stalled {
		l.learn(f, now.LogClose-f.LogClose, horizon, o)
	}
	*f = issued{}
	if raw.Variance == 0 {
		return market.Distribution{}
	}
	if spread < leastSpread {
		return market.NewDistribution(raw, firstShape)
	}
	f.Time = now.Time
	f.LogClose = now.LogClose
	f.RawMean = raw.Mean
	f.Mean = raw.Mean * l.Trust.share(horizon)
	f.Spread = spread
	f.Calm = now.Calm
	// Outcomes overlap, so the priors count for more at a longer horizon.
	overlap := float64(horizon)
	f.Reverted = spread * math.Exp(l.Reversion.power(o.reversions[h], overlap)*f.Calm)
	f.Opinion = clamp(0.5*math.Log(raw.Variance/(f.Reverted*f.Reverted)), 2)
	f.Blended = f.Reverted * math.Exp(l.Blend.power(0, overlap)*(f.Opinion-l.Blend.X.Value))
	f.Final = f.Blended
	if o.series.Timeframe < market.Day {
		f.Final *= l.Hours.at(now.Time, market.Hour).towardsOne(36 + 4*overlap)
	}
	variance := l.Squares.towardsOne(20*overlap) * f.Final * f.Final
	f.Std = math.Sqrt(variance)

	moments := market.Moments{Mean: f.Mean, Variance: variance}
	if l.Outcomes < minOutcomes {
		return market.NewDistribution(moments, firstShape)
	}
	d := market.NewDistribution(moments, l.Errors.shape(studentShape, horizon, o))
	d.Conformal = true
	return d
}

func (l *learner) learn(f *issued, outcome float64, horizon int, o *options) {
	l.Outcomes = min(l.Outcomes+1, minOutcomes)
	l.Trust.add(f.RawMean/f.Spread, outcome/f.Spread)
	miss := math.Abs(outcome - f.Mean)
	l.Reversion.add(f.Calm, miss/f.Spread)
	l.Blend.add(f.Opinion, miss/f.Reverted)

	// Sizes are cut off early, so that their mean follows the middle of the distribution and not its tail.
	size := min(miss/f.Blended, 2.5)
	perHour := perSlot(market.Hour, o.series.Timeframe)
	l.Size.add(size, memory*perHour)
	if l.Size.Value > 0 {
		l.Hours.at(f.Time, market.Hour).add(size/l.Size.Value, hourDays*perHour)
	}

	size = miss / f.Final
	window := float64(o.window) * math.Sqrt(float64(horizon))
	l.Squares.add(min(size*size, 36), window)
	standardised := (outcome - f.Mean) / f.Std
	l.Errors.add(standardised, 1)
	l.Errors.track(standardised, window)
}

// forgetModel drops what has been learned about the model, and keeps what has been learned about the market.
func (l *learner) forgetModel() {
	l.Waiting = delay[issued]{}
	l.Outcomes = 0
	l.Trust = trust{}
	l.Blend = sizeRegression{}
}
