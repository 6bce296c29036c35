package trading

import (
	"fmt"
	"time"
)

// Zone is a clock that is a fixed time ahead of an IANA zone's.
type Zone struct {
	*time.Location
	// Ahead is in seconds.
	Ahead int64
}

// ParseZone reads a value of the setting timezone.
func ParseZone(name string) (Zone, error) {
	if name == "mt5" {
		return Zone{Location: NewYork(), Ahead: 7 * hour}, nil
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "" {
		return Zone{}, fmt.Errorf("timezone %q is neither mt5 nor an IANA name such as Europe/London", name)
	}
	return Zone{Location: location}, nil
}

// Wall is what the clock shows at a moment, counted in seconds as if that were UTC.
func (z Zone) Wall(moment int64) int64 {
	_, offset := time.Unix(moment, 0).In(z.Location).Zone()
	return moment + int64(offset) + z.Ahead
}

// Moment is the inverse of Wall. For a time in an hour that repeats, it is one of the two.
func (z Zone) Moment(wall int64) int64 {
	shown := time.Unix(wall-z.Ahead, 0).UTC()
	year, month, day := shown.Date()
	return time.Date(year, month, day, shown.Hour(), shown.Minute(), shown.Second(), 0, z.Location).Unix()
}
