package gp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func TestForecastsMatchTheReference(t *testing.T) {
	bars := reference.Bars(t, "XAUUSD_M5_2023_2024.csv.gz")
	grids := map[string]settings.GP{"default": settings.Defaults[settings.GP](), "published": settings.Defaults[settings.GP]()}
	published := grids["published"]
	published.Noises = []float64{1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1}
	grids["published"] = published
	fastest := advance
	defer func() { advance = fastest }()

	for _, want := range reference.Table(t, reference.Path(t, "reference", "golden", "gp_XAUUSD_M5.csv")) {
		time := want.Time(t, "bar_time")
		at, _ := slices.BinarySearchFunc(bars, time, func(b market.Bar, time int64) int { return int(b.Time - time) })
		for _, advance = range []func(*block, []move){advancePortable, fastest} {
			f := NewFitter(grids[want["grid"]], 3)
			var logs []float64
			for _, bar := range bars[at+1-f.Span() : at+1] {
				logs = append(logs, math.Log(bar.Close))
			}
			moments, fit, ok := f.Forecast(logs)
			Equal(t, ok, true)
			for column, got := range map[string]float64{
				"log_evidence": f.evidence, "length_scale": fit.LengthScale, "signal_var": fit.SignalVariance, "noise_var": fit.NoiseVariance,
				"mean": moments.Mean, "latent_variance": fit.LatentVariance, "observed_variance": moments.Variance,
			} {
				Near(t, want["bar_time"]+" "+column, got/want.Number(t, column), 1, 1e-8)
			}
		}
	}
}

// byCholesky is the same search done the obvious way, in time cubic in the window.
func byCholesky(logs []float64, s settings.GP, horizon int) (best float64, _ market.Moments) {
	n := s.Window
	x, y := make([]float64, n), make([]float64, n)
	for i := range n {
		x[i], y[i] = logs[i+1]-logs[i], logs[i+1+horizon]-logs[i+1]
	}
	xMean, xStd := stat.PopMeanStdDev(x, nil)
	yMean, yStd := stat.PopMeanStdDev(y, nil)
	for i := range n {
		x[i], y[i] = (x[i]-xMean)/xStd, (y[i]-yMean)/yStd
	}
	matern := func(a, b, length float64) float64 {
		r := math.Sqrt(3) * math.Abs(a-b) / length
		return (1 + r) * math.Exp(-r)
	}
	targets, shape, covariance, cross := mat.NewVecDense(n, y), mat.NewSymDense(n, nil), mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	var factor mat.Cholesky
	var white mat.VecDense
	factorise := func(signal, noise float64) bool {
		covariance.ScaleSym(signal, shape)
		for i := range n {
			covariance.SetSym(i, i, signal+noise)
		}
		return factor.Factorize(covariance) && factor.SolveVecTo(&white, targets) == nil
	}
	setShape := func(length float64) {
		for i := range n {
			for j := range i {
				shape.SetSym(i, j, matern(x[i], x[j], length))
			}
		}
	}
	var fit market.Fit
	best = math.Inf(-1)
	for _, length := range s.Lengths {
		setShape(length)
		for _, signal := range s.Signals {
			for _, noise := range s.Noises {
				if !factorise(signal, noise) {
					continue
				}
				if evidence := -0.5 * (mat.Dot(&white, targets) + factor.LogDet() + float64(n)*math.Log(2*math.Pi)); evidence > best {
					best, fit = evidence, market.Fit{LengthScale: length, SignalVariance: signal, NoiseVariance: noise}
				}
			}
		}
	}
	setShape(fit.LengthScale)
	factorise(fit.SignalVariance, fit.NoiseVariance)
	for i := range n {
		cross.SetVec(i, fit.SignalVariance*matern(x[i], (logs[len(logs)-1]-logs[len(logs)-2]-xMean)/xStd, fit.LengthScale))
	}
	mean := mat.Dot(cross, &white)
	if factor.SolveVecTo(&white, cross) != nil {
		return math.NaN(), market.Moments{}
	}
	return best, market.Moments{Mean: mean*yStd + yMean, Variance: (fit.SignalVariance - mat.Dot(cross, &white) + fit.NoiseVariance) * yStd * yStd}
}

// walk is log closes that move in whole ticks, so that inputs tie.
func walk(seed uint64, length int) []float64 {
	random, logs := rand.New(rand.NewPCG(seed, 0)), make([]float64, length)
	for i := 1; i < length; i++ {
		logs[i] = logs[i-1] + math.Round(30*random.NormFloat64())/(1<<16)
	}
	return logs
}

func TestTheKalmanFormEqualsCholesky(t *testing.T) {
	Property(t, func(r *rapid.T) {
		grid := func(name string, low, high float64) []float64 {
			return rapid.SliceOfN(rapid.Float64Range(low, high), 1, 7).Draw(r, name)
		}
		s := settings.GP{Window: rapid.IntRange(8, 50).Draw(r, "window"), Lengths: grid("lengths", 0.1, 60), Signals: grid("signals", 0.01, 3), Noises: grid("noises", 0.01, 2)}
		horizon := rapid.IntRange(1, 9).Draw(r, "horizon")
		f := NewFitter(s, horizon)
		logs := walk(rapid.Uint64().Draw(r, "seed"), f.Span())
		got, _, ok := f.Forecast(logs)
		evidence, want := byCholesky(logs, s, horizon)
		if !ok || math.Abs(f.evidence/evidence-1) > 1e-10 || math.Abs(got.Mean-want.Mean) > 1e-9 || math.Abs(got.Variance/want.Variance-1) > 1e-6 {
			r.Fatalf("got %+v with evidence %v, want %+v with %v", got, f.evidence, want, evidence)
		}
	})
}

func TestTheDenseFormEqualsTheKalmanFormOnOneInput(t *testing.T) {
	Property(t, func(r *rapid.T) {
		s, horizon := settings.Defaults[settings.GP](), rapid.IntRange(1, 9).Draw(r, "horizon")
		s.Window = rapid.IntRange(8, 90).Draw(r, "window")
		f, d := NewFitter(s, horizon), NewDense(s, horizon)
		logs := walk(rapid.Uint64().Draw(r, "seed"), f.Span())
		want, _, _ := f.Forecast(logs)
		got, _, ok := d.Forecast(logs, make([]Extras, d.Span()))
		if !ok || math.Abs(d.evidence/f.evidence-1) > 1e-10 || math.Abs(got.Mean-want.Mean) > 1e-9 || math.Abs(got.Variance/want.Variance-1) > 1e-6 {
			r.Fatalf("got %+v with evidence %v, want %+v with %v", got, d.evidence, want, f.evidence)
		}
	})
}

func TestEachInputFindsWhatOnlyItShows(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*settings.GP)
		drift  func(moves []float64, last Extras) float64
	}{
		"a second lag": {func(s *settings.GP) { s.Lags = 2 }, func(moves []float64, _ Extras) float64 { return 0.8 * moves[len(moves)-2] }},
		"volatility":   {func(s *settings.GP) { s.Volatility = true }, func(_ []float64, last Extras) float64 { return 1.5 * last[0] }},
		"time of day":  {func(s *settings.GP) { s.TimeOfDay = true }, func(_ []float64, last Extras) float64 { return 2 * last[1] }},
	} {
		random, moves, logs, extras := rand.New(rand.NewPCG(1, 1)), []float64{0, 0}, []float64{0}, []Extras{{}}
		for range 500 {
			moves = append(moves, c.drift(moves, extras[len(extras)-1])+random.NormFloat64())
			e := NewExtras(&market.Context{Bar: market.Bar{Time: random.Int64N(86400)}, WalkVariance: math.Exp(random.NormFloat64())})
			logs, extras = append(logs, logs[len(logs)-1]+moves[len(moves)-1]), append(extras, e)
		}
		correlation := func(s settings.GP) float64 {
			var means, outcomes []float64
			for d, end := NewDense(s, 1), 200; end < len(logs); end += 2 {
				moments, _, _ := d.Forecast(logs[end-d.Span():end], extras[end-d.Span():end])
				means, outcomes = append(means, moments.Mean), append(outcomes, logs[end]-logs[end-1])
			}
			return stat.Correlation(means, outcomes, nil)
		}
		s := settings.Defaults[settings.GP]()
		without := correlation(s)
		if c.change(&s); correlation(s) < 0.6 || without > 0.4 {
			t.Errorf("the correlation is %.2f with %s, and %.2f without", correlation(s), name, without)
		}
	}
}

func TestTiedInputsWithNoNoiseTakeJitter(t *testing.T) {
	f := NewFitter(settings.GP{Window: 60, Lengths: []float64{1}, Signals: []float64{1}, Noises: []float64{0}}, 3)
	if _, fit, ok := f.Forecast(walk(1, f.Span())); !ok || fit.Jitter != 1e-10 {
		t.Errorf("got %+v, %v", fit, ok)
	}
	d := NewDense(settings.GP{Window: 60, Lags: 1, TimeOfDay: true, Lengths: []float64{1}, Signals: []float64{1}, Noises: []float64{0}}, 3)
	if _, fit, ok := d.Forecast(walk(1, d.Span()), make([]Extras, d.Span())); !ok || fit.Jitter != 1e-10 {
		t.Errorf("with several inputs, got %+v, %v", fit, ok)
	}
}

func TestAFailedFitLeavesNoStaleForecast(t *testing.T) {
	f := NewFitter(settings.Defaults[settings.GP](), 3)
	logs := walk(1, f.Span())
	first, _, _ := f.Forecast(logs)
	broken := slices.Clone(logs)
	broken[10] = math.NaN()
	if moments, fit, ok := f.Forecast(broken); ok || moments != (market.Moments{}) || fit != (market.Fit{}) {
		t.Errorf("got %+v, %+v", moments, fit)
	}
	again, _, _ := f.Forecast(logs)
	Equal(t, again, first)
}

func BenchmarkForecast(b *testing.B) {
	for _, window := range []int{60, 500, 5000} {
		s := settings.Defaults[settings.GP]()
		s.Window = window
		f := NewFitter(s, 3)
		logs := walk(1, f.Span()+1000)
		run := func(method string, forecast func([]float64)) {
			b.Run(fmt.Sprint(method, "/", window), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					forecast(logs[i%1000:][:f.Span()])
				}
			})
		}
		run("kalman", func(logs []float64) { f.Forecast(logs) })
		if window == 60 {
			run("cholesky", func(logs []float64) { byCholesky(logs, s, 3) })
		}
	}
}
