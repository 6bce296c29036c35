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

// instants gives the two moments at which the clock shows a time. They are the same except in an hour
// that repeats, and are not ok in an hour that is left out.
func (z *zone) instants(wall int64) (early, late int64, ok bool) {
	const day = 86400
	if wall -= z.ahead; wall >= z.from && wall < z.until {
		return wall - z.offset, wall - z.offset, true
	}
	offsetAt := func(t int64) int64 {
		_, offset := time.Unix(t, 0).In(z.Location).Zone()
		return int64(offset)
	}
	before, after := offsetAt(wall-day), offsetAt(wall+2*day)
	if before == after {
		z.from, z.until, z.offset = wall, wall+day, before
	}
	early, late = wall-max(before, after), wall-min(before, after)
	if early+offsetAt(early) != wall {
		early = late
	} else if late+offsetAt(late) != wall {
		late = early
	}
	return early, late, early+offsetAt(early) == wall
}
