package barfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/barcast/barcast/shared/market"
)

// A series' records become its bars in four stages: a reviser keeps one row for each time, an adjuster applies splits
// and dividends, a screen looks at prices that jump, and a merger makes bars of the series' timeframe.

// A stage takes records in order of time. It may change a record, but must copy one that it keeps.
type stage interface {
	take(*record) error
	// finish passes on what the stage still holds, and finishes the next.
	finish() error
}

// A pass is one reading of a series, with what its stages found.
type pass struct {
	*Series
	counts Counts
	// rows counts the different times.
	rows              int
	strays, badPrints tally
	// unclosed says why the last bar was left out, if it was.
	unclosed string
	// adjusted says that the file's adjusted close differs from its close.
	adjusted bool
	// searching is set while splits are looked for, which are then gathered in found.
	searching bool
	found     []split
}

func (p *pass) place(r *record) string {
	return fmt.Sprintf("%s: line %d", p.segments[r.segment].name, r.line)
}

// run gives the series' bars to emit.
func (p *pass) run(emit func(market.Bar) error) error {
	var first stage = &merger{pass: p, emit: emit}
	first = &screen{pass: p, next: first}
	if len(p.splits) > 0 || p.adjustable() {
		first = newAdjuster(p, first)
	}
	if !p.segments[0].kind.ticks() {
		first = &reviser{pass: p, next: first}
	}
	if err := p.inOrder(first.take); err != nil {
		return err
	}
	return first.finish()
}

func (s *Series) adjustable() bool {
	return slices.ContainsFunc(s.segments, func(p part) bool { return p.adjustable })
}

// inOrder gives the series' records by time, and within a time in the order in which they were written. It streams
// files that ascend and do not overlap, and sorts any others in memory.
func (s *Series) inOrder(visit func(*record) error) error {
	streams := true
	var total int64
	for i, p := range s.segments {
		streams = streams && p.ascending && (i == 0 || s.segments[i-1].rhythm.last <= p.rhythm.first)
		total += p.records.count
	}
	if streams {
		for i := range s.segments {
			if err := s.eachOf(i, visit); err != nil {
				return err
			}
		}
		return nil
	}
	if total > maxUnsorted {
		return tooManyUnsorted(s.segments[0].name, total)
	}
	all, err := s.sorted(total)
	if err != nil {
		return err
	}
	for i := range all {
		if err := visit(&all[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Series) eachOf(segment int, visit func(*record) error) error {
	return s.segments[segment].each(func(r *record) error {
		r.segment = int32(segment)
		return visit(r)
	})
}

func (s *Series) sorted(total int64) ([]record, error) {
	all := make([]record, 0, total)
	for i, p := range s.segments {
		start := len(all)
		err := s.eachOf(i, func(r *record) error {
			all = append(all, *r)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if p.backwards() {
			slices.Reverse(all[start:])
		}
	}
	slices.SortStableFunc(all, func(a, b record) int { return cmp.Compare(a.bar.Time, b.bar.Time) })
	return all, nil
}
