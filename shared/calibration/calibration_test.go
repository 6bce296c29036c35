package calibration

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
)

var hourly = market.Series{Symbol: "EURUSD", Timeframe: market.Hour}

func newCalibrator(horizon int) *Calibrator {
	return New(hourly, []int{horizon}, settings.Defaults[settings.Calibration]())
}

// forecasts are those of a model that is given each bar's own return.
func forecasts(bars []market.Bar, model func(last float64) market.Moments) (rows []market.Forecast) {
	for _, bar := range bars {
		rows = append(rows, market.Forecast{
			Context: market.Context{Bar: bar, WalkVariance: 1e-6},
			Made:    true,
			Raw:     []market.Moments{model(math.Log(bar.Close / bar.Open))},
		})
	}
	return rows
}

func (c *Calibrator) all(rows []market.Forecast) []market.Calibrated {
	out := make([]market.Calibrated, len(rows))
	for i := range rows {
		c.Next(&rows[i], &out[i])
	}
	return out
}

func follows(slope, variance float64) func(float64) market.Moments {
	return func(last float64) market.Moments { return market.Moments{Mean: slope * last, Variance: variance} }
}

func TestBandsCoverWhateverTheModelClaims(t *testing.T) {
	bars := simulate.Market{Bars: 20000, Seed: 1}.Generate()
	for _, variance := range []float64{1e-9, 1e-3} {
		c := newCalibrator(3)
		c.all(forecasts(bars, follows(2, variance)))
		s := c.Status()[0]
		Near(t, "the narrow coverage", s.Calibrated.Coverage68, scores.Narrow, 0.01)
		Near(t, "the wide coverage", s.Calibrated.Coverage95, scores.Wide, 0.005)
		Near(t, "the trust in a worthless mean", s.Trust, 0, 0.01)
	}
}

func TestTrustIsTheShareOfTheMeanThatComesTrue(t *testing.T) {
	bars := simulate.Market{Bars: 6000, Seed: 2, Edge: 0.3}.Generate()
	for slope, want := range map[float64]float64{0.6: 0.5, 0.1: 1, -0.3: 0} {
		c := newCalibrator(1)
		c.all(forecasts(bars, follows(slope, 1e-6)))
		Near(t, "the trust", c.Status()[0].Trust, want, 0.05)
	}
}

func TestBandsAreGaussianUntilAHundredOutcomesHaveMatured(t *testing.T) {
	out := newCalibrator(5).all(forecasts(simulate.Market{Bars: 200, Seed: 3}.Generate(), follows(0, 1e-6)))
	Equal(t, slices.IndexFunc(out, func(row market.Calibrated) bool { return row.Horizons[0].Conformal }), 99+5)
	early := out[50].Horizons[0]
	Equal(t, [2]float64{early.Narrow, early.Wide}, [2]float64{math.Sqrt(early.Variance), 2 * math.Sqrt(early.Variance)})
}

func TestANewCheckpointIsCalibratedOnItsOwnEarlierForecasts(t *testing.T) {
	const change = 2000
	bars := simulate.Market{Bars: change + 1, Seed: 4, Edge: 0.3}.Generate()
	good := forecasts(bars, follows(0.3, 1e-6))
	after := func(earlier int) market.Distribution {
		rows := append(forecasts(bars[:change], follows(-0.3, 1e-6)), good[change])
		rows[change].Checkpoint = "new"
		for _, row := range good[change-earlier : change] {
			rows[change].Earlier = append(rows[change].Earlier, row.Raw[0].Mean, row.Raw[0].Variance)
		}
		c := newCalibrator(1)
		c.Relearns = true
		return c.all(rows)[change].Horizons[0]
	}
	warm := after(market.EarlierBars)
	if cold := after(0); !warm.Conformal || cold.Conformal {
		t.Errorf("want conformal bands only with earlier forecasts: got %+v with them, and %+v without", warm, cold)
	}
	Near(t, "the trust", warm.Mean/good[change].Raw[0].Mean, 0.85, 0.15)
}

func TestTheAlarmGoesOffAfterABreakAndNotBefore(t *testing.T) {
	c := newCalibrator(1)
	random := rand.New(rand.NewPCG(5, 5))
	price := 1.0
	c.enabled = false
	for i := range 5300 {
		price *= math.Exp(0.001 * random.NormFloat64() * float64(1+i/5000))
		c.all(forecasts([]market.Bar{
			{Time: int64(i) * 3600, Open: price, High: price, Low: price, Close: price},
		}, follows(0, 1e-6)))
		if i == 4999 {
			Equal(t, c.Status()[0].Alarms, 0)
		}
	}
	if status := c.Status()[0]; !status.Drifting {
		t.Errorf("no drift after the break: %+v", status)
	}
}

func TestAFlatMarketGivesFiniteForecasts(t *testing.T) {
	bars := simulate.Market{Bars: 3000, Seed: 6}.Generate()
	for i := range bars {
		if price := bars[i/1000*1000].Open; i%1000 < 600 {
			bars[i].Open = price
			bars[i].High = price
			bars[i].Low = price
			bars[i].Close = price
		}
	}
	for i, row := range newCalibrator(2).all(forecasts(bars, follows(0.1, 1e-6))) {
		if d := row.Horizons[0]; !(d.Variance > 0 && d.Narrow >= 0 && d.Wide >= d.Narrow &&
			math.Abs(d.Mean)+d.Variance+d.Wide < 1) {
			t.Fatalf("bar %d: %+v", i, d)
		}
	}
}
