package reference

import (
	"math"
	"slices"
	"testing"

	"github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

// WalkVariances is the random walk's variance of the next return, at each bar.
func WalkVariances(bars []market.Bar) []float64 {
	variances := []float64{0}
	var sum, weight float64
	for i, bar := range bars[1:] {
		move := math.Log(bar.Close / bars[i].Close)
		sum = 0.94*sum + move*move
		weight = 0.94*weight + 1
		variances = append(variances, sum/weight)
	}
	return variances
}

// Scored is a forecast beside the random walk's variance and the outcome.
type Scored struct {
	Time          int64
	Forecast      market.Distribution
	Walk, Outcome float64
}

// narrowGoal is the most that the narrow band's interval score may be, over the raw random walk's.
// Bars of a minute or less leave less to gain, since much of their movement is rounding and bounce.
func narrowGoal(timeframe market.Timeframe) float64 {
	if timeframe <= market.Minute {
		return 0.98
	}
	return 0.97
}

// worstMiss is the furthest that either band's coverage strays from its claim, in any four hours of the day or any
// third of recent volatility.
func worstMiss(rows []Scored) (worst float64) {
	var walks []float64
	for _, row := range rows {
		walks = append(walks, row.Walk)
	}
	slices.Sort(walks)
	var hours [6]scores.Tally
	var thirds [3]scores.Tally
	for _, row := range rows {
		rank, _ := slices.BinarySearch(walks, row.Walk)
		hours[row.Time%86400/(4*3600)].Add(row.Forecast, row.Outcome)
		thirds[3*rank/len(rows)].Add(row.Forecast, row.Outcome)
	}
	for _, part := range append(hours[:], thirds[:]...) {
		s := part.Scores()
		worst = max(worst, math.Abs(s.Coverage68-scores.Narrow), math.Abs(s.Coverage95-scores.Wide))
	}
	return worst
}

// CheckBands holds the forecasts on a file of real bars to the goals of calibration, after a run-in. They
// are tighter where many are scored.
func CheckBands(t *testing.T, timeframe market.Timeframe, many int, rows []Scored) {
	t.Helper()
	const runIn = 3000
	rows = rows[runIn:]
	var all, walk scores.Tally
	for _, row := range rows {
		all.Add(row.Forecast, row.Outcome)
		walk.Add(scores.Gaussian(market.Moments{Variance: row.Walk}), row.Outcome)
	}
	s := all.Scores()
	worst := worstMiss(rows)
	narrow := all.NarrowScore / walk.NarrowScore
	wide := all.WideScore / walk.WideScore
	t.Logf("%s: %d scored, %.2f%% and %.2f%%, worst part off by %.1f points, interval scores %.4f and %.4f",
		t.Name(), len(rows), 100*s.Coverage68, 100*s.Coverage95, 100*worst, narrow, wide)
	tolerance := 0.02
	if len(rows) >= many {
		tolerance = 0.005
		testkit.AtMost(t, "the worst part's miss", worst, 0.05)
	}
	testkit.Near(t, "the narrow coverage", s.Coverage68, scores.Narrow, tolerance)
	testkit.Near(t, "the wide coverage", s.Coverage95, scores.Wide, tolerance)
	testkit.AtMost(t, "the wide band's interval score over the walk's", wide, 0.97)
	testkit.AtMost(t, "the narrow band's interval score over the walk's", narrow, narrowGoal(timeframe))
}
