package market

import (
	"math"

	"github.com/barcast/barcast/shared/normal"
)

const (
	// Knots counts the quantiles of a Shape.
	Knots = 2*MiddleKnot + 1
	// MiddleKnot is the place of its median.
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
		// The sign of a difference replaces a branch that the processor could not predict.
		allOnesIfAbove := int(int64(math.Float64bits(x-float64(s[k+step]))) >> 63)
		k += step &^ allOnesIfAbove
	}
	slope := s.slope(k)
	if slope == 0 {
		return math.Copysign(farthestScore, x-float64(s[k]))
	}
	return min(max(KnotScore(k)+(x-float64(s[k]))/slope, -farthestScore), farthestScore)
}

// integralOfCDF is the integral of the normal CDF from minus infinity to z.
func integralOfCDF(z float64) float64 { return z*normal.CDF(z) + normal.PDF(z) }

// A crpsSegment has what the CRPS needs of a segment in which an outcome may lie. F is the normal CDF here.
type crpsSegment struct {
	// weights turn the knots into the CRPS of an outcome at the segment's first knot.
	weights [Knots]float32
	// toKnot is the integral of F from minus infinity to that knot.
	toKnot float64
}

var crpsSegments = func() (segments [Knots - 1]crpsSegment) {
	integralOfSquare := func(z float64) float64 {
		f := normal.CDF(z)
		return z*f*f + 2*normal.PDF(z)*f - normal.CDF(math.Sqrt2*z)/math.SqrtPi
	}
	for at := range segments {
		segments[at].toKnot = integralOfCDF(KnotScore(at))
		// Each segment adds its slope times an integral: of F squared below the outcome, and of (1 - F) squared above.
		for k := range segments {
			integral := integralOfSquare(KnotScore(k+1)) - integralOfSquare(KnotScore(k))
			if k >= at {
				integral = integralOfSquare(-KnotScore(k)) - integralOfSquare(-KnotScore(k+1))
			}
			segments[at].weights[k] -= float32(integral * KnotsPerScore)
			segments[at].weights[k+1] += float32(integral * KnotsPerScore)
		}
	}
	return segments
}()

// crps is the integral of the squared distance between the CDF and a step at x. It also gives the CDF at x.
func (s *Shape) crps(x float64) (crps, cdf float64) {
	score := s.Score(x)
	at := segmentOf(score)
	segment := &crpsSegments[at]
	atKnot := s.weighted(&segment.weights)
	// From the segment's first knot up to x, the two squares differ by 2F - 1.
	cdf, pdf := normal.CDFAndPDF(score)
	part := 2*(score*cdf+pdf-segment.toKnot) - (score - KnotScore(at))
	crps = float64(atKnot) + s.slope(at)*part
	if math.Abs(score) == farthestScore {
		crps += math.Abs(x - s.At(score))
	}
	return crps, cdf
}

// weighted keeps four sums, which the processor can work on side by side.
func (s *Shape) weighted(weights *[Knots]float32) float32 {
	var a, b, c, d float32
	for k := 0; k < Knots-4; k += 4 {
		a += s[k] * weights[k]
		b += s[k+1] * weights[k+1]
		c += s[k+2] * weights[k+2]
		d += s[k+3] * weights[k+3]
	}
	return a + b + c + d + s[Knots-1]*weights[Knots-1]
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
