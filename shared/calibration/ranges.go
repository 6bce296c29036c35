package calibration

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

// rangeToStd is a Brownian motion's standard deviation over its mean range.
const rangeToStd = 0.6267

// memories are those of the averages, in bars, whose mix is the level of volatility.
var memories = [...]float64{2, 6, 20, 60, 200, 1000}

// average is a plain mean at first, and an exponential one once it has as many values as its memory.
type average struct{ Count, Value float64 }

func (a *average) add(x, memory float64) {
	a.Count = min(a.Count+1, memory)
	a.Value += (x - a.Value) / a.Count
}

// towardsOne is the mean with some values of 1 added, which is what it says while it knows little.
func (a *average) towardsOne(prior float64) float64 {
	return (a.Value*a.Count + prior) / (a.Count + prior)
}

// A season is a ratio's usual value at each time of day.
type season []average

// at is the slot of a time, where the day is cut into slots of some length.
func (s *season) at(time int64, length market.Timeframe) *average {
	if *s == nil {
		*s = make(season, (market.Day+length-1)/length)
	}
	return &(*s)[secondOfDay(time)/uint32(length)]
}

// ratio is what a slot says, with a prior of 1. A season that has learned nothing takes no memory.
func (s season) ratio(slot uint32, prior float64) float64 {
	if s == nil {
		return 1
	}
	return s[slot].towardsOne(prior)
}

// secondOfDay is narrow, since a processor divides that faster.
func secondOfDay(time int64) uint32 {
	second := time % int64(market.Day)
	if second < 0 {
		second += int64(market.Day)
	}
	return uint32(second)
}

// perSlot is how many bars a day fall in a slot.
func perSlot(length, timeframe market.Timeframe) float64 { return max(float64(length/timeframe), 1) }

const (
	// The pattern of the day has slots of a quarter of an hour, which remember about seasonDays. Shorter
	// bars also have a pattern of minutes within that, since news comes on the dot.
	slotLength = 15 * market.Minute
	seasonDays = 40
	minuteDays = 250
	gapWeeks   = 30
)

// Ranges forecasts volatility from true ranges, as a level times the time of day's usual share. Its zero value
// has seen no bars, and gob can store it. Trained networks depend on its results.
type Ranges struct {
	Close    float64
	Calendar calendar
	// Gaps is the size of the jump over a weekend, relative to the Daily range.
	Gaps average
	// Still counts the last bars in which the price has not moved.
	Still          int
	Daily          average // the range over several whole days, which the pattern is relative to
	Slots, Minutes season
	Levels         [len(memories)]average
	Weights        [len(memories)]float64 // of the levels, learned from how they foretell the next range
}

// share is the usual range at a time of day, relative to the whole day's.
func (r *Ranges) share(time int64) float64 {
	second := secondOfDay(time)
	slot := r.Slots.ratio(second/uint32(slotLength), 2)
	minute := r.Minutes.ratio(second/uint32(market.Minute), 20)
	return max(slot*minute, 0.05)
}

func (r *Ranges) level() (level float64) {
	for i, weight := range r.Weights {
		level += weight * r.Levels[i].Value
	}
	return level
}

// stalled reports whether the feed has stood still for so long that it tells nothing of the market.
func (r *Ranges) stalled() bool { return r.Still > 4 }

// observe learns from a bar, and gives what the learners need of it. The spreads are set, and kept.
func (r *Ranges) observe(bar market.Bar, o *options, spreads []float64) observation {
	r.Observe(bar, o.series)
	r.Spreads(o.series, o.horizons, spreads)
	now := observation{LogClose: math.Log(bar.Close), Stalled: r.stalled(), Spreads: spreads}
	if level := r.level(); level > leastSpread {
		now.Calm = clamp(math.Log(r.usualLevel()/level), 2)
	}
	if o.series.Timeframe < market.Day {
		now.Time = bar.Time
	}
	return now
}

// usualLevel is the level that volatility returns to over long horizons.
func (r *Ranges) usualLevel() float64 {
	slowest := r.Levels[len(memories)-2:]
	return (slowest[0].Value + slowest[1].Value) / 2
}

// Observe learns from the series' next bar.
func (r *Ranges) Observe(bar market.Bar, series market.Series) {
	timeframe := series.Timeframe
	if r.Close == 0 {
		r.Close = bar.Open
		for i := range r.Weights {
			r.Weights[i] = 1 / float64(len(r.Weights))
		}
	}
	if r.Calendar.observe(bar.Time, timeframe) {
		if r.Daily.Value > 0 {
			r.Gaps.add(math.Abs(math.Log(bar.Open/r.Close))/r.Daily.Value, gapWeeks)
		}
		r.Close = bar.Open // the jump says little of the bars to come
	}
	trueRange := math.Log(max(bar.High, r.Close) / min(bar.Low, r.Close))
	r.Still++
	if trueRange > 0 {
		r.Still = 0
	} else if r.stalled() {
		return
	}
	plain := trueRange / r.share(bar.Time)
	r.Close = bar.Close
	if level := r.level(); level > leastSpread {
		ratio := min(plain/level, 5)
		r.reweigh(level, ratio-1)
		if timeframe < slotLength {
			minute := r.Minutes.at(bar.Time, market.Minute)
			minute.add(ratio*minute.towardsOne(20), minuteDays*perSlot(market.Minute, timeframe))
		}
	}
	for i, memory := range memories {
		r.Levels[i].add(plain, memory)
	}
	r.Daily.add(trueRange, max(5*float64(market.Day/timeframe), 20))
	if timeframe < market.Day && r.Daily.Value > 0 {
		r.Slots.at(bar.Time, slotLength).add(min(trueRange/r.Daily.Value, 8), seasonDays*perSlot(slotLength, timeframe))
	}
}

// reweigh moves weight to the levels that lay on the side of the surprise. Each keeps a little, so that it can come
// back.
func (r *Ranges) reweigh(level, surprise float64) {
	const rate = 0.02
	const floor = 1e-6
	total := 0.0
	for i := range r.Weights {
		r.Weights[i] = r.Weights[i]*(1+rate*surprise*clamp(r.Levels[i].Value/level-1, 2)) + floor
		total += r.Weights[i]
	}
	for i := range r.Weights {
		r.Weights[i] /= total
	}
}

// Spreads sets out to the standard deviation of the log return from the latest bar, at each of some ascending horizons.
func (r *Ranges) Spreads(series market.Series, horizons []int, out []float64) {
	const meanToStd = 1.2533 // of a normal law's size
	level := rangeToStd * r.level()
	time := r.Calendar.Last
	variance := 0.0
	bars := 0
	for h, horizon := range horizons {
		for ; bars < horizon; bars++ {
			var rests bool
			time, rests = r.Calendar.next(time, series)
			if rests {
				jump := meanToStd * r.Gaps.Value * r.Daily.Value
				variance += jump * jump
			}
			std := level * r.share(time)
			variance += std * std
		}
		out[h] = math.Sqrt(variance)
	}
}
