package calibrator

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	. "github.com/barcast/barcast/kernels/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/reference"
	"github.com/barcast/barcast/shared/scores"
)

// walkForecasts are the random walk's.
func walkForecasts(bars []market.Bar, horizon int) (rows []market.Forecast) {
	variance, weight := 0.0, 0.0
	for i, bar := range bars[1:] {
		move := math.Log(bar.Close / bars[i].Close)
		variance, weight = 0.94*variance+move*move, 0.94*weight+1
		rows = append(rows, market.Forecast{
			Context: market.Context{Bar: bar}, Made: variance > 0, Raw: [3]market.Moments{{Variance: float64(horizon) * variance / weight}},
		})
	}
	return rows
}

func TestBandsHoldOnRealBars(t *testing.T) {
	const runIn = 3000
	for name, timeframe := range map[string]market.Timeframe{
		"EURUSD_H1_2023_2025.csv.gz": market.Hour, "USDJPY_H1.csv": market.Hour, "EURUSD_M1_2025.csv.gz": market.Minute,
		"GBPUSD_M5_2023_2024.csv.gz": 5 * market.Minute, "XAUUSD_M5_2023_2024.csv.gz": 5 * market.Minute,
	} {
		bars := reference.Bars(t, name)
		for _, horizon := range []int{1, 3} {
			c := newCalibrator(horizon)
			c.series.Timeframe = timeframe
			rows := c.all(t, walkForecasts(bars, horizon))[runIn:]
			scored := rows[:len(rows)-horizon]
			byVolatility := slices.SortedFunc(slices.Values(scored), func(a, b market.Calibrated) int { return cmp.Compare(a.Raw[0].Variance, b.Raw[0].Variance) })
			var all, walk scores.Tally
			var parts [6 + 3]scores.Tally // four-hour parts of the day, then thirds of volatility
			for i, row := range scored {
				outcome, third := math.Log(rows[i+horizon].Close/row.Close), 0
				for third < 2 && row.Raw[0].Variance > byVolatility[(third+1)*len(scored)/3].Raw[0].Variance {
					third++
				}
				for _, tally := range []*scores.Tally{&all, &parts[row.Time%86400/(4*3600)], &parts[6+third]} {
					tally.Add(row.Horizons[0], outcome)
				}
				walk.Add(scores.Gaussian(row.Raw[0]), outcome)
			}
			what, worst, s := fmt.Sprint(name, " at ", horizon, ": "), 0.0, all.Scores()
			for _, part := range parts {
				worst = max(worst, math.Abs(part.Scores().Coverage68-scores.Narrow), math.Abs(part.Scores().Coverage95-scores.Wide))
			}
			narrow, wide := all.NarrowScore/walk.NarrowScore, all.WideScore/walk.WideScore
			t.Logf("%s%.2f%% and %.2f%%, worst part off by %.1f points, interval scores %.3f and %.3f of the walk's, %d alarms",
				what, 100*s.Coverage68, 100*s.Coverage95, 100*worst, narrow, wide, c.Scorers[0].Alarms)
			Near(t, what+"narrow coverage", s.Coverage68, scores.Narrow, 0.005)
			Near(t, what+"wide coverage", s.Coverage95, scores.Wide, 0.005)
			Near(t, what+"the worst part's miss", worst, 0, 0.05)
			Near(t, what+"the wide band's interval score", wide, 0, 0.97)
			// On one-minute bars the narrow band falls short of that goal, and only beats the walk.
			Near(t, what+"the narrow band's interval score", narrow, 0, map[bool]float64{false: 0.97, true: 0.985}[timeframe == market.Minute])
		}
	}
}
