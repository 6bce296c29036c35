package calibrator

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

const (
	// The day is cut into slots of slotLength, and the pattern remembers about seasonDays of each.
	slotLength = 15 * market.Minute
	slots      = int(market.Day / slotLength)
	seasonDays = 40
	// rangeToStd is a Brownian motion's standard deviation over its mean range.
	rangeToStd = 0.6267
)

// The level of volatility is a mix of three averages, with these memories in bars.
var levels = [3]struct{ memory, weight float64 }{{6, 0.4}, {40, 0.35}, {400, 0.25}}

// average is a plain mean at first, and an exponential one once it has as many values as its memory.
type average struct{ Count, Value float64 }

func (a *average) add(x, memory float64) {
	a.Count = min(a.Count+1, memory)
	a.Value += (x - a.Value) / a.Count
}

// ranges forecasts volatility from true ranges, as a level times the time of day's usual share.
type ranges struct {
	Close  float64
	Daily  average // the range over several whole days, which the pattern is relative to
	Season [slots]average
	Levels [len(levels)]average
}

func slotOf(time int64) int {
	const day = int64(market.Day)
	return int((time%day + day) % day / int64(slotLength))
}

// share leans towards 1 while a slot has few bars.
func (r *ranges) share(time int64) float64 {
	const prior = 2
	s := r.Season[slotOf(time)]
	return max((s.Value*s.Count+prior)/(s.Count+prior), 0.05)
}

func (r *ranges) observe(bar market.Bar, timeframe market.Timeframe) {
	if r.Close == 0 {
		r.Close = bar.Open
	}
	x := math.Log(max(bar.High, r.Close) / min(bar.Low, r.Close))
	r.Close = bar.Close
	for i, level := range levels {
		r.Levels[i].add(x/r.share(bar.Time), level.memory)
	}
	r.Daily.add(x, max(5*float64(market.Day/timeframe), 20))
	if timeframe < market.Day && r.Daily.Value > 0 {
		r.Season[slotOf(bar.Time)].add(min(x/r.Daily.Value, 8), seasonDays*max(float64(slotLength/timeframe), 1))
	}
}

// spread is the standard deviation of the log return over the bars after the one that opened at a time.
func (r *ranges) spread(time int64, timeframe market.Timeframe, horizon int) float64 {
	level, squares := 0.0, 0.0
	for i, l := range levels {
		level += l.weight * r.Levels[i].Value
	}
	for range horizon {
		time += int64(timeframe)
		share := r.share(time)
		squares += share * share
	}
	return rangeToStd * level * math.Sqrt(squares)
}
