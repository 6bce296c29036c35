package gp

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
)

// The state is the function and its slope, scaled so that its prior covariance is the signal variance
// times the identity. The filter carries how far the covariance lies below that prior: this "deficit"
// moves like a covariance with no process noise.

// A move is the transition [[a, b], [-b, d]] to the next input, and the target there.
type move struct{ a, b, d, y float64 }

// A gap lies between two inputs. Its reach is its width in length scales, times the root of 3, and its decay is the
// exponential of minus that.
type gap struct{ reach, decay float64 }

func newGap(lengths float64) gap {
	reach := math.Sqrt(3) * lengths
	return gap{reach, math.Exp(-reach)}
}

// halved is the gap under twice the length scale. A root takes far less time than an exponential.
func (g gap) halved() gap {
	const leastDecay = 1e-300 // Below this it may have lost digits.
	if g.decay < leastDecay {
		return gap{g.reach / 2, math.Exp(-g.reach / 2)}
	}
	return gap{g.reach / 2, math.Sqrt(g.decay)}
}

func (g gap) move(y float64) move {
	return move{g.decay * (1 + g.reach), g.decay * g.reach, g.decay * (1 - g.reach), y}
}

// A belief is the state's mean, and the three distinct entries of its deficit.
type belief struct{ mean, slope, d00, d01, d11 float64 }

func (m move) apply(u, v float64) (float64, float64) { return m.a*u + m.b*v, m.d*v - m.b*u }

func (s belief) predict(m move) belief {
	s.mean, s.slope = m.apply(s.mean, s.slope)
	t00, t10 := m.apply(s.d00, s.d01)
	t01, t11 := m.apply(s.d01, s.d11)
	s.d00, s.d01 = m.apply(t00, t01)
	_, s.d11 = m.apply(t10, t11)
	return s
}

// observe returns the new belief, and the surprise with its variance.
func (s belief) observe(y, signal, noise float64) (_ belief, surprise, variance float64) {
	// The state's covariance with the observation is (p00, p01), and the Kalman gain is (k0, k1).
	p00, p01 := signal-s.d00, -s.d01
	surprise = y - s.mean
	variance = p00 + noise
	k0, k1 := p00/variance, p01/variance
	after := belief{s.mean + k0*surprise, s.slope + k1*surprise, s.d00 + k0*p00, s.d01 + k0*p01, s.d11 + k1*p01}
	return after, surprise, variance
}

// posterior filters up to x. From there on it also carries the function's value at x, and (c0, c1), which is the
// covariance of that value with the state.
func posterior(points []point, x float64, fit market.Fit) (mean, variance float64) {
	signal := fit.SignalVariance
	noise := fit.NoiseVariance + fit.Jitter
	split, _ := slices.BinarySearchFunc(points, x, func(p point, x float64) int { return int(math.Copysign(1, p.x-x)) })
	var s belief
	at := min(points[0].x, x)
	for _, p := range points[:split] {
		s, _, _ = s.predict(newGap((p.x-at)/fit.LengthScale).move(0)).observe(p.y, signal, noise)
		at = p.x
	}
	s = s.predict(newGap((x - at) / fit.LengthScale).move(0))
	at = x
	mean = s.mean
	variance = signal - s.d00
	c0, c1 := variance, -s.d01
	for _, p := range points[split:] {
		m := newGap((p.x - at) / fit.LengthScale).move(0)
		at = p.x
		c0, c1 = m.apply(c0, c1)
		s = s.predict(m)
		next, surprise, spread := s.observe(p.y, signal, noise)
		gain := c0 / spread
		mean += gain * surprise
		variance -= gain * c0
		c0 -= gain * (signal - s.d00)
		c1 += gain * s.d01
		s = next
	}
	return mean, variance
}
