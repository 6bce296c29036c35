package trading

import (
	"sync"
	"time"
	_ "time/tzdata" // so that zones are known on every machine

	"github.com/barcast/barcast/shared/market"
)

const (
	day  = int64(market.Day)
	hour = int64(market.Hour)
	// Spreads are wide from wideBefore a rollover to wideAfter it.
	wideBefore = 15 * int64(market.Minute)
	wideAfter  = 75 * int64(market.Minute)
	// weekend is the shortest gap between bars after which a week begins.
	weekend = 36 * hour
)

// NewYork is the zone in which the trading day ends, at 17:00.
var NewYork = sync.OnceValue(func() *time.Location {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		panic(err)
	}
	return zone
})

// Clock knows when a series' daily rollover is. With a known zone that is 17:00 in New York. Otherwise
// it is the hour at which the series' weeks have begun so far, and midnight until one has.
type Clock struct {
	Zoned bool
	// Offset is the rollover's time of day. A change must show two weeks running, since holidays end at odd hours.
	Offset, Candidate int64
	Weeks             int

	// The trading day last asked about, which saves looking up the zone for every bar.
	from, until int64
}

func floorTo(t, step int64) int64 { return t - market.Phase(t, step) }

// See learns from the gap between two bars.
func (c *Clock) See(in *Instrument, previous, opened int64) {
	if c.Zoned || in.Timeframe >= market.Day || opened-previous < weekend {
		return
	}
	start := market.Phase(floorTo(opened-in.opensAfter, hour), day)
	if c.Weeks == 0 || start == c.Candidate {
		c.Offset = start
	}
	c.Candidate = start
	c.Weeks++
}

// Day gives the last rollover at or before a time, and the next one.
func (c *Clock) Day(t int64) (from, until int64) {
	if !c.Zoned {
		from = floorTo(t-c.Offset, day) + c.Offset
		return from, from + day
	}
	if t < c.from || t >= c.until {
		local := time.Unix(t, 0).In(NewYork())
		year, month, date := local.Date()
		if local.Hour() < 17 {
			date--
		}
		c.from = time.Date(year, month, date, 17, 0, 0, 0, NewYork()).Unix()
		c.until = time.Date(year, month, date+1, 17, 0, 0, 0, NewYork()).Unix()
	}
	return c.from, c.until
}

// Wide reports whether a time is near a rollover.
func (c *Clock) Wide(t int64) bool {
	from, until := c.Day(t)
	return t-from < wideAfter || until-t <= wideBefore
}

// Nights counts the swaps between two times: one for each weekday that ends, and three for the named one. With no day
// named, every night of the week counts once.
func (c *Clock) Nights(after, upTo int64, tripleDay string) int64 {
	var nights int64
	for _, rollover := c.Day(after); rollover <= upTo; _, rollover = c.Day(rollover) {
		weekday := time.Unix(rollover-day/2, 0).UTC().Weekday()
		switch {
		case weekday.String() == tripleDay:
			nights += 3
		case tripleDay == "" || weekday != time.Saturday && weekday != time.Sunday:
			nights++
		}
	}
	return nights
}
