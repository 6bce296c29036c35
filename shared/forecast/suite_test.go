package forecast

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// suiteBars leaves every model some bars to forecast.
const suiteBars = 170

// eachModel runs a test on every model of the table. A network is tested at its tiny size, if it has one.
func eachModel(t *testing.T, test func(t *testing.T, model Model, setup Setup)) {
	for _, model := range models {
		if !model.Trained || model.Name == "linear" || strings.HasSuffix(model.Name, "-tiny") {
			t.Run(model.Name, func(t *testing.T) { test(t, model, newSetup(t, model, cpu.Best())) })
		}
	}
}

func newSetup(t testing.TB, model Model, device backend.Device) Setup {
	setup := Setup{Settings: settings.Defaults[settings.Run](), Series: 1}
	setup.Settings.Name = model.Name
	Check(t, model.Resolve(&setup.Settings.Model))
	if model.Trained {
		addUntrainedCheckpoint(t, &setup, device)
	}
	return setup
}

// randomFeatures has a bar at each second of a span. Each depends only on its time.
func randomFeatures(from, to int) (rows []market.Features) {
	for i := from; i < to; i++ {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		row := market.Features{LogReturn: 0.001 * random.NormFloat64(), Volatility: 0.001}
		row.Time = int64(i)
		row.Close = 1 + row.LogReturn
		row.Open = 1
		row.High = max(1, row.Close)
		row.Low = min(1, row.Close)
		row.WalkVariance = 1e-6
		for j := range row.Std {
			row.Std[j] = 1
		}
		for j := range row.ConcatDiff {
			row.ConcatDiff[j] = float32(random.NormFloat64())
		}
		rows = append(rows, row)
	}
	return rows
}

func open(t testing.TB, model Model, setup Setup) Forecaster {
	f := Must(model.Open(t.Context(), setup))(t)
	t.Cleanup(f.Close)
	return f
}

// forecastAll gives a forecaster some of the rows of randomFeatures, until it has taken them all.
func forecastAll(t testing.TB, f Forecaster, rows []market.Features) []market.Forecast {
	const mostHorizons = 3 // No model has more by default.
	out := market.AppendForecasts(nil, rows, mostHorizons)
	for done := 0; done < len(rows); {
		taken := Must(f.Forecast(context.Background(), rows[done].Time, rows[done:], out[done:]))(t)
		if taken < 1 || taken > len(rows)-done {
			t.Fatalf("it took %d rows of %d", taken, len(rows)-done)
		}
		done += taken
	}
	return out
}

func TestEveryModelForecastsOnceItIsWarm(t *testing.T) {
	eachModel(t, func(t *testing.T, model Model, setup Setup) {
		rows := randomFeatures(0, suiteBars)
		out := forecastAll(t, open(t, model, setup), rows)
		Equal(t, rows, randomFeatures(0, suiteBars))
		first := slices.IndexFunc(out, func(f market.Forecast) bool { return f.Made })
		if model.Trained {
			Equal(t, first, validFrom)
		} else {
			Equal(t, first, model.WarmUp(setup.Settings))
		}
		for i, f := range out[first:] {
			Equal(t, f.Context, rows[first+i].Context)
			for _, m := range f.Raw[:len(setup.Settings.Horizons)] {
				AtMost(t, "the size of a mean", math.Abs(m.Mean), 1)
				AtLeast(t, "a variance", m.Variance, math.SmallestNonzeroFloat64)
				AtMost(t, "a variance", m.Variance, 1)
			}
		}
	})
}

// A row that is given alone cannot be forecast from later ones, so this also rules out looking ahead.
func TestHowRowsAreCutChangesNoForecast(t *testing.T) {
	eachModel(t, func(t *testing.T, model Model, setup Setup) {
		rows := randomFeatures(0, suiteBars)
		want := forecastAll(t, open(t, model, setup), rows)
		for _, size := range []int{1, 7, 64} {
			f := open(t, model, setup)
			var got []market.Forecast
			for part := range slices.Chunk(rows, size) {
				got = append(got, forecastAll(t, f, part)...)
			}
			Equal(t, got, want)
		}
	})
}

func TestARestartAtEveryBarChangesNoForecast(t *testing.T) {
	eachModel(t, func(t *testing.T, model Model, setup Setup) {
		rows := randomFeatures(0, suiteBars)
		want := forecastAll(t, open(t, model, setup), rows)
		for i := range rows {
			f := Must(model.Open(t.Context(), setup))(t)
			Equal(t, forecastAll(t, f, rows[i:i+1])[0], want[i])
			if !model.Stateless {
				setup.Saved = Must(f.Save())(t)
			}
			f.Close()
		}
	})
}

func TestEveryModelFillsOnlyTheColumnsThatItDeclares(t *testing.T) {
	eachModel(t, func(t *testing.T, model Model, setup Setup) {
		f := open(t, model, setup)
		_, switches := f.(Switcher)
		Equal(t, switches, model.Trained)
		rows := randomFeatures(0, suiteBars)
		last := forecastAll(t, f, rows)[suiteBars-1]
		filled := market.Model{ReportsFit: last.Fit != market.Fit{}, Trained: last.Checkpoint != "" || last.Bars != nil}
		Equal(t, filled, market.Model{ReportsFit: model.ReportsFit, Trained: model.Trained})
		if !model.ReadsInputs {
			for i := range rows {
				rows[i].Inputs = market.Inputs{}
			}
			Equal(t, forecastAll(t, open(t, model, setup), rows)[suiteBars-1], last)
		}
	})
}

func TestModelsAreFoundByName(t *testing.T) {
	Equal(t, len(slices.Compact(slices.Sorted(slices.Values(Names())))), len(models))
	Equal(t, Must(Find(""))(t).Name, "gp")
	_, err := Find("lstm")
	Fails(t, err, `unknown model "lstm": use gp, naive`)
}
