package trading

import (
	"slices"
	"time"

	"github.com/barcast/barcast/shared/market"
)

const (
	week = int64(market.Week)
	// VotingWeeks is how many of the latest weeks decide at which times of the week a series has bars.
	VotingWeeks = 8
)

// Upcoming gives the opening times of a series' next bars, from those of its bars so far. It expects a bar wherever
// most of the latest weeks had one, on the market's own clock. Under a week of bars it goes by the sessions alone.
// Holidays are not known.
func (s Sessions) Upcoming(listing market.Listing, times []int64, count int) []int64 {
	last := times[len(times)-1]
	zone := s.clockOf(listing, times)
	slots := usualSlots(times, zone)
	if listing.Timeframe > market.Day || len(slots) == 0 {
		return s.nextOpen(listing, last, count)
	}
	upcoming := make([]int64, 0, count)
	now := wallClock(last, zone)
	for start := now - market.Phase(now, week); len(upcoming) < count; start += week {
		for _, slot := range slots {
			opens := fromWallClock(start+slot, zone)
			if opens > last && len(upcoming) < count {
				upcoming = append(upcoming, opens)
				last = opens
			}
		}
	}
	return upcoming
}

// nextOpen gives the bars after one during which the sessions are open. Times with no zone cannot be held to those.
func (s Sessions) nextOpen(listing market.Listing, last int64, count int) (upcoming []int64) {
	for len(upcoming) < count {
		last = listing.Closes(last)
		if listing.Zone == "" || s.OpenSeconds(last, listing.Closes(last)) > 0 {
			upcoming = append(upcoming, last)
		}
	}
	return upcoming
}

// clockOf picks the clock on which a series' bars keep to the fewest times of the week: the sessions' own, or UTC.
func (s Sessions) clockOf(listing market.Listing, times []int64) *time.Location {
	if s.zone == nil || listing.Zone == "" || listing.DatesOnly {
		return time.UTC
	}
	if len(countSlots(times, time.UTC)) < len(countSlots(times, s.zone)) {
		return time.UTC
	}
	return s.zone
}

// countSlots counts the bars at each time of the week.
func countSlots(times []int64, zone *time.Location) map[int64]int {
	counts := map[int64]int{}
	for _, t := range times {
		counts[market.Phase(wallClock(t, zone), week)]++
	}
	return counts
}

// usualSlots lists the times of the week that had a bar in at least half of the latest whole weeks.
func usualSlots(times []int64, zone *time.Location) (slots []int64) {
	last := times[len(times)-1]
	weeks := min((last-times[0])/week, VotingWeeks)
	first, _ := slices.BinarySearch(times, last-weeks*week+1)
	for slot, bars := range countSlots(times[first:], zone) {
		if 2*int64(bars) >= weeks {
			slots = append(slots, slot)
		}
	}
	slices.Sort(slots)
	return slots
}

// wallClock is what the clocks of a zone show at a time, in seconds as if that were UTC.
func wallClock(t int64, zone *time.Location) int64 {
	_, offset := time.Unix(t, 0).In(zone).Zone()
	return t + int64(offset)
}

func fromWallClock(shown int64, zone *time.Location) int64 {
	return time.Date(1970, time.January, 1, 0, 0, int(shown), 0, zone).Unix()
}
