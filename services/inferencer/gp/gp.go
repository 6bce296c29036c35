// Package gp forecasts a log return from the last one, or from several inputs, with a Gaussian process fitted to a trailing window.
//
// With one input, a Matern 3/2 process is a two-state Markov chain along the sorted inputs. A Kalman
// filter therefore gives the exact evidence and posterior in time linear in the window.
package gp

import (
	"cmp"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// jitters are added to the noise in turn until the covariance is positive definite.
var jitters = []float64{0, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2}

type point struct{ x, y float64 }

// Fitter holds the work space for one goroutine.
type Fitter struct {
	settings.GP
	horizon int
	points  []point
	moves   []move
	grid    grid
	// evidence is the log evidence of the last forecast's fit.
	evidence float64
}

// NewFitter prepares to forecast a number of bars ahead.
func NewFitter(s settings.GP, horizon int) *Fitter {
	return &Fitter{GP: s, horizon: horizon, points: make([]point, s.Window), moves: make([]move, s.Window), grid: newGrid(s.Signals, s.Noises)}
}

// Span is the number of closes that a forecast needs.
func (f *Fitter) Span() int { return f.Window + f.horizon + 2 }

// standardise gives one coordinate zero mean and unit variance, and returns what it had.
func standardise(points []point, of func(*point) *float64) (mean, std float64) {
	n := float64(len(points))
	for i := range points {
		mean += *of(&points[i])
	}
	mean /= n
	for i := range points {
		*of(&points[i]) -= mean
		std += *of(&points[i]) * *of(&points[i])
	}
	if std = math.Sqrt(std / n); std < 1e-12 {
		return mean, 1
	}
	for i := range points {
		*of(&points[i]) /= std
	}
	return mean, std
}

// Forecast takes the last Span log closes. The variance is that of an observation. If no point of the
// grid can be fitted there is no forecast. The newest training target ends one bar before the last.
func (f *Fitter) Forecast(logs []float64) (_ market.Moments, _ market.Fit, ok bool) {
	for i := range f.points {
		f.points[i] = point{logs[i+1] - logs[i], logs[i+1+f.horizon] - logs[i+1]}
	}
	xMean, xStd := standardise(f.points, func(p *point) *float64 { return &p.x })
	yMean, yStd := standardise(f.points, func(p *point) *float64 { return &p.y })
	slices.SortFunc(f.points, func(a, b point) int { return cmp.Compare(a.x, b.x) })

	var fit market.Fit
	f.evidence = math.Inf(-1)
	for _, length := range f.Lengths {
		f.setMoves(length)
		f.grid.filter(f.moves)
		for i := range len(f.Signals) * len(f.Noises) {
			signal, noise := f.Signals[i/len(f.Noises)], f.Noises[i%len(f.Noises)]
			evidence, jitter := f.grid.evidence(i, f.Window), 0.0
			for next := 1; math.IsNaN(evidence) && next < len(jitters); next++ {
				jitter = jitters[next]
				alone := newGrid([]float64{signal}, []float64{noise + jitter})
				alone.filter(f.moves)
				evidence = alone.evidence(0, f.Window)
			}
			if evidence > f.evidence {
				f.evidence, fit = evidence, market.Fit{LengthScale: length, SignalVariance: signal, NoiseVariance: noise, Jitter: jitter}
			}
		}
	}
	if math.IsInf(f.evidence, -1) {
		return market.Moments{}, market.Fit{}, false
	}
	mean, latent := posterior(f.points, (logs[len(logs)-1]-logs[len(logs)-2]-xMean)/xStd, fit)
	return conclude(mean, latent, yMean, yStd, fit)
}

// conclude turns a standardised posterior into a forecast of the log return.
func conclude(mean, latent, yMean, yStd float64, fit market.Fit) (_ market.Moments, _ market.Fit, ok bool) {
	fit.LatentVariance = max(latent, 0) * yStd * yStd
	moments := market.Moments{Mean: mean*yStd + yMean, Variance: fit.LatentVariance + fit.NoiseVariance*yStd*yStd}
	if sum := moments.Mean + moments.Variance; math.IsNaN(sum-sum) || moments.Variance <= 0 {
		return market.Moments{}, market.Fit{}, false
	}
	return moments, fit, true
}

func (f *Fitter) setMoves(length float64) {
	previous := f.points[0].x
	for i, p := range f.points {
		f.moves[i], previous = newMove((p.x-previous)/length, p.y), p.x
	}
}
