package calibration

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

// A law gives the size of the moves within bar i, and the gap before it, both relative to the usual.
type law func(i int, random *rand.Rand) (size, gap float64)

// bars are hourly. A size that is NaN stands for a closed market.
func (l law) bars(count int, seed uint64) (bars []market.Bar) {
	const ticks = 16
	random := rand.New(rand.NewPCG(seed, 7))
	price := 1.0
	for i := 0; len(bars) < count; i++ {
		size, gap := l(i, random)
		if math.IsNaN(size) {
			continue
		}
		price *= math.Exp(0.001 * gap)
		bar := market.Bar{Time: int64(i) * 3600, Open: price, High: price, Low: price}
		for range ticks {
			price *= math.Exp(0.001 * size * random.NormFloat64() / math.Sqrt(ticks))
			bar.High = max(bar.High, price)
			bar.Low = min(bar.Low, price)
			bar.Close = price
		}
		bars = append(bars, bar)
	}
	return bars
}

func laws() map[string]law {
	stormy, variance := false, 1.0
	return map[string]law{
		"normal": func(int, *rand.Rand) (float64, float64) { return 1, 0 },
		"Student's t with 3 degrees of freedom": func(_ int, random *rand.Rand) (float64, float64) {
			a := random.NormFloat64()
			b := random.NormFloat64()
			c := random.NormFloat64()
			return math.Sqrt(3 / (a*a + b*b + c*c)), 0
		},
		"two regimes": func(_ int, random *rand.Rand) (float64, float64) {
			stormy = stormy != (random.IntN(300) == 0)
			if stormy {
				return 4, 0
			}
			return 1, 0
		},
		"clustered": func(_ int, random *rand.Rand) (float64, float64) {
			variance *= math.Exp(0.2*random.NormFloat64()) / math.Pow(variance, 0.02)
			return math.Sqrt(variance), 0
		},
		"weekends and holidays with gaps": func(i int, random *rand.Rand) (float64, float64) {
			closed := func(hour int) bool { return hour/24%7 >= 5 || hour/24%61 == 0 }
			if closed(i) {
				return math.NaN(), 0
			}
			gap := 8 * random.NormFloat64()
			if closed(i - 1) {
				return 1, gap
			}
			return 1, 0
		},
		"a session of seven hours": func(i int, random *rand.Rand) (float64, float64) {
			if i%24 < 9 || i%24 > 15 {
				return math.NaN(), 0
			}
			gap := 3 * random.NormFloat64()
			if i%24 == 9 {
				return 1, gap
			}
			return 1, 0
		},
		"flat stretches": func(i int, _ *rand.Rand) (float64, float64) {
			if i%2500 < 150 {
				return 0, 0
			}
			return 1, 0
		},
	}
}

func TestCoverageIsRightUnderKnownLaws(t *testing.T) {
	const runIn = 3000
	for name, l := range laws() {
		rows := newCalibrator(1).all(walkForecasts(l.bars(runIn+30000, 1), 1))[runIn:]
		var all, walk scores.Tally
		var hours [24]scores.Tally
		for i, row := range rows[:len(rows)-1] {
			// A market that stands still is inside any band. What counts is that the others still hold.
			if outcome := math.Log(rows[i+1].Close / row.Close); row.Made && outcome != 0 {
				all.Add(row.Horizons[0], outcome)
				hours[row.Time/3600%24].Add(row.Horizons[0], outcome)
				walk.Add(scores.Gaussian(row.Raw[0]), outcome)
			}
		}
		Near(t, name+": the narrow coverage", all.Scores().Coverage68, scores.Narrow, 0.005)
		Near(t, name+": the wide coverage", all.Scores().Coverage95, scores.Wide, 0.005)
		Near(t, name+": the interval scores over the walk's",
			max(all.NarrowScore/walk.NarrowScore, all.WideScore/walk.WideScore), 0, 1)
		for _, hour := range hours {
			if hour.Count > 0 {
				Near(t, name+": an hour's narrow coverage", hour.Scores().Coverage68, scores.Narrow, 0.05)
			}
		}
	}
}

// Ranges follow a change of volatility within a few bars. This break is one that they cannot see: the
// closes begin to fall back towards the opens.
func TestCalibratedBandsRaiseTheAlarmAfterABreakAndNotBefore(t *testing.T) {
	const broken = 10000
	for name, l := range laws() {
		bars := l.bars(broken+400, 2)
		c := newCalibrator(1)
		for i := broken; i < len(bars); i++ {
			b := &bars[i]
			scale := bars[i-1].Close / bars[i].Open
			b.Close = (0.8*b.Open + 0.2*b.Close) * scale
			b.Open *= scale
			b.High *= scale
			b.Low *= scale
		}
		rows := walkForecasts(bars, 1)
		c.all(rows[:broken-1])
		before := c.Status()[0].Alarms
		c.all(rows[broken-1:])
		if before > 0 || c.Status()[0].Alarms == 0 {
			t.Errorf("%s: %d alarms before the break, and %d in all", name, before, c.Status()[0].Alarms)
		}
	}
}
