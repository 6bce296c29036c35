package trading

import (
	"slices"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

func TestUpcomingBarsFollowTheSessions(t *testing.T) {
	const newYork = " America/New_York"
	for name, c := range map[string]struct {
		sessions  string
		timeframe market.Timeframe
		offset    time.Duration
	}{
		"a currency":        {"Sun-Thu 17:00-17:00" + newYork, market.Hour, 0},
		"gold":              {"Sun-Thu 18:00-17:00" + newYork, 15 * market.Minute, 0},
		"a share":           {"Mon-Fri 09:30-16:00" + newYork, market.Hour, 30 * time.Minute},
		"a share's days":    {"Mon-Fri 09:30-16:00" + newYork, market.Day, 0},
		"a break for lunch": {"Mon-Fri 09:00-11:30,12:30-15:30 Asia/Tokyo", 30 * market.Minute, 0},
		"a coin":            {"always", 4 * market.Hour, 0},
	} {
		t.Run(name, func(t *testing.T) {
			sessions := mustParseSessions(c.sessions)
			listing := market.Listing{Series: market.Series{Symbol: "X", Timeframe: c.timeframe}, Zone: "UTC"}
			var times []int64
			start := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC).Add(c.offset).Unix()
			for opens := start; opens < start+70*week; opens += int64(c.timeframe) {
				if sessions.OpenSeconds(opens, listing.Closes(opens)) > 0 {
					times = append(times, opens)
				}
			}
			// The second year has a change of the clocks, and the bars that are known lack a holiday's.
			for last := len(times) * 5 / 7; last+48 < len(times); last += 7 {
				holiday := times[last] - 9*int64(market.Day)
				known := slices.DeleteFunc(slices.Clone(times[:last+1]), func(t int64) bool {
					return t >= holiday && t < holiday+int64(market.Day)
				})
				Equal(t, sessions.Upcoming(listing, known, 48), times[last+1:][:48])
				last += len(times) / 200
			}
			Equal(t, sessions.Upcoming(listing, times[:2], 48), times[2:50])
		})
	}
}
