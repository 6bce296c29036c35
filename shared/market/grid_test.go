package market_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

// sessions gives the times at which bars open on each weekday of 2024, by the clock of a zone.
func sessions(t *testing.T, zoneName, clocks string) []int64 {
	zone := Must(time.LoadLocation(zoneName))(t)
	var times []int64
	for day := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == 2024; day = day.AddDate(0, 0, 1) {
		if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
			continue
		}
		for clock := range strings.FieldsSeq(clocks) {
			opened := Must(time.ParseInLocation("2006-01-02 15:04", day.Format("2006-01-02 ")+clock, zone))(t)
			times = append(times, opened.Unix())
		}
	}
	return times
}

func dates(t *testing.T, text string) []int64 {
	var times []int64
	for date := range strings.FieldsSeq(text) {
		times = append(times, Must(time.ParseInLocation(time.DateOnly, date, time.UTC))(t).Unix())
	}
	return times
}

func TestRealGridsPassBarByBarAndStrayBarsDoNot(t *testing.T) {
	const minute, hour, day = 60, 3600, 86400
	cases := map[string]struct {
		timeframe market.Timeframe
		times     []int64
		// strays are distances from the last bar.
		strays []int64
	}{
		"minutes": {market.Minute, sessions(t, "UTC", "10:00 10:01 10:03"), []int64{17, 77}},
		"hours":   {market.Hour, sessions(t, "UTC", "10:00 11:00"), []int64{7 * minute, hour / 2, 5 * hour / 2}},
		"a short first hour": {
			market.Hour, sessions(t, "America/New_York", "09:30 10:00 11:00 12:00"), []int64{hour / 2, 75 * minute},
		},
		"a first day that is seen from its middle": {
			market.Hour, sessions(t, "America/New_York", "09:30 10:00 11:00")[1:], []int64{hour / 2},
		},
		"a break for lunch": {market.Hour, sessions(t, "Asia/Shanghai", "09:30 10:30 13:00 14:00"), []int64{hour / 2}},
		"India":             {market.Hour, sessions(t, "Asia/Kolkata", "09:15 10:15 11:15"), []int64{75 * minute}},
		"four hours in New York": {
			4 * market.Hour, sessions(t, "America/New_York", "01:00 05:00 09:00 13:00 17:00 21:00"),
			[]int64{hour, 3 * hour, 6 * hour},
		},
		"days in Sydney": {market.Day, sessions(t, "Australia/Sydney", "00:00"), []int64{hour, day + 3*hour}},
		"weeks with holidays": {
			market.Week, dates(t, "2024-01-02 2024-01-08 2024-01-16 2024-01-22 2024-01-29"), []int64{day, 7*day + hour},
		},
		"months": {
			market.Month, dates(t, "2023-12-01 2024-01-02 2024-02-01 2024-03-01 2024-06-03"),
			[]int64{5 * day, 44 * day},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			series := market.Series{Symbol: "X", Timeframe: c.timeframe}
			before := func(i int) []int64 { return c.times[max(i-market.GridMemory, 0):i] }
			for i, opened := range c.times {
				Check(t, series.CheckGrid(before(i), opened))
			}
			last := c.times[len(c.times)-1]
			for _, stray := range c.strays {
				Fails(t, series.CheckGrid(before(len(c.times)), last+stray), "off the grid")
			}
			Fails(t, series.CheckGrid(nil, last+17), "off the grid")
		})
	}
}

func TestWhenABarHasClosed(t *testing.T) {
	now := time.Date(2024, 5, 1, 12, 30, 0, 0, time.UTC)
	at := func(hour int) int64 { return time.Date(2024, 5, 1, hour, 0, 0, 0, time.UTC).Unix() }
	zoned := market.Listing{Series: market.Series{Timeframe: market.Hour}, Zone: "UTC"}
	Check(t, zoned.CheckClosed(at(11), now))
	Fails(t, zoned.CheckClosed(at(12), now), "has not closed: send it after 2024-05-01T13:00:00Z")
	Fails(t, zoned.CheckClosed(at(13), now), "in the future")
	Equal(t, []bool{zoned.HasClosed(at(11), now), zoned.HasClosed(at(12), now)}, []bool{true, false})

	unzoned := market.Listing{Series: zoned.Series}
	Check(t, unzoned.CheckClosed(at(15), now))
	Fails(t, unzoned.CheckClosed(at(27), now), "in the future")
	Equal(t, []bool{unzoned.HasClosed(at(-1), now), unzoned.HasClosed(at(11), now)}, []bool{true, false})
}
