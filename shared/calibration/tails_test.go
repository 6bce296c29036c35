package calibration

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/wire"
)

// poolBars gives those of sixteen hourly series.
func poolBars(t testing.TB) (pool [][]market.Bar) {
	timeAndPrices := wire.Bars[:5]
	for _, file := range Must(filepath.Glob(reference.Path(t, "data", "pool", "*_H1.parquet")))(t) {
		pool = append(pool, Must(archive.Decode(t.Context(), timeAndPrices, Must(os.ReadFile(file))(t), nil))(t))
	}
	return pool
}

func naiveForecasts(bars []market.Bar, horizons []int) []market.Forecast {
	features := make([]market.Features, len(bars))
	for i, variance := range reference.WalkVariances(bars) {
		features[i].Context = market.Context{Bar: bars[i], WalkVariance: variance}
	}
	rows := market.AppendForecasts(nil, features, len(horizons))
	for i := market.WarmUp; i < len(rows); i++ {
		rows[i].Made = true
		for h, horizon := range horizons {
			rows[i].SetMean(h, horizon, 0)
		}
	}
	return rows
}

// tailTally counts how naive's forecasts at one horizon turn out.
type tailTally struct {
	forecasts float64
	// below and above count the outcomes beyond the quantiles at 1% and at 0.1% from either end.
	below, above [2]float64
	// tenths adds up the forecasts of a touch by their chance.
	tenths [10]struct{ count, chance, touched float64 }
}

// touchDistances are in the random walk's standard deviations, and so do not depend on the forecast.
var touchDistances = []float64{0.02, -0.1, 0.25, -0.5, 1, -2, -0.02, 0.1, -0.25, 0.5, -1, 2, 0.75}

// add takes a forecast and the rows up to its horizon.
func (s *tailTally) add(rows []market.Calibrated, h int, distance float64) {
	d := &rows[0].Horizons[h]
	pit := d.CDF(math.Log(rows[len(rows)-1].Close / rows[0].Close))
	s.forecasts++
	for i, level := range [...]float64{0.01, 0.001} {
		if pit < level {
			s.below[i]++
		}
		if pit > 1-level {
			s.above[i]++
		}
	}
	price := rows[0].Close * math.Exp(distance*math.Sqrt(rows[0].Raw[h].Variance))
	chance := rows[0].Touch(h, price)
	tenth := &s.tenths[min(int(10*chance), 9)]
	tenth.count++
	tenth.chance += chance
	for i := 1; i < len(rows); i++ {
		if distance > 0 && rows[i].High >= price || distance < 0 && rows[i].Low <= price {
			tenth.touched++
			break
		}
	}
}

func tallyTails(pool [][]market.Bar, timeframe market.Timeframe, horizons []int, runIn int) []tailTally {
	tallies := make([]tailTally, len(horizons))
	for _, bars := range pool {
		c := New(market.Series{Timeframe: timeframe}, horizons, settings.Defaults[settings.Calibration]())
		rows := c.all(naiveForecasts(bars, horizons))
		for h, horizon := range horizons {
			for i := market.WarmUp + runIn; i+horizon < len(rows); i++ {
				tallies[h].add(rows[i:i+horizon+1], h, touchDistances[i%len(touchDistances)])
			}
		}
	}
	return tallies
}

// checkTails holds the breaches of the 1% quantiles, or the 0.1% ones, between two percentages on each side.
func (s *tailTally) checkTails(t *testing.T, name string, level int, least, most float64) {
	t.Helper()
	below := 100 * s.below[level] / s.forecasts
	above := 100 * s.above[level] / s.forecasts
	t.Logf("%s: %.3f%% below and %.3f%% above", name, below, above)
	AtLeast(t, name+": the rarer breaches", min(below, above), least)
	AtMost(t, name+": the commoner breaches", max(below, above), most)
}

// checkTouches passes over a tenth whose forecasts are so few that chance would rule it.
func (s *tailTally) checkTouches(t *testing.T, name string, points float64) {
	t.Helper()
	worst := 0.0
	for _, tenth := range s.tenths {
		if tenth.count >= 1000 {
			worst = max(worst, 100*math.Abs(tenth.touched-tenth.chance)/tenth.count)
		}
	}
	t.Logf("%s: the worst tenth of the chance of a touch is off by %.1f points", name, worst)
	AtMost(t, name+": the worst tenth's miss", worst, points)
}

func TestTailsAndTouchesHoldOnThePool(t *testing.T) {
	tallies := tallyTails(poolBars(t), market.Hour, []int{1, 24}, 3000)
	tallies[0].checkTails(t, "1% at horizon 1", 0, 0.9, 1.1)
	tallies[0].checkTails(t, "0.1% at horizon 1", 1, 0.07, 0.14)
	tallies[1].checkTails(t, "1% at horizon 24", 0, 0.8, 1.25)
	tallies[0].checkTouches(t, "horizon 1", 3)
	tallies[1].checkTouches(t, "horizon 24", 3)
}

func inDays(bars []market.Bar) (days []market.Bar) {
	const sundayEvening = 2 * 3600 // Its bars count as Monday's.
	for _, bar := range bars {
		bar.Time += sundayEvening - market.Phase(bar.Time+sundayEvening, int64(market.Day))
		if len(days) == 0 || days[len(days)-1].Time != bar.Time {
			days = append(days, bar)
		}
		day := &days[len(days)-1]
		day.High = max(day.High, bar.High)
		day.Low = min(day.Low, bar.Low)
		day.Close = bar.Close
	}
	return days
}

func TestTailsAreSoundFromTheFirstForecastOfShortAndDailySeries(t *testing.T) {
	var short, daily [][]market.Bar
	for _, bars := range poolBars(t) {
		daily = append(daily, inDays(bars))
		for first := 0; first+700 < len(bars); first += 3000 {
			short = append(short, bars[first:first+700])
		}
	}
	horizons := []int{1, 20}
	for timeframe, pool := range map[market.Timeframe][][]market.Bar{market.Hour: short, market.Day: daily} {
		for h, tally := range tallyTails(pool, timeframe, horizons, 0) {
			name := fmt.Sprint(timeframe, " at horizon ", horizons[h])
			tally.checkTails(t, "1%, "+name, 0, 0.6, 1.5)
			tally.checkTails(t, "0.1%, "+name, 1, 0.03, 0.25)
			tally.checkTouches(t, name, 5)
		}
	}
}

func BenchmarkThreeYearsOfHoursAt24Horizons(b *testing.B) {
	var horizons []int
	for horizon := range 24 {
		horizons = append(horizons, horizon+1)
	}
	rows := naiveForecasts(reference.Bars(b, "EURUSD_H1_2023_2025.csv.gz"), horizons)
	for b.Loop() {
		c := New(hourly, horizons, settings.Defaults[settings.Calibration]())
		var out market.Calibrated
		for i := range rows {
			c.Next(&rows[i], &out)
		}
	}
}

func TestATouchIsRightWhereBarsHaveOnlyTheirCloses(t *testing.T) {
	bars := simulate.Market{Bars: 30_000, Seed: 9}.Generate()
	for i := range bars {
		bars[i].Open = bars[i].Close
		bars[i].High = bars[i].Close
		bars[i].Low = bars[i].Close
	}
	for _, tally := range tallyTails([][]market.Bar{bars}, market.Hour, []int{1, 3, 10}, 1000) {
		tally.checkTouches(t, "closes alone", 3)
	}
}
