// Package gp forecasts a log return with a Gaussian process that is fitted to a trailing window. Its input is the last
// return, or that and others. Its kernel is Matern 3/2, and its hyperparameters are the point of a grid that has the
// highest evidence.
//
// With one input, such a process is a two-state Markov chain along the sorted inputs. A Kalman filter therefore gives
// the exact evidence and posterior in time linear in the window. With several, it takes dense matrices.
package gp

import (
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// jitters are added to the noise in turn until the covariance is positive definite.
var jitters = []float64{0, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2}

// leastStd is the spread below which values count as constant, and are not scaled.
const leastStd = 1e-12

// A Fitter holds the work space for one goroutine.
type Fitter interface {
	// Forecast takes the last Span log closes, and those bars' extras. The variance is that of an observation. If no
	// point of the grid can be fitted there is no forecast. The newest training target ends one bar before the last.
	Forecast(logs []float64, extras []Extras) (_ market.Moments, _ market.Fit, ok bool)
}

// New prepares to forecast a number of bars ahead.
func New(s settings.GP, horizon int) Fitter {
	if s.Inputs() > 1 {
		return newDense(s, horizon)
	}
	return newChain(s, horizon)
}

// Span is the number of bars that a forecast needs.
func Span(s settings.GP, horizon int) int { return s.Window + horizon + max(s.Lags, 1) + 1 }

// Bytes is roughly the memory that a Fitter needs.
func Bytes(s settings.GP) int {
	const squareMatrices, valuesPerPoint = 4, 6
	if s.Inputs() > 1 {
		return 8 * (squareMatrices*(s.Window+1) + s.Inputs()) * (s.Window + 1)
	}
	return 8 * (valuesPerPoint*s.Window + rows*len(s.Signals)*len(s.Noises))
}

// conclude turns a standardised posterior into a forecast of the log return.
func conclude(mean, latent, yMean, yStd float64, fit market.Fit) (_ market.Moments, _ market.Fit, ok bool) {
	fit.LatentVariance = max(latent, 0) * yStd * yStd
	moments := market.Moments{Mean: mean*yStd + yMean, Variance: fit.LatentVariance + fit.NoiseVariance*yStd*yStd}
	if !finite(moments.Mean+moments.Variance) || moments.Variance <= 0 {
		return market.Moments{}, market.Fit{}, false
	}
	return moments, fit, true
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
