//go:build long

package main

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
)

func TestHonestyBandsHoldForEveryModel(t *testing.T) {
	for _, file := range []string{"EURUSD_H1_2023_2025.csv.gz", "USDJPY_H1.csv", "GBPUSD_M5_2023_2024.csv.gz", "XAUUSD_M5_2023_2024.csv.gz", "EURUSD_M1_2025.csv.gz"} {
		for _, model := range append([]string{market.Naive, market.GP}, encoders...) {
			t.Run(file+"/"+model, func(t *testing.T) {
				t.Parallel()
				out := run(t, reference.Path(t, "data", "bars", file), "--model", model)
				horizon, walk := out.summary(t).Settings.Horizons[0], map[int64]float64{}
				bars := reference.Bars(t, file)
				for i, variance := range reference.WalkVariances(bars) {
					walk[bars[i].Time] = float64(horizon) * variance
				}
				var scored []reference.Scored
				for _, row := range reference.Table(t, out.path(report.ForecastsName)) {
					if mean, at := row.Number(t, "pred_mean"), row.Time(t, "bar_time"); row.Number(t, "horizon") == float64(horizon) {
						d := market.Distribution{Moments: market.Moments{Mean: mean}, Narrow: row.Number(t, "upper_68") - mean, Wide: row.Number(t, "upper_95") - mean}
						scored = append(scored, reference.Scored{Time: at, Forecast: d, Walk: walk[at], Outcome: row.Number(t, "realized_move")})
					}
				}
				reference.CheckBands(t, out.summary(t).Series[0].Timeframe, 20000, scored)
			})
		}
	}
}

// mirrored is bars turned over at random, which keeps their volatility and leaves nothing to earn.
func mirrored(bars []market.Bar, seed uint64) (control []market.Bar) {
	random, price := rand.New(rand.NewPCG(seed, 0)), bars[0].Open
	for _, bar := range bars {
		way := float64(2*random.IntN(2) - 1)
		at := func(level float64) float64 { return math.Round(1e5*price*math.Pow(level/bar.Open, way)) / 1e5 }
		control = append(control, market.Bar{Time: bar.Time, Open: price, High: max(at(bar.High), at(bar.Low)), Low: min(at(bar.High), at(bar.Low)), Close: at(bar.Close), Volume: bar.Volume})
		price = at(bar.Close)
	}
	return control
}

// With the defaults a control makes no trades. These trade every bar for almost nothing, so that only the statistics stand in the way.
func TestHonestyControlsAreRarelyCalledAnEdge(t *testing.T) {
	t.Parallel()
	bars, edges, profits := reference.Bars(t, "EURUSD_H1_2023_2025.csv.gz")[:6000], 0, 0
	for seed := range uint64(100) {
		s := run(t, save(t, "EURUSD", mirrored(bars, seed)), "--calibrate=false", "--min-z", "0", "--risk", "0.002", "--max-drawdown", "1",
			"--instruments", "{EURUSD: {spread_floor: 0}}").summary(t)
		Equal(t, s.Trading.Trades > 1000, true)
		edges, profits = edges+map[string]int{report.Edge: 1}[s.Verdict], profits+map[bool]int{true: 1}[s.Trading.NetProfit > 0]
	}
	t.Logf("of 100 controls, %d made a profit and %d were called an edge", profits, edges)
	Equal(t, edges <= 4 && profits > 25, true)
}

func TestHonestyARealEdgeSurvives(t *testing.T) {
	t.Parallel()
	s := run(t, reference.Path(t, "data", "bars", "CONTROL_H1_edge.csv.gz"), "--symbol", "EURUSD", "--model", "ginar").summary(t)
	t.Logf("the correlation is %.3f raw and %.3f calibrated", s.Calibration[0].Raw.Correlation, s.Calibration[0].Calibrated.Correlation)
	Near(t, "the calibrated correlation", s.Calibration[0].Calibrated.Correlation, s.Calibration[0].Raw.Correlation, 0.01)
	Equal(t, s.Verdict, report.Edge)
}
