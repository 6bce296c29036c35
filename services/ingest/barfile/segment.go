package barfile

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// A segment is the rows of one series in one table.
type segment struct {
	// name is its file's, and written is when that was last changed. Table numbers the tables that were read.
	name    string
	written time.Time
	table   int
	// owner is what the file calls the series, whatever --symbol says.
	owner string
	symbolName
	kind        rowKind
	description string
	ignored     []string
	notes       []string

	records recordList
	inputs  []inputRow
	rejects []reject
	counts  Counts
	clock   clock
	// firstWall and lastWall are the times of its first and last row, and timed says that any has a time of day.
	firstWall, lastWall readings
	timed               bool
	writtenDigits       int
	spreads             spreadEvidence
	// adjustable says that it has a column for splits or an adjusted close.
	adjustable bool
	// factor and lastQuote are carried from row to row while it is parsed.
	factor    float64
	lastQuote [2]float64

	// The rest is of the rows within the span. The parser fills it in for most files, and survey for the others.
	span      settings.Span
	ascending bool
	rhythm    rhythm
}

// backwards reports whether the file has its newest row first.
func (s *segment) backwards() bool { return s.lastWall[s.clock.order] < s.firstWall[s.clock.order] }

// each gives the records within the span in the file's order, with their times in UTC.
func (s *segment) each(visit func(*record) error) error {
	previous := int64(math.MinInt64)
	if s.backwards() {
		previous = math.MaxInt64
	}
	return s.records.batches(func(records []record) error {
		for i := range records {
			r := &records[i]
			if s.clock.order == monthFirst {
				r.bar.Time = r.monthFirst
			}
			if s.clock.zone == nil {
				r.bar.Time -= int64(r.offset)
			} else if err := s.applyZone(r, previous); err != nil {
				return err
			}
			previous = r.bar.Time
			if !contains(s.span, r.bar.Time) {
				continue
			}
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// applyZone turns a record's wall time into UTC. In an hour that the clock repeats, a time is the first of its two
// readings that keeps the file's order.
func (s *segment) applyZone(r *record, previous int64) error {
	wall := r.bar.Time
	early, late, ok := s.clock.zone.instants(wall)
	if !ok && contains(s.span, early) {
		return fmt.Errorf("%s: line %d: the clocks of %s skip %s: is --timezone right?",
			s.name, r.line, s.clock.zoneName, market.Stamp(wall)[:len(time.DateTime)])
	}
	r.bar.Time = early
	if early != late {
		repeats := !s.kind.ticks() && (early == previous || late == previous)
		takesLate := early < previous || early == previous && repeats
		if s.backwards() {
			takesLate = late < previous || late == previous && !repeats
		}
		if takesLate {
			r.bar.Time = late
		}
	}
	r.offset = int32(wall - r.bar.Time)
	return nil
}

// survey finds the order and the rhythm of the rows within a span.
func (s *segment) survey(span settings.Span) error {
	if s.ascending && s.span == span && s.clock.zone == nil {
		return nil
	}
	s.span = span
	s.ascending = true
	s.rhythm = rhythm{}
	err := s.each(func(r *record) error {
		s.ascending = s.ascending && s.rhythm.add(r.bar.Time)
		return nil
	})
	if err != nil || s.ascending {
		return err
	}
	if s.records.count > maxUnsorted {
		return tooManyUnsorted(s.name, s.records.count)
	}
	times := make([]int64, 0, s.records.count)
	err = s.each(func(r *record) error {
		times = append(times, r.bar.Time)
		return nil
	})
	slices.Sort(times)
	s.rhythm = rhythm{}
	for _, moment := range times {
		s.rhythm.add(moment)
	}
	return err
}

func tooManyUnsorted(name string, rows int64) error {
	return fmt.Errorf("%s: %d rows are out of order, and the limit for that is %d: sort them, oldest first",
		name, rows, maxUnsorted)
}
