package market

import (
	"math"

	"github.com/barcast/barcast/shared/normal"
)

// Distribution is a whole forecast of a log return. One whose variance is zero is no forecast.
type Distribution struct {
	Moments
	// Narrow and Wide are half the widths of the 68.27% and 95.45% bands.
	Narrow, Wide float64
	// Conformal is false where too few outcomes have been seen to correct the forecast by.
	Conformal bool
	// Shape is the distribution of the return less Mean, over the root of Variance. Nil stands for the normal one.
	// Many forecasts share a Shape, so it must not be changed.
	Shape *Shape
	// Extremes tells how far the price gets within the horizon, as Excursion measures it. It is the distribution of
	// the highest high or of the lowest low, whichever a fair coin picks. Nil stands for the normal one, which is that
	// of a Brownian motion.
	Extremes *Shape
}

// NewDistribution makes a distribution with its bands. The shape may be nil.
func NewDistribution(m Moments, shape *Shape) Distribution {
	std := math.Sqrt(m.Variance)
	s := shape.orNormal()
	halfWidth := func(knots int) float64 { return std * float64(s[MiddleKnot+knots]-s[MiddleKnot-knots]) / 2 }
	return Distribution{Moments: m, Narrow: halfWidth(KnotsPerScore), Wide: halfWidth(2 * KnotsPerScore), Shape: shape}
}

// AtScore is the quantile whose level has a normal score. It spares Quantile's cost where a level is used often.
func (d *Distribution) AtScore(score float64) float64 {
	return d.Mean + math.Sqrt(d.Variance)*d.Shape.orNormal().At(score)
}

// Quantile is the log return that the outcome falls below with a chance of level, which lies between 0 and 1.
func (d *Distribution) Quantile(level float64) float64 { return d.AtScore(normal.Quantile(level)) }

// Score is the inverse of AtScore.
func (d *Distribution) Score(logReturn float64) float64 {
	if d.Variance == 0 {
		return math.Copysign(farthestScore, logReturn-d.Mean)
	}
	return d.Shape.orNormal().Score((logReturn - d.Mean) / math.Sqrt(d.Variance))
}

// CDF is the chance that the outcome is at or below a log return.
func (d *Distribution) CDF(logReturn float64) float64 { return normal.CDF(d.Score(logReturn)) }

// Band gives the ends of the band that holds 68.27% of the outcomes if sigmas is 1, and 95.45% if it is 2.
func (d *Distribution) Band(sigmas int) (lower, upper float64) {
	if d.Shape == nil {
		// The forecasts of format 1 have no shape, but their bands were corrected.
		half := d.Narrow
		if sigmas == 2 {
			half = d.Wide
		}
		return d.Mean - half, d.Mean + half
	}
	std := math.Sqrt(d.Variance)
	lower = d.Mean + std*float64(d.Shape[MiddleKnot-sigmas*KnotsPerScore])
	upper = d.Mean + std*float64(d.Shape[MiddleKnot+sigmas*KnotsPerScore])
	return lower, upper
}

// CRPS is the continuous ranked probability score of an outcome.
func (d *Distribution) CRPS(outcome float64) float64 {
	crps, _ := d.CRPSAndCDF(outcome)
	return crps
}

// CRPSAndCDF gives both for the cost of one.
func (d *Distribution) CRPSAndCDF(outcome float64) (crps, cdf float64) {
	if d.Variance == 0 {
		return math.Abs(outcome - d.Mean), d.CDF(outcome)
	}
	std := math.Sqrt(d.Variance)
	x := (outcome - d.Mean) / std
	if d.Shape == nil {
		cdf, pdf := normal.CDFAndPDF(x)
		return std * (x*(2*cdf-1) + 2*pdf - 1/math.SqrtPi), cdf
	}
	crps, cdf = d.Shape.crps(x)
	return std * crps, cdf
}

// Touch is the chance that a bar within the horizon gets a log return away from the close: its high if the move is
// upward, and its low if not. It is never less than the chance of ending beyond that.
func (d *Distribution) Touch(move float64) float64 {
	if move == 0 {
		return 1
	}
	if d.Variance == 0 {
		return 0
	}
	side := math.Copysign(1, move)
	extreme := d.Extremes.orNormal().scoreOfExtreme(side*d.Excursion(side, math.Abs(move)), int(side))
	beyondExtreme, _ := normal.CDFAndPDF(-extreme)
	endsBeyond, _ := normal.CDFAndPDF(-side * d.Score(move))
	return min(max(2*beyondExtreme, endsBeyond), 1)
}

// Excursion measures a distance from the close, upward if side is 1 and downward if it is -1, in standard deviations.
// It takes off the part that the mean would cover. As for a Brownian motion with a drift, that is none of the mean for
// a short distance, half of it for a usual one, and nearly all for a long one.
func (d *Distribution) Excursion(side, distance float64) float64 {
	const usual = 0.8
	std := math.Sqrt(d.Variance)
	covered := side * d.Mean * distance / (distance + usual*std)
	return max(distance-covered, 0) / std
}

// scoreOfExtreme is Score, counted outward on one side. A price often never gets past the close at all, and the knots
// within that chance lie at about zero. Up to the first that does not, the score follows the next segment's line.
func (s *Shape) scoreOfExtreme(x float64, side int) float64 {
	size := func(k int) float64 { return float64(side) * float64(s[MiddleKnot+side*k]) }
	first := 1
	for first < KnotsPerScore && size(first) < size(KnotsPerScore)/30 {
		first++
	}
	distance := float64(side) * x
	if distance >= size(first) || size(first) <= 0 || size(first) == size(first+1) {
		return float64(side) * s.Score(x)
	}
	onLine := float64(first) + (distance-size(first))/(size(first+1)-size(first))
	onChord := float64(first) - 1 + distance/size(first)
	return max(onLine, onChord) / KnotsPerScore
}

// Risk is what a position may lose. A loss is positive.
type Risk struct {
	// ValueAtRisk is the loss that is not exceeded, with some confidence.
	ValueAtRisk float64 `json:"value_at_risk"`
	// ExpectedShortfall is the mean of the losses that exceed it.
	ExpectedShortfall float64 `json:"expected_shortfall"`
}

// Risk is that of holding a position to the horizon, at a confidence such as 0.99. The position's value is negative
// if it is short, and the losses are in the same unit.
func (d *Distribution) Risk(value, confidence float64) Risk {
	edge := normal.Quantile(1 - confidence)
	from, to := float64(-farthestScore), edge
	if value < 0 {
		edge = -edge
		from, to = edge, farthestScore
	}
	growth := math.Exp(d.Mean) * d.Shape.orNormal().meanExp(math.Sqrt(d.Variance), from, to) / (1 - confidence)
	return Risk{ValueAtRisk: -value * math.Expm1(d.AtScore(edge)), ExpectedShortfall: -value * (growth - 1)}
}

// Touch is the chance that a price is reached within the horizon at an index. It never falls as the horizon grows.
func (c *Calibrated) Touch(index int, price float64) (chance float64) {
	move := math.Log(price / c.Close)
	for h := range index + 1 {
		chance = max(chance, c.Horizons[h].Touch(move))
	}
	return chance
}
