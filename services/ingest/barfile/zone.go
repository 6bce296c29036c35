package barfile

import (
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/trading"
)

// zone is a clock that is a fixed time ahead of an IANA zone's.
type zone struct {
	*time.Location
	ahead int64
	// The offset holds for wall times from and until, which stay clear of its changes.
	from, until, offset int64
}

// parseZone gives nil for the empty name.
func parseZone(name string) (*zone, error) {
	switch name {
	case "":
		return nil, nil
	case "mt5":
		return &zone{Location: trading.NewYork(), ahead: 7 * 3600}, nil
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("timezone %q is neither mt5 nor an IANA name such as Europe/London", name)
	}
	return &zone{Location: location}, nil
}

func (z *zone) offsetAt(moment int64) int64 {
	_, offset := time.Unix(moment, 0).In(z.Location).Zone()
	return int64(offset)
}

// instants gives the two moments at which the clock shows a time. They are the same except in an hour
// that repeats, and are not ok in an hour that is left out.
func (z *zone) instants(wall int64) (early, late int64, ok bool) {
	wall -= z.ahead
	if wall >= z.from && wall < z.until {
		return wall - z.offset, wall - z.offset, true
	}
	before := z.offsetAt(wall - secondsInDay)
	after := z.offsetAt(wall + 2*secondsInDay)
	if before == after {
		z.from, z.until = wall, wall+secondsInDay
		z.offset = before
	}
	early = wall - max(before, after)
	late = wall - min(before, after)
	if early+z.offsetAt(early) != wall {
		early = late
	} else if late+z.offsetAt(late) != wall {
		late = early
	}
	return early, late, early+z.offsetAt(early) == wall
}
