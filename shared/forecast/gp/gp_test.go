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

// tools/golden writes these closes and their expected forecasts.
func TestForecastsMatchTheReference(t *testing.T) {
	var bars []market.Bar
	for _, row := range reference.Table(t, "testdata/closes.csv.gz") {
		bars = append(bars, market.Bar{Time: row.Time(t, "time"), Close: row.Number(t, "close")})
	}
	compareForecasts(t, bars, "testdata/forecasts.csv.gz")
}

func TestForecastsMatchTheReferenceOnRealBars(t *testing.T) {
	expected := reference.Path(t, "reference", "golden", "gp_XAUUSD_M5.csv")
	compareForecasts(t, reference.Bars(t, "XAUUSD_M5_2023_2024.csv.gz"), expected)
}

func compareForecasts(t *testing.T, bars []market.Bar, expected string) {
	fastest := advance
	defer func() { advance = fastest }()
	table := reference.Table(t, expected)
	AtLeast(t, "the expected rows", len(table), 100)
	for _, want := range table {
		s := settings.Defaults[settings.GP]()
		if want["grid"] == "published" {
			s.Noises = []float64{1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1}
		}
		opened := want.Time(t, "bar_time")
		end := 1 + slices.IndexFunc(bars, func(b market.Bar) bool { return b.Time == opened })
		var logs []float64
		for _, bar := range bars[end-Span(s, 3) : end] {
			logs = append(logs, math.Log(bar.Close))
		}
		for _, advance = range []func(*block, []move){advancePortable, fastest} {
			f := newChain(s, 3)
			moments, fit, ok := f.Forecast(logs, nil)
			Equal(t, ok, true)
			for column, got := range map[string]float64{
				"log_evidence":      f.evidence,
				"length_scale":      fit.LengthScale,
				"signal_var":        fit.SignalVariance,
				"noise_var":         fit.NoiseVariance,
				"mean":              moments.Mean,
				"latent_variance":   fit.LatentVariance,
				"observed_variance": moments.Variance,
			} {
				Near(t, want["bar_time"]+" "+column, got/want.Number(t, column), 1, 1e-8)
			}
		}
	}
}

// byCholesky is the same search done the obvious way, in time cubic in the window.
func byCholesky(logs []float64, s settings.GP, horizon int) (best float64, _ market.Moments) {
	n := s.Window
	x := make([]float64, n)
	y := make([]float64, n)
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
	targets := mat.NewVecDense(n, y)
	shape := mat.NewSymDense(n, nil)
	covariance := mat.NewSymDense(n, nil)
	cross := mat.NewVecDense(n, nil)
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
				if evidence := -0.5 * (mat.Dot(&white, targets) + factor.LogDet() +
					float64(n)*math.Log(2*math.Pi)); evidence > best {
					best = evidence
					fit = market.Fit{LengthScale: length, SignalVariance: signal, NoiseVariance: noise}
				}
			}
		}
	}
	setShape(fit.LengthScale)
	factorise(fit.SignalVariance, fit.NoiseVariance)
	for i := range n {
		cross.SetVec(i, fit.SignalVariance*matern(x[i], (logs[len(logs)-1]-logs[len(logs)-2]-xMean)/xStd,
			fit.LengthScale))
	}
	mean := mat.Dot(cross, &white)
	if factor.SolveVecTo(&white, cross) != nil {
		return math.NaN(), market.Moments{}
	}
	return best, market.Moments{
		Mean:     mean*yStd + yMean,
		Variance: (fit.SignalVariance - mat.Dot(cross, &white) + fit.NoiseVariance) * yStd * yStd,
	}
}

// walk is log closes that move in whole ticks, so that inputs tie.
func walk(seed uint64, length int) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	logs := make([]float64, length)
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
		s := settings.GP{
			Window:  rapid.IntRange(8, 50).Draw(r, "window"),
			Lengths: grid("lengths", 0.1, 60),
			Signals: grid("signals", 0.01, 3),
			Noises:  grid("noises", 0.01, 2),
		}
		horizon := rapid.IntRange(1, 9).Draw(r, "horizon")
		f := newChain(s, horizon)
		logs := walk(rapid.Uint64().Draw(r, "seed"), Span(f.GP, f.horizon))
		got, _, ok := f.Forecast(logs, nil)
		evidence, want := byCholesky(logs, s, horizon)
		if !ok || math.Abs(f.evidence/evidence-1) > 1e-10 || math.Abs(got.Mean-want.Mean) > 1e-9 ||
			math.Abs(got.Variance/want.Variance-1) > 1e-6 {
			r.Fatalf("got %+v with evidence %v, want %+v with %v", got, f.evidence, want, evidence)
		}
	})
}

func TestLengthsThatDoubleGiveTheEvidenceOfEachAlone(t *testing.T) {
	Property(t, func(r *rapid.T) {
		s := settings.Defaults[settings.GP]()
		s.Lengths = []float64{rapid.SampledFrom([]float64{1e-6, 1e-3, 0.3}).Draw(r, "shortest")}
		for range 20 {
			s.Lengths = append(s.Lengths, 2*slices.Max(s.Lengths))
		}
		logs := walk(rapid.Uint64().Draw(r, "seed"), Span(s, 3))
		rising := newChain(s, 3)
		rising.Forecast(logs, nil)
		s.Lengths = slices.Clone(s.Lengths)
		slices.Reverse(s.Lengths)
		falling := newChain(s, 3)
		falling.Forecast(logs, nil)
		if math.Abs(rising.evidence/falling.evidence-1) > 1e-12 {
			r.Fatalf("the evidence is %v by halving, and %v without", rising.evidence, falling.evidence)
		}
	})
}

func TestTheDenseFormEqualsTheKalmanFormOnOneInput(t *testing.T) {
	Property(t, func(r *rapid.T) {
		s := settings.Defaults[settings.GP]()
		horizon := rapid.IntRange(1, 9).Draw(r, "horizon")
		s.Window = rapid.IntRange(8, 90).Draw(r, "window")
		f := newChain(s, horizon)
		d := newDense(s, horizon)
		logs := walk(rapid.Uint64().Draw(r, "seed"), Span(f.GP, f.horizon))
		want, _, _ := f.Forecast(logs, nil)
		got, _, ok := d.Forecast(logs, make([]Extras, Span(d.GP, d.horizon)))
		if !ok || math.Abs(d.evidence/f.evidence-1) > 1e-10 || math.Abs(got.Mean-want.Mean) > 1e-9 ||
			math.Abs(got.Variance/want.Variance-1) > 1e-6 {
			r.Fatalf("got %+v with evidence %v, want %+v with %v", got, d.evidence, want, f.evidence)
		}
	})
}

func TestEachInputFindsWhatOnlyItShows(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*settings.GP)
		drift  func(moves []float64, last Extras) float64
	}{
		"a second lag": {func(s *settings.GP) {
			s.Lags = 2
		}, func(moves []float64, _ Extras) float64 { return 0.8 * moves[len(moves)-2] }},
		"volatility": {func(s *settings.GP) {
			s.Volatility = true
		}, func(_ []float64, last Extras) float64 { return 1.5 * last[0] }},
		"time of day": {func(s *settings.GP) {
			s.TimeOfDay = true
		}, func(_ []float64, last Extras) float64 { return 2 * last[1] }},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		moves := []float64{0, 0}
		logs := []float64{0}
		extras := []Extras{{}}
		for range 500 {
			moves = append(moves, c.drift(moves, extras[len(extras)-1])+random.NormFloat64())
			e := NewExtras(&market.Context{
				Bar:          market.Bar{Time: random.Int64N(86400)},
				WalkVariance: math.Exp(random.NormFloat64()),
			})
			logs = append(logs, logs[len(logs)-1]+moves[len(moves)-1])
			extras = append(extras, e)
		}
		correlation := func(s settings.GP) float64 {
			var means, outcomes []float64
			for d, end := newDense(s, 1), 200; end < len(logs); end += 2 {
				moments, _, _ := d.Forecast(logs[end-Span(d.GP, d.horizon):end], extras[end-Span(d.GP, d.horizon):end])
				means = append(means, moments.Mean)
				outcomes = append(outcomes, logs[end]-logs[end-1])
			}
			return stat.Correlation(means, outcomes, nil)
		}
		s := settings.Defaults[settings.GP]()
		without := correlation(s)
		c.change(&s)
		if correlation(s) < 0.6 || without > 0.4 {
			t.Errorf("the correlation is %.2f with %s, and %.2f without", correlation(s), name, without)
		}
	}
}

func TestTiedInputsWithNoNoiseTakeJitter(t *testing.T) {
	f := newChain(settings.GP{Window: 60, Lengths: []float64{1}, Signals: []float64{1}, Noises: []float64{0}}, 3)
	if _, fit, ok := f.Forecast(walk(1, Span(f.GP, f.horizon)), nil); !ok || fit.Jitter != 1e-10 {
		t.Errorf("got %+v, %v", fit, ok)
	}
	d := newDense(settings.GP{
		Window:    60,
		Lags:      1,
		TimeOfDay: true,
		Lengths:   []float64{1},
		Signals:   []float64{1},
		Noises:    []float64{0},
	}, 3)
	if _, fit, ok := d.Forecast(walk(1, Span(d.GP, d.horizon)), make([]Extras, Span(d.GP, d.horizon))); !ok ||
		fit.Jitter != 1e-10 {
		t.Errorf("with several inputs, got %+v, %v", fit, ok)
	}
}

func TestAFailedFitLeavesNoStaleForecast(t *testing.T) {
	f := newChain(settings.Defaults[settings.GP](), 3)
	logs := walk(1, Span(f.GP, f.horizon))
	first, _, _ := f.Forecast(logs, nil)
	broken := slices.Clone(logs)
	broken[10] = math.NaN()
	if moments, fit, ok := f.Forecast(broken, nil); ok || moments != (market.Moments{}) || fit != (market.Fit{}) {
		t.Errorf("got %+v, %+v", moments, fit)
	}
	again, _, _ := f.Forecast(logs, nil)
	Equal(t, again, first)
}

func BenchmarkForecast(b *testing.B) {
	for _, window := range []int{60, 500, 5000} {
		s := settings.Defaults[settings.GP]()
		s.Window = window
		f := newChain(s, 3)
		logs := walk(1, Span(f.GP, f.horizon)+1000)
		run := func(method string, forecast func([]float64)) {
			b.Run(fmt.Sprint(method, "/", window), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					forecast(logs[i%1000:][:Span(f.GP, f.horizon)])
				}
			})
		}
		run("kalman", func(logs []float64) { f.Forecast(logs, nil) })
		if window == 60 {
			run("cholesky", func(logs []float64) { byCholesky(logs, s, 3) })
		}
	}
}
