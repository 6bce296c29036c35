package barfile

import (
	"time"

	"github.com/barcast/barcast/shared/trading"
)

// zone is a clock that is read for many times in a row.
type zone struct {
	trading.Zone
	// The offset holds for wall times from and until, which stay clear of its changes.
	from, until, offset int64
}

// parseZone gives nil for the empty name.
func parseZone(name string) (*zone, error) {
	if name == "" {
		return nil, nil
	}
	parsed, err := trading.ParseZone(name)
	if err != nil {
		return nil, err
	}
	return &zone{Zone: parsed}, nil
}

func (z *zone) offsetAt(moment int64) int64 {
	_, offset := time.Unix(moment, 0).In(z.Location).Zone()
	return int64(offset)
}

// instants gives the two moments at which the clock shows a time. They are the same except in an hour
// that repeats, and are not ok in an hour that is left out.
func (z *zone) instants(wall int64) (early, late int64, ok bool) {
	wall -= z.Ahead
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
