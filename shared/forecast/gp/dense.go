package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	lapack "gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// Extras are a bar's inputs other than its returns: the log of its recent variance, and the sine and cosine of its
// time of day.
type Extras [3]float64

// NewExtras describes a bar.
func NewExtras(c *market.Context) Extras {
	sin, cos := math.Sincos(2 * math.Pi * float64(market.Phase(c.Time, int64(market.Day))) / float64(market.Day))
	return Extras{math.Log(c.WalkVariance + 1e-18), sin, cos}
}

// dense is the Fitter for several inputs, which have no order to filter along. Each is standardised, and the
// kernel takes the root mean square of their differences.
type dense struct {
	settings.GP
	horizon int
	// inputs has a row for each input, with the point to forecast last. distances are between those points.
	inputs    [][]float64
	targets   []float64
	distances *mat.SymDense

	// These are the arguments and results of LAPACK's Dsytrd.
	bordered, diagonal, beside, tau, work []float64
	covariance                            *mat.SymDense
	factor                                mat.Cholesky
	// evidence is the log evidence of the last forecast's fit.
	evidence float64
}

func newDense(s settings.GP, horizon int) *dense {
	n := s.Window
	d := &dense{
		GP:         s,
		horizon:    horizon,
		targets:    make([]float64, n),
		distances:  mat.NewSymDense(n+1, nil),
		covariance: mat.NewSymDense(n, nil),
		bordered:   make([]float64, (n+1)*(n+1)),
		diagonal:   make([]float64, n+1),
		beside:     make([]float64, n),
		tau:        make([]float64, n),
		work:       make([]float64, 64*(n+1)),
	}
	for range s.Inputs() {
		d.inputs = append(d.inputs, make([]float64, n+1))
	}
	return d
}

// rescale standardises values by the first count of them, and returns what those had.
func rescale(values []float64, count int) (mean, std float64) {
	mean, std = stat.PopMeanStdDev(values[:count], nil)
	if std < leastStd || math.IsNaN(std) {
		std = 1
	}
	floats.AddConst(-mean, values)
	floats.Scale(1/std, values)
	return mean, std
}

func (d *dense) gather(logs []float64, extras []Extras) {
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

func (d *dense) matern(i, j int, length float64) float64 {
	r := d.distances.At(i, j) / length
	return (1 + r) * math.Exp(-r)
}

// reduce brings the kernel's matrix for a length scale to three diagonals, by a rotation that also takes the
// targets to the last axis. Every signal and noise variance then costs time linear in the window.
func (d *dense) reduce(length float64) {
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
func (d *dense) reducedEvidence(signal, noise float64) float64 {
	n := d.Window
	pivot := math.Inf(1)
	// The determinant is product times two to the power exponent.
	product, exponent := 1.0, 0
	for i := range n {
		off := signal * d.beside[max(i-1, 0)]
		pivot = signal*d.diagonal[i] + noise - off*off/pivot
		if pivot <= 1e-13*signal || math.IsNaN(pivot) {
			return math.NaN()
		}
		var more int
		product, more = math.Frexp(product * pivot)
		exponent += more
	}
	misfit := d.beside[n-1] * d.beside[n-1] / pivot
	return -0.5 * (misfit + math.Log(product) + float64(exponent)*math.Ln2 + float64(n)*math.Log(2*math.Pi))
}

func (d *dense) Forecast(logs []float64, extras []Extras) (_ market.Moments, _ market.Fit, ok bool) {
	d.gather(logs, extras)
	yMean, yStd := rescale(d.targets, d.Window)
	if !finite(yMean + mat.Sum(d.distances)) {
		return market.Moments{}, market.Fit{}, false
	}
	fit := d.search()
	if math.IsInf(d.evidence, -1) {
		return market.Moments{}, market.Fit{}, false
	}
	// Cholesky's method may need more jitter than the search did.
	for _, jitter := range jitters[slices.Index(jitters, fit.Jitter):] {
		fit.Jitter = jitter
		if mean, latent, ok := d.posterior(fit); ok {
			return conclude(mean, latent, yMean, yStd, fit)
		}
	}
	return market.Moments{}, market.Fit{}, false
}

// search finds the point of the grid with the highest evidence.
func (d *dense) search() (best market.Fit) {
	d.evidence = math.Inf(-1)
	for _, length := range d.Lengths {
		d.reduce(length)
		for _, signal := range d.Signals {
			for _, noise := range d.Noises {
				evidence, jitter := d.jitteredEvidence(signal, noise)
				if evidence > d.evidence {
					d.evidence = evidence
					best = market.Fit{LengthScale: length, SignalVariance: signal, NoiseVariance: noise, Jitter: jitter}
				}
			}
		}
	}
	return best
}

// jitteredEvidence is reducedEvidence with the least jitter that gives a number, or NaN if none does.
func (d *dense) jitteredEvidence(signal, noise float64) (evidence, jitter float64) {
	for _, jitter := range jitters {
		if evidence := d.reducedEvidence(signal, noise+jitter); !math.IsNaN(evidence) {
			return evidence, jitter
		}
	}
	return math.NaN(), 0
}

// posterior is not ok where the covariance cannot be factorised.
func (d *dense) posterior(fit market.Fit) (mean, latent float64, ok bool) {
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
