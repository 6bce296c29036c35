package signals

import (
	"math"
	"sync"
	"time"
	_ "time/tzdata" // New York's clock must be known on every machine.

	"github.com/barcast/barcast/shared/market"
)

const (
	// weeksRemembered is the memory of each hour of the week.
	weeksRemembered = 40
	// An hour of the week counts half once it has been seen in priorWeeks.
	priorWeeks = 4
	// overlapMemory is the memory of how a horizon's returns compare with its unit, in spans of that horizon.
	overlapMemory = 500
)

// newYork is the clock that most releases and sessions keep.
var newYork = sync.OnceValue(func() *time.Location {
	zone, _ := time.LoadLocation("America/New_York") // The embedded database has it.
	return zone
})

// seasons learns how the units have turned out: at each hour of the week, and over all. The baseline knows only the
// time of day. Snapshots store its fields by name.
type seasons struct {
	// Recent is a ring of the last bars, indexed by Bars.
	Recent []pastBar
	Bars   int
	// Hours has, for each hour of the week and each horizon, the log of the ranges that followed over the unit. Usual
	// is the same over all hours, and Sizes is of the returns' excess over the unit.
	Hours        map[int64][]average
	Usual, Sizes []average
	// Offset is New York's from UTC, which holds for bars that open before OffsetUntil.
	Offset, OffsetUntil int64
}

// A pastBar waits for the outcomes of its horizons.
type pastBar struct {
	Hour int64
	// Squares is the sum of all the squared true ranges so far.
	LogClose, Squares float64
	Units             []float64
}

// hourOf is a bar's hour of the week. Longer bars have only their day, and those of a week or more have nothing.
func (s *seasons) hourOf(opened int64, timeframe market.Timeframe) int64 {
	const hour, day, week = int64(market.Hour), int64(market.Day), int64(market.Week)
	switch {
	case timeframe >= market.Week:
		return 0
	case timeframe >= market.Day:
		return market.Phase(opened+day/2, week) / day
	case s.Bars == 0 || opened >= s.OffsetUntil:
		_, offset := time.Unix(opened, 0).In(newYork()).Zone()
		s.Offset = int64(offset)
		s.OffsetUntil = opened - market.Phase(opened, hour) + hour
	}
	return market.Phase(opened+s.Offset, week) / hour
}

// back is the bar that came some bars before the latest.
func (s *seasons) back(bars int) *pastBar { return &s.Recent[(s.Bars-1-bars)%len(s.Recent)] }

// observe takes the next bar, and learns from the horizons that end with it.
func (s *seasons) observe(
	row *market.Features, timeframe market.Timeframe, trueRange float64, horizons []int, units []float64,
) {
	now := pastBar{s.hourOf(row.Time, timeframe), math.Log(row.Close), trueRange * trueRange, units}
	if s.Bars == 0 {
		s.Recent = make([]pastBar, horizons[len(horizons)-1]+1)
		s.Hours = map[int64][]average{}
		s.Usual = make([]average, len(horizons))
		s.Sizes = make([]average, len(horizons))
	} else {
		now.Squares += s.back(0).Squares
	}
	if s.Hours[now.Hour] == nil {
		s.Hours[now.Hour] = make([]average, len(horizons))
	}
	s.Bars++
	*s.back(0) = now

	perHour := barsPerHour(timeframe)
	for h, horizon := range horizons {
		if horizon >= s.Bars || s.back(horizon).Units[h] == 0 {
			continue
		}
		then := s.back(horizon)
		ranges := logRatio(math.Sqrt(now.Squares-then.Squares), then.Units[h])
		s.Usual[h].add(ranges, habitMemory)
		s.Hours[then.Hour][h].add(ranges-s.Usual[h].Value, weeksRemembered*perHour)
		size := min(math.Abs(now.LogClose-then.LogClose)/then.Units[h], mostUnits)
		s.Sizes[h].add(size/meanSize-1, overlapMemory*float64(horizon))
	}
}

func barsPerHour(timeframe market.Timeframe) float64 { return max(float64(market.Hour/timeframe), 1) }

// describe fills in the horizonValues of the latest bar. scale is the recent true range.
func (s *seasons) describe(horizons []int, scale float64, out []float32) {
	const priorSpans, gain = 50, 4
	now := s.back(0)
	hour := s.Hours[now.Hour]
	for h, horizon := range horizons {
		values := out[horizonValues*h:]
		values[0] = float32(2 * logRatio(2*meanSize*now.Units[h], scale*math.Sqrt(float64(horizon))))
		values[1] = clip(gain*hour[h].shrunk(priorWeeks), mostUnits)
		values[2] = clip(gain*s.Sizes[h].shrunk(priorSpans*float64(horizon)), mostUnits)
	}
}

// describeDate tells the place in the month and in the year. Releases gather in a month's first week, and the turn of the year is quiet.
func describeDate(opened int64, out []float32) {
	date := time.Unix(opened, 0).UTC()
	day := date.Day()
	sin, cos := math.Sincos(2 * math.Pi * float64(day) / 31)
	out[0] = float32(sin / 2)
	out[1] = float32(cos / 2)
	if day <= 7 {
		out[2] = 1
	}
	if dayOfYear := date.YearDay(); dayOfYear > 356 || dayOfYear < 3 {
		out[3] = 1
	}
}
