package calibration

import (
	"fmt"
	"math"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	"github.com/barcast/barcast/shared/market"
)

// walkForecasts are the random walk's.
func walkForecasts(bars []market.Bar, horizon int) (rows []market.Forecast) {
	for i, variance := range reference.WalkVariances(bars)[1:] {
		rows = append(rows, market.Forecast{
			Context: market.Context{Bar: bars[i+1], WalkVariance: variance},
			Made:    variance > 0,
			Raw:     []market.Moments{{Variance: float64(horizon) * variance}},
		})
	}
	return rows
}

func TestBandsHoldOnRealBars(t *testing.T) {
	for name, timeframe := range map[string]market.Timeframe{
		"EURUSD_H1_2023_2025.csv.gz": market.Hour, "USDJPY_H1.csv": market.Hour, "EURUSD_M1_2025.csv.gz": market.Minute,
		"GBPUSD_M5_2023_2024.csv.gz": 5 * market.Minute, "XAUUSD_M5_2023_2024.csv.gz": 5 * market.Minute,
	} {
		bars := reference.Bars(t, name)
		for _, horizon := range []int{1, 3} {
			t.Run(fmt.Sprint(name, "/", horizon), func(t *testing.T) {
				c := newCalibrator(horizon)
				c.series.Timeframe = timeframe
				rows := c.all(walkForecasts(bars, horizon))
				var scored []reference.Scored
				for i, row := range rows[:len(rows)-horizon] {
					scored = append(scored, reference.Scored{
						Time:     row.Time,
						Forecast: row.Horizons[0],
						Walk:     row.Raw[0].Variance,
						Outcome:  math.Log(rows[i+horizon].Close / row.Close),
					})
				}
				reference.CheckBands(t, timeframe, 0, scored)
			})
		}
	}
}
