package market

import (
	"fmt"
	"slices"
	"sync"
	"time"
	_ "time/tzdata" // Zones must be known on every machine.
)

// A series' grid is the set of times at which its bars may open. It cannot be told from the timeframe alone: hourly
// bars of shares may open at 9:30 and then 10:30, or at 9:30 and then 10:00, and daily bars move with the clocks. So a
// bar is judged by the bars before it.

// GridMemory is how many earlier bars CheckGrid can use.
const GridMemory = 512

// quarterHour divides the offset of every time zone, and the opening time of nearly every session.
const quarterHour = 15 * int64(Minute)

// changingZones has one zone for each calendar of clock changes that a market or a broker follows.
var changingZones = sync.OnceValue(func() []*time.Location {
	var zones []*time.Location
	for _, name := range []string{
		"America/New_York", "Europe/London", "Australia/Sydney", "Pacific/Auckland",
		"America/Santiago", "America/Sao_Paulo", "Asia/Jerusalem", "Africa/Cairo",
	} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			panic(err)
		}
		zones = append(zones, zone)
	}
	return zones
})

// CheckGrid refuses a bar that opens at a time when no bar of the series can. Earlier holds the opening times of the
// bars before it, in ascending order.
func (s Series) CheckGrid(earlier []int64, opened int64) error {
	if len(earlier) == 0 {
		if s.couldStartSession(opened) {
			return nil
		}
		return fmt.Errorf("the bar at %s is off the grid of %s bars: name a bar by the time when it opened",
			Stamp(opened), s.Timeframe)
	}
	if s.follows(earlier, opened) {
		return nil
	}
	return fmt.Errorf("the bar at %s is off the grid of %s bars that the one at %s is on",
		Stamp(opened), s.Timeframe, Stamp(earlier[len(earlier)-1]))
}

// InStep reports whether two bars are a whole number of bars apart. The later then needs no CheckGrid.
func (s Series) InStep(previous, opened int64) bool {
	return (opened-previous)%int64(s.Timeframe) == 0
}

func (s Series) couldStartSession(opened int64) bool {
	return opened%greatestCommonDivisor(int64(s.Timeframe), quarterHour) == 0
}

func (s Series) follows(earlier []int64, opened int64) bool {
	previous := earlier[len(earlier)-1]
	switch {
	case s.InStep(previous, opened):
		return true
	case s.Timeframe > Day:
		return s.onUsualDay(earlier, opened) && atUsualHour(earlier, opened)
	case s.Timeframe == Day:
		return opened-previous > int64(Day)/2 && atUsualHour(earlier, opened)
	default:
		return s.followsWithinDay(earlier, opened)
	}
}

// onUsualDay lets a week or a month begin some days early or late, since many are named by their first trading day.
func (s Series) onUsualDay(earlier []int64, opened int64) bool {
	length := int64(s.Timeframe)
	gap := opened - earlier[len(earlier)-1]
	if gap < length/3 {
		return false
	}
	// The bar before may be the one that a holiday moved, so the one before that counts too.
	return slices.ContainsFunc(earlier[max(len(earlier)-2, 0):], func(other int64) bool {
		return Phase(opened-other+length/3, length) <= 2*length/3
	})
}

// atUsualHour reports whether a bar opens at the same time of day as an earlier one, or would but for a clock change.
func atUsualHour(earlier []int64, opened int64) bool {
	previous := earlier[len(earlier)-1]
	return hasPhase(earlier, opened, int64(Day)) || movedWithClocks(previous, opened, int64(Day))
}

func (s Series) followsWithinDay(earlier []int64, opened int64) bool {
	length := int64(s.Timeframe)
	previous := earlier[len(earlier)-1]
	gap := opened - previous
	if movedWithClocks(previous, opened, length) {
		return true
	}
	if gap < length {
		// Only the first bar of a session may be cut short, and the next then opens at a usual or a round time.
		startsSession := len(earlier) == 1 || previous-earlier[len(earlier)-2] > length
		return startsSession && (hasPhase(earlier, opened, length) || opened%min(length, int64(Hour)) == 0)
	}
	if hasPhase(earlier, opened, length) || atUsualHour(earlier, opened) {
		return true
	}
	// A young series may not yet have shown when its sessions start.
	return len(earlier) < WarmUp && gap >= 2*length && s.couldStartSession(opened)
}

func hasPhase(earlier []int64, opened, period int64) bool {
	return slices.ContainsFunc(earlier, func(other int64) bool { return (opened-other)%period == 0 })
}

// movedWithClocks reports whether two bars are a whole number of periods apart on some clock that changed between them.
func movedWithClocks(previous, opened, period int64) bool {
	offset := func(zone *time.Location, moment int64) int64 {
		_, seconds := time.Unix(moment, 0).In(zone).Zone()
		return int64(seconds)
	}
	for _, zone := range changingZones() {
		// The margin of a day allows for times that stand on another clock than UTC.
		change := offset(zone, opened+int64(Day)) - offset(zone, previous-int64(Day))
		if change != 0 && (opened-previous+change)%period == 0 {
			return true
		}
	}
	return false
}
