package predictors

import (
	"math"
	"sync"
	"time"
	_ "time/tzdata" // New York's clock must be known on every machine.

	"github.com/barcast/barcast/shared/market"
)

const (
	hoursInDay = 24
	// These are the memories of each hour of the week and of the day.
	weeksRemembered, daysRemembered = 50, 200
	// overlapMemory is the memory of the usual size of a horizon's returns, in spans of that horizon.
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
	// Week has, for each hour of the week, the outcomes at each horizon. Day has them for each hour of the day.
	Week, Day map[int64][]outcomes
	// Usual has them over all hours.
	Usual []outcomes
	// Offset is New York's from UTC, which holds for bars that open before OffsetUntil.
	Offset, OffsetUntil int64
}

// outcomes are averages of what followed some bars at one horizon, in its unit. Those of an hour are less the usual.
type outcomes struct {
	// Ranges is the log of the root of the summed squares of the true ranges, and Size the size of the return.
	Ranges, Size average
	// Bursts is the square of the amount by which Ranges has exceeded its mean, which is large where news often comes.
	Bursts average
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
		s.Week = map[int64][]outcomes{}
		s.Day = map[int64][]outcomes{}
		s.Usual = make([]outcomes, len(horizons))
	} else {
		now.Squares += s.back(0).Squares
	}
	if s.Week[now.Hour] == nil {
		s.Week[now.Hour] = make([]outcomes, len(horizons))
	}
	if s.Day[now.Hour%hoursInDay] == nil {
		s.Day[now.Hour%hoursInDay] = make([]outcomes, len(horizons))
	}
	s.Bars++
	*s.back(0) = now

	perHour := barsPerHour(timeframe)
	for h, horizon := range horizons {
		if horizon >= s.Bars || s.back(horizon).Units[h] == 0 {
			continue
		}
		then := s.back(horizon)
		usual := &s.Usual[h]
		ranges := logRatio(math.Sqrt(now.Squares-then.Squares), then.Units[h])
		size := min(math.Abs(now.LogClose-then.LogClose)/then.Units[h], mostUnits)/meanSize - 1
		usual.Ranges.add(ranges, habitMemory)
		usual.Size.add(size, overlapMemory*float64(horizon))
		s.Day[then.Hour%hoursInDay][h].Size.add(size-usual.Size.Value, daysRemembered*perHour)

		week := &s.Week[then.Hour][h]
		ranges -= usual.Ranges.Value
		burst := max(ranges-week.Ranges.Value, 0)
		week.Ranges.add(ranges, weeksRemembered*perHour)
		usual.Bursts.add(burst*burst, habitMemory)
		week.Bursts.add(burst*burst-usual.Bursts.Value, weeksRemembered*perHour)
	}
}

func barsPerHour(timeframe market.Timeframe) float64 { return max(float64(market.Hour/timeframe), 1) }

// describe fills in the horizonValues of the latest bar. scale is the recent true range.
func (s *seasons) describe(horizons []int, scale float64, out []float32) {
	// An average counts half once it has this many values.
	const priorWeeks, priorDays, priorSpans = 4, 20, 50
	const gain = 4
	now := s.back(0)
	week := s.Week[now.Hour]
	day := s.Day[now.Hour%hoursInDay]
	for h, horizon := range horizons {
		values := out[horizonValues*h:]
		values[0] = float32(2 * logRatio(2*meanSize*now.Units[h], scale*math.Sqrt(float64(horizon))))
		values[1] = clip(gain*week[h].Ranges.shrunk(priorWeeks), mostUnits)
		values[2] = clip(2*gain*week[h].Bursts.shrunk(2*priorWeeks), mostUnits)
		values[3] = clip(gain*day[h].Size.shrunk(priorDays), mostUnits)
		values[4] = clip(gain*s.Usual[h].Size.shrunk(priorSpans*float64(horizon)), mostUnits)
	}
}

// describeDate tells the latest bar's hour, and marks two spans: releases gather in a month's first week, and the turn
// of the year is quiet.
func (s *seasons) describeDate(opened int64, out []float32) {
	sin, cos := math.Sincos(2 * math.Pi * float64(s.back(0).Hour) / hoursInDay)
	out[0] = float32(sin)
	out[1] = float32(cos)
	date := time.Unix(opened, 0).UTC()
	if date.Day() <= 7 {
		out[2] = 1
	}
	if dayOfYear := date.YearDay(); dayOfYear > 356 || dayOfYear < 3 {
		out[3] = 1
	}
}
