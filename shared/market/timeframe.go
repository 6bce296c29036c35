package market

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Timeframe is the length of a bar in seconds. Months differ in length, so use Series.Closes to learn when a bar ends.
type Timeframe int64

// Lengths of time, as timeframes.
const (
	Minute Timeframe = 60
	Hour             = 60 * Minute
	Day              = 24 * Hour
	Week             = 7 * Day
	// Month stands for a month of the calendar. Its value is their mean length.
	Month Timeframe = 2_629_746
)

// timeframeUnits are in descending order. A unit's name stands before a count, and its suffix after one.
var timeframeUnits = []struct {
	name, suffix string
	length       Timeframe
}{{"MN", "MO", Month}, {"W", "W", Week}, {"D", "D", Day}, {"H", "H", Hour}, {"M", "M", Minute}, {"S", "S", 1}}

// String is MetaTrader's name, such as M5, H1 or MN1.
func (t Timeframe) String() string {
	for _, unit := range timeframeUnits {
		if t > 0 && t%unit.length == 0 {
			return fmt.Sprint(unit.name, int64(t/unit.length))
		}
	}
	return ""
}

// MarshalText implements encoding.TextMarshaler.
func (t Timeframe) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText takes M5 or 5m, and MN1 or 1mo, in either case. The empty text is no timeframe.
func (t *Timeframe) UnmarshalText(text []byte) error {
	*t = 0
	if len(text) == 0 {
		return nil
	}
	name := strings.ToUpper(string(text))
	for _, unit := range timeframeUnits {
		digits, found := strings.CutPrefix(name, unit.name)
		if !found {
			digits, found = strings.CutSuffix(name, unit.suffix)
		}
		count, err := strconv.ParseUint(digits, 10, 16)
		if found && err == nil && count > 0 {
			*t = Timeframe(count) * unit.length
			return nil
		}
	}
	return fmt.Errorf("%q is not a timeframe such as M1, M5, H1, D1 or MN1", text)
}

// MostAhead is the furthest that any clock is ahead of UTC, in seconds.
const MostAhead = 14 * int64(Hour)

// monthsLater is when a bar of some months closes. One that opens in the first week of a month, on any clock, closes
// on the first of a month. Any other closes on its own day of the month, or on the last if there is no such day.
func monthsLater(opened int64, months int) int64 {
	local := time.Unix(opened+MostAhead, 0).UTC()
	year, month, day := local.Date()
	month += time.Month(months)
	if day <= 7 {
		day = 1
	}
	lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	midnight := time.Date(year, month, min(day, lastDay), 0, 0, 0, 0, time.UTC).Unix()
	return midnight + Phase(local.Unix(), int64(Day)) - MostAhead
}
