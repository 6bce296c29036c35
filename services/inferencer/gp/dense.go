package gp

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	lapack "gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// Extras are a bar's inputs other than its returns: the log of its recent variance, and the sine and cosine of its time of day.
type Extras [3]float64

// NewExtras describes a bar.
func NewExtras(c *market.Context) Extras {
	sin, cos := math.Sincos(2 * math.Pi * float64(market.Phase(c.Time, int64(market.Day))) / float64(market.Day))
	return Extras{math.Log(c.WalkVariance + 1e-18), sin, cos}
}

// Dense is a Fitter for several inputs, which have no order to filter along. Each is standardised, and the
// kernel takes the root mean square of their differences.
type Dense struct {
	settings.GP
	horizon int
	// inputs has a row for each input, with the point to forecast last. distances are between those points.
	inputs    [][]float64
	targets   []float64
	distances *mat.SymDense

	bordered, diagonal, beside, tau, work []float64
	covariance                            *mat.SymDense
	factor                                mat.Cholesky
	evidence                              float64
}

// NewDense prepares to forecast a number of bars ahead.
func NewDense(s settings.GP, horizon int) *Dense {
	n, space := s.Window, func(size int) []float64 { return make([]float64, size) }
	d := &Dense{
		GP: s, horizon: horizon, targets: space(n), distances: mat.NewSymDense(n+1, nil), covariance: mat.NewSymDense(n, nil),
		bordered: space((n + 1) * (n + 1)), diagonal: space(n + 1), beside: space(n), tau: space(n), work: space(64 * (n + 1)),
	}
	for range s.Inputs() {
		d.inputs = append(d.inputs, space(n+1))
	}
	return d
}

// Span is the number of bars that a forecast needs.
func (d *Dense) Span() int { return d.Window + d.horizon + d.Lags + 1 }

// rescale standardises values by the first count of them, and returns what those had.
func rescale(values []float64, count int) (mean, std float64) {
	if mean, std = stat.PopMeanStdDev(values[:count], nil); !(std >= 1e-12) {
		std = 1
	}
	floats.AddConst(-mean, values)
	floats.Scale(1/std, values)
	return mean, std
}

func (d *Dense) gather(logs []float64, extras []Extras) {
	n := d.Window
	for i := range n + 1 {
		at := d.Lags + i
		if i == n {
			at = len(logs) - 1
		} else {
			d.targets[i] = logs[at+d.horizon] - logs[at]
		}
		others := extras[at][:]
		if !d.TimeOfDay {
			others = others[:1]
		}
		if !d.Volatility {
			others = others[1:]
		}
		for input := range d.inputs {
			if input < d.Lags {
				d.inputs[input][i] = logs[at-input] - logs[at-input-1]
			} else {
				d.inputs[input][i] = others[input-d.Lags]
			}
		}
	}
	for _, input := range d.inputs {
		rescale(input, n)
	}
	for i := range n + 1 {
		for j := range i {
			squares := 0.0
			for _, input := range d.inputs {
				squares += (input[i] - input[j]) * (input[i] - input[j])
			}
			d.distances.SetSym(j, i, math.Sqrt(3*squares/float64(len(d.inputs))))
		}
	}
}

func (d *Dense) matern(i, j int, length float64) float64 {
	r := d.distances.At(i, j) / length
	return (1 + r) * math.Exp(-r)
}

// reduce brings the kernel's matrix for a length scale to three diagonals, by a rotation that also takes the
// targets to the last axis. Every signal and noise variance then costs time linear in the window.
func (d *Dense) reduce(length float64) {
	n := d.Window
	for i := range n {
		row := d.bordered[i*(n+1):]
		for j := i; j < n; j++ {
			row[j] = d.matern(i, j, length)
		}
		row[n] = d.targets[i]
	}
	d.bordered[len(d.bordered)-1] = 0
	lapack.Implementation{}.Dsytrd(blas.Upper, n+1, d.bordered, n+1, d.diagonal, d.beside, d.tau, d.work, len(d.work))
}

// reducedEvidence is NaN where the covariance is not positive definite beyond rounding.
func (d *Dense) reducedEvidence(signal, noise float64) float64 {
	n, pivot, product, exponent := d.Window, math.Inf(1), 1.0, 0
	for i := range n {
		off := signal * d.beside[max(i-1, 0)]
		if pivot = signal*d.diagonal[i] + noise - off*off/pivot; !(pivot > 1e-13*signal) {
			return math.NaN()
		}
		var more int
		product, more = math.Frexp(product * pivot)
		exponent += more
	}
	return -0.5 * (d.beside[n-1]*d.beside[n-1]/pivot + math.Log(product) + float64(exponent)*math.Ln2 + float64(n)*math.Log(2*math.Pi))
}

// Forecast is Fitter.Forecast, and also takes each of those bars' extras.
func (d *Dense) Forecast(logs []float64, extras []Extras) (_ market.Moments, fit market.Fit, ok bool) {
	d.gather(logs, extras)
	yMean, yStd := rescale(d.targets, d.Window)
	if sum := yMean + mat.Sum(d.distances); math.IsNaN(sum - sum) {
		return market.Moments{}, fit, false
	}
	d.evidence = math.Inf(-1)
	for _, length := range d.Lengths {
		d.reduce(length)
		for _, signal := range d.Signals {
			for _, noise := range d.Noises {
				evidence, rung := math.NaN(), -1
				for math.IsNaN(evidence) && rung+1 < len(jitters) {
					rung++
					evidence = d.reducedEvidence(signal, noise+jitters[rung])
				}
				if evidence > d.evidence {
					d.evidence, fit = evidence, market.Fit{LengthScale: length, SignalVariance: signal, NoiseVariance: noise, Jitter: jitters[rung]}
				}
			}
		}
	}
	for _, jitter := range jitters {
		if jitter >= fit.Jitter && !math.IsInf(d.evidence, -1) {
			fit.Jitter = jitter
			if mean, latent, ok := d.posterior(fit); ok {
				return conclude(mean, latent, yMean, yStd, fit)
			}
		}
	}
	return market.Moments{}, market.Fit{}, false
}

// posterior is not ok where the covariance cannot be factorised.
func (d *Dense) posterior(fit market.Fit) (mean, latent float64, ok bool) {
	n := d.Window
	cross := mat.NewVecDense(n, nil)
	for i := range n {
		for j := range i {
			d.covariance.SetSym(j, i, fit.SignalVariance*d.matern(j, i, fit.LengthScale))
		}
		d.covariance.SetSym(i, i, fit.SignalVariance+fit.NoiseVariance+fit.Jitter)
		cross.SetVec(i, fit.SignalVariance*d.matern(i, n, fit.LengthScale))
	}
	var weights mat.VecDense
	if !d.factor.Factorize(d.covariance) || d.factor.SolveVecTo(&weights, cross) != nil {
		return 0, 0, false
	}
	return floats.Dot(weights.RawVector().Data, d.targets), fit.SignalVariance - mat.Dot(cross, &weights), true
}
