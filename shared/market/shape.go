package market

import (
	"math"

	"github.com/barcast/barcast/shared/normal"
)

const (
	// Knots counts the quantiles of a Shape, and MiddleKnot is the place of its median.
	Knots      = 2*MiddleKnot + 1
	MiddleKnot = 16
	// KnotsPerScore is how many lie in one unit of the normal score.
	KnotsPerScore = 4
	// ShapeRows is the fewest successive rows that share a Shape, unless their model gives quantiles.
	ShapeRows = 16
)

// A Shape is a distribution, given by its quantiles at the levels whose normal scores are -4, -3.75 and so on up to 4.
// They never fall. Between them, and beyond the ends, a quantile is linear in the normal score.
type Shape [Knots]float32

// KnotScore is the normal score of a knot.
func KnotScore(knot int) float64 { return float64(knot-MiddleKnot) / KnotsPerScore }

// normalShape is the standard normal distribution, whose quantiles are their own scores.
var normalShape = func() (s Shape) {
	for k := range s {
		s[k] = float32(KnotScore(k))
	}
	return s
}()

func (s *Shape) orNormal() *Shape {
	if s == nil {
		return &normalShape
	}
	return s
}

// slope is that of the segment from a knot to the next.
func (s *Shape) slope(knot int) float64 {
	return (float64(s[knot+1]) - float64(s[knot])) * KnotsPerScore
}

// segmentOf is the knot that begins the segment in which a normal score lies. The outer two have no end.
func segmentOf(score float64) int { return int(min(max(score*KnotsPerScore+MiddleKnot, 0), Knots-2)) }

// At is the quantile whose level has a normal score.
func (s *Shape) At(score float64) float64 {
	k := segmentOf(score)
	return float64(s[k]) + s.slope(k)*(score-KnotScore(k))
}

// farthestScore has a chance beyond it that is too small to count.
const farthestScore = 38

// Score is the inverse of At. Where several knots equal x, it is the highest one's.
func (s *Shape) Score(x float64) float64 {
	k := 0
	for step := MiddleKnot; step > 0; step /= 2 {
		if float64(s[k+step]) <= x {
			k += step
		}
	}
	slope := s.slope(k)
	if slope == 0 {
		return math.Copysign(farthestScore, x-float64(s[k]))
	}
	return min(max(KnotScore(k)+(x-float64(s[k]))/slope, -farthestScore), farthestScore)
}

// integralOfCDF is the integral of the normal CDF from minus infinity to z.
func integralOfCDF(z float64) float64 { return z*normal.CDF(z) + normal.PDF(z) }

// segmentWeights hold, for each segment, integrals over it of the normal CDF, which is F here.
type segmentWeights struct {
	// below is that of F squared, and above that of (1 - F) squared.
	below, above [Knots - 1]float64
	// toKnot is the integral of F from minus infinity to the segment's first knot.
	toKnot [Knots - 1]float64
}

var weights = func() (w segmentWeights) {
	ofSquare := func(z float64) float64 {
		f := normal.CDF(z)
		return z*f*f + 2*normal.PDF(z)*f - normal.CDF(math.Sqrt2*z)/math.SqrtPi
	}
	for k := range w.below {
		w.below[k] = ofSquare(KnotScore(k+1)) - ofSquare(KnotScore(k))
		w.above[len(w.above)-1-k] = w.below[k]
		w.toKnot[k] = integralOfCDF(KnotScore(k))
	}
	return w
}()

// crps is the integral of the squared distance between the CDF and a step at x. It also gives the CDF at x.
func (s *Shape) crps(x float64) (crps, cdf float64) {
	score := s.Score(x)
	at := segmentOf(score)
	for k := range at {
		crps += float64(s[k+1]-s[k]) * weights.below[k]
	}
	for k := at; k < Knots-1; k++ {
		crps += float64(s[k+1]-s[k]) * weights.above[k]
	}
	// The segment of x has been counted as wholly above it. Up to x, the two squares differ by 2F - 1.
	cdf = normal.CDF(score)
	part := 2*(score*cdf+normal.PDF(score)-weights.toKnot[at]) - (score - KnotScore(at))
	beyond := math.Abs(x - s.At(score))
	return crps*KnotsPerScore + s.slope(at)*part + beyond, cdf
}

// meanExp is the integral of exp(scale * quantile) over the levels whose normal scores lie between two.
func (s *Shape) meanExp(scale, from, to float64) (sum float64) {
	last := segmentOf(to)
	for k := segmentOf(from); k <= last; k++ {
		end := KnotScore(k + 1)
		if k == last {
			end = to
		}
		slope := scale * s.slope(k)
		intercept := scale*float64(s[k]) - slope*KnotScore(k)
		mass := normal.CDF(end-slope) - normal.CDF(from-slope)
		sum += math.Exp(intercept + slope*slope/2 + math.Log(mass))
		from = end
	}
	return sum
}

// knotMasses weigh the knots in an average over the distribution.
var knotMasses = func() (masses [Knots]float64) {
	total := 0.0
	for k := range masses {
		masses[k] = normal.PDF(KnotScore(k))
		total += masses[k]
	}
	for k := range masses {
		masses[k] /= total
	}
	return masses
}()

// Moments are the mean and the variance, as far as the knots tell them.
func (s *Shape) Moments() (m Moments) {
	for k, mass := range &knotMasses {
		m.Mean += mass * float64(s[k])
	}
	for k, mass := range &knotMasses {
		distance := float64(s[k]) - m.Mean
		m.Variance += mass * distance * distance
	}
	return m
}
