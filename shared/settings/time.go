package settings

import (
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// Time is seconds since 1970. Zero stands for no time.
type Time int64

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) {
	if t == 0 {
		return nil, nil
	}
	return []byte(market.Stamp(int64(t))), nil
}

// UnmarshalText takes a date, with or without a time of day. It is UTC unless it has an offset.
func (t *Time) UnmarshalText(text []byte) error {
	if *t = 0; len(text) == 0 {
		return nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04"} {
		if parsed, err := time.Parse(layout, string(text)); err == nil {
			*t = Time(parsed.Unix())
			return nil
		}
	}
	return fmt.Errorf("%q is not a time such as 2025-01-01 or 2025-01-01T12:00:00Z", text)
}
