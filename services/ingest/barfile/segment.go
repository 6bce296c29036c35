package barfile

import (
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
)

// A segment is one table's records in the spool, and how to read their times.
type segment struct {
	name, description, symbol, note string
	Counts
	spool        *spool
	start, count int64
	ticks        bool

	order int
	// stated says that the times have a zone, and offsets that it is not always UTC.
	stated, offsets bool
	zone            *zone // if it is to be applied
	zoneName        string

	// survey fills in the rest.
	backwards, ascending bool
	first, last          int64
	timeframe            market.Timeframe
	tickDigits           int
}

// each gives the records in the file's order, with their times in UTC. In an hour that the clock
// repeats, a time is the first of its two readings that keeps the file's order.
func (s *segment) each(visit func(*record) error) error {
	previous := int64(math.MinInt64)
	if s.backwards {
		previous = math.MaxInt64
	}
	return s.spool.each(s.start, s.count, func(r *record) error {
		wall := r.wall[s.order]
		if r.bar.Time = wall - int64(r.offset); s.zone != nil {
			early, late, ok := s.zone.instants(wall)
			if !ok {
				return fmt.Errorf("line %d: the clocks of %s skip %s: is --timezone right?", r.line, s.zoneName, market.Stamp(wall)[:19])
			}
			repeats := !s.ticks && (early == previous || late == previous)
			if r.bar.Time = early; s.backwards && (late < previous || late == previous && !repeats) || !s.backwards && (early < previous || early == previous && repeats) {
				r.bar.Time = late
			}
			r.offset = int32(wall - r.bar.Time)
		}
		previous = r.bar.Time
		return visit(r)
	})
}

// survey finds the segment's span and order, and from its earliest bars its timeframe.
func (s *segment) survey() error {
	var ends []int64
	for _, at := range []int64{s.start, s.start + s.count - 1} {
		if err := s.spool.each(at, 1, func(r *record) error { ends = append(ends, r.wall[s.order]); return nil }); err != nil {
			return err
		}
	}
	s.backwards, s.ascending, s.last = ends[1] < ends[0], true, math.MinInt64
	var earliest []int64
	seen := 0
	err := s.each(func(r *record) error {
		t := r.bar.Time
		s.ascending, s.last = s.ascending && t >= s.last, max(s.last, t)
		if len(earliest) < market.WarmUp || t < earliest[len(earliest)-1] {
			if at, known := slices.BinarySearch(earliest, t); !known {
				earliest = slices.Insert(earliest, at, t)
				earliest = earliest[:min(len(earliest), market.WarmUp)]
			}
		}
		if seen++; s.ticks && seen <= market.WarmUp {
			s.tickDigits = max(s.tickDigits, market.Decimals(r.bar.Open))
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.first = earliest[0]
	for i := 1; i < len(earliest); i++ {
		if gap := wholeDays(market.Timeframe(earliest[i] - earliest[i-1])); s.timeframe == 0 || gap < s.timeframe {
			s.timeframe = gap
		}
	}
	if s.ticks {
		s.timeframe = market.Minute
	}
	return nil
}

// wholeDays rounds away the hour that a change of the clocks adds to a day, or takes from it.
func wholeDays(gap market.Timeframe) market.Timeframe {
	if days := (gap + market.Hour) / market.Day; days > 0 && gap-days*market.Day <= market.Hour {
		return days * market.Day
	}
	return gap
}
