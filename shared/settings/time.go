package settings

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// Time is seconds since 1970. Zero stands for no time.
type Time int64

var timeLayouts = []string{
	time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04",
}

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) {
	if t == 0 {
		return nil, nil
	}
	return []byte(market.Stamp(int64(t))), nil
}

// UnmarshalText takes a date, with or without a time of day. It is UTC unless it has an offset.
func (t *Time) UnmarshalText(text []byte) error {
	*t = 0
	if len(text) == 0 {
		return nil
	}
	for _, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, string(text)); err == nil {
			*t = Time(parsed.Unix())
			return nil
		}
	}
	return fmt.Errorf("%q is not a time such as 2025-01-01 or 2025-01-01T12:00:00Z", text)
}

// Period is a length of time in seconds. Zero stands for none.
type Period int64

var periodUnits = map[string]market.Timeframe{"h": market.Hour, "d": market.Day, "w": market.Week}

// MarshalText implements encoding.TextMarshaler.
func (p Period) MarshalText() ([]byte, error) {
	for _, unit := range []string{"w", "d", "h"} {
		if length := Period(periodUnits[unit]); p > 0 && p%length == 0 {
			return fmt.Append(nil, int64(p/length), unit), nil
		}
	}
	return nil, nil
}

// UnmarshalText takes a count of hours, days or weeks. It has no "m", which could be minutes or months.
func (p *Period) UnmarshalText(text []byte) error {
	*p = 0
	if len(text) == 0 {
		return nil
	}
	count, err := strconv.ParseUint(string(text[:len(text)-1]), 10, 24)
	unit := periodUnits[strings.ToLower(string(text[len(text)-1:]))]
	*p = Period(count) * Period(unit)
	if err != nil || *p == 0 {
		return fmt.Errorf("%q is not a period such as 12h, 30d or 4w", text)
	}
	return nil
}
