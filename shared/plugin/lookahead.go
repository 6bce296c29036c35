package plugin

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
)

// A plug-in that is asked about many bars at once could use a later one to answer for an earlier. So it is asked
// again with the window cut off after a sampled bar, and every answer up to that bar must be as it was.

const (
	// firstProbes is how often a run's first batch is asked again, over all its series. Later batches are asked
	// again less and less often, down to one in sparsest.
	firstProbes = 16
	leastProbes = 2
	sparsest    = 8
	// leastWindow keeps a probe from showing a plug-in fewer bars than its indicators need.
	leastWindow = 500
	// tolerance allows for a matrix product's rounding, which depends on its size. It is a share of a column's size.
	tolerance = 1e-4
)

// probes is how often the next batch is asked again.
func (s *Session) probes() int {
	s.batches++
	first := max(firstProbes/len(s.link.run.Series), leastProbes)
	if s.batches > first && s.batches%sparsest == 0 {
		return 1
	}
	return first / s.batches
}

func (s *Session) checkLookAhead(ctx context.Context, whole *Answer) error {
	count := len(whole.Rows)
	if count == 1 {
		return nil
	}
	earlier := len(s.Rows) - count
	first := min(max(leastWindow-earlier, 0), (count-1)/2)
	for _, last := range sample(whole, first, s.probes()) {
		cut, err := s.askAbout(ctx, s.Rows[:earlier+last+1], last+1)
		if err != nil {
			return err
		}
		if changed := difference(whole, &cut); changed != nil {
			return s.explain(ctx, whole, changed, last)
		}
	}
	return nil
}

// sample picks rows from a first on, and never the last. Every other one is a row at which the answer changes, since a
// strategy that seldom trades can look ahead only there.
func sample(answer *Answer, first, count int) (rows []int) {
	last := len(answer.Rows) - 1
	var changes []int
	for row := max(first, 1); count > 0 && row < last; row++ {
		for _, column := range answer.Columns {
			if !agree(column[row], column[row-1], 0) {
				changes = append(changes, row)
				break
			}
		}
	}
	random := rand.New(rand.NewPCG(uint64(answer.Rows[0].Time), 0))
	for i := range min(count, last-first) {
		if i%2 == 0 && changes != nil {
			rows = append(rows, changes[random.IntN(len(changes))])
		} else {
			rows = append(rows, first+random.IntN(last-first))
		}
	}
	return rows
}

func agree(a, b, within float64) bool {
	return a == b || math.Abs(a-b) <= within || math.IsNaN(a) && math.IsNaN(b)
}

// A change is a value that differs between two answers.
type change struct {
	column   string
	row      int
	was, now float64
}

// difference is the latest change from one answer to another that is no longer, or nil.
func difference(was, now *Answer) *change {
	for i, name := range was.Names {
		before := was.Columns[i]
		after := now.Column(name)
		within := tolerance * meanSize(before)
		for row := len(now.Rows) - 1; row >= 0; row-- {
			value := math.NaN()
			if after != nil {
				value = after[row]
			}
			if !agree(before[row], value, within) {
				return &change{name, row, before[row], value}
			}
		}
	}
	return nil
}

func meanSize(values []float64) (mean float64) {
	for _, value := range values {
		if !math.IsNaN(value) {
			mean += math.Abs(value) / float64(len(values))
		}
	}
	return mean
}

// explain tells look-ahead from an answer that changes by itself.
func (s *Session) explain(ctx context.Context, whole *Answer, c *change, cutAfter int) error {
	again, err := s.askAbout(ctx, s.Rows, len(whole.Rows))
	if err != nil {
		return err
	}
	stamp := func(row int) string { return market.Stamp(whole.Rows[row].Time) }
	if c := difference(whole, &again); c != nil {
		return fault.Permanent(fmt.Errorf("it answers the same bars in two ways, so it cannot be checked for "+
			"look-ahead: %s at the bar %s was %.6g, and then %.6g. Let an answer depend only on the bars and the "+
			"fit: keep nothing between calls, and turn off dropout and other chance",
			c.column, stamp(c.row), c.was, c.now))
	}
	return fault.Permanent(fmt.Errorf("look-ahead at the bar %s: its %s there is %.6g when it sees later bars, "+
		"and %.6g when they are cut off after %s. Look for a negative shift, a centred window, a backward fill, "+
		"or a mean or a scaler that is taken over all the bars and belongs in fit",
		stamp(c.row), c.column, c.was, c.now, stamp(cutAfter)))
}
