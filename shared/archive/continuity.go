package archive

import (
	"context"
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// gridChecker is shown the bars of a merged series in order, and refuses a new one that is off the grid.
type gridChecker struct {
	store    store.Store
	old      History
	addition Addition
	// times are those of the latest bars. Skipped says that stored bars before them were passed without being read.
	times       []int64
	skipped     bool
	previousNew bool
}

// skipTo passes over the stored bars up to a last.
func (g *gridChecker) skipTo(last int64) {
	g.times = append(g.times[:0], last)
	g.skipped = true
}

func (g *gridChecker) check(ctx context.Context, opened int64, isNew bool) error {
	inStep := len(g.times) > 0 && g.old.InStep(g.times[len(g.times)-1], opened)
	if !inStep && g.judges(opened, isNew) {
		if err := g.recall(ctx); err != nil {
			return err
		}
		if err := g.old.CheckGrid(g.times[max(len(g.times)-market.GridMemory, 0):], opened); err != nil {
			return g.addition.refuse(err)
		}
	}
	if len(g.times) == 2*market.GridMemory {
		g.times = append(g.times[:0], g.times[market.GridMemory:]...)
	}
	g.times = append(g.times, opened)
	g.previousNew = isNew
	return nil
}

// judges reports whether a bar is to be checked against those before it. A file's reader has seen all of its bars, and
// so has the last word on them, unless they go on from a long series whose grid is plain.
func (g *gridChecker) judges(opened int64, isNew bool) bool {
	switch {
	case len(g.times) > 0 && isNew != g.previousNew:
		return true
	case g.addition.Source != File:
		return isNew
	default:
		return isNew && !g.addition.Replace && g.old.Count() >= market.WarmUp && opened > g.old.First()
	}
}

// recall reads the times that were skipped, if too few are known without them.
func (g *gridChecker) recall(ctx context.Context) error {
	if !g.skipped || len(g.times) >= market.GridMemory {
		return nil
	}
	bars, err := g.old.Latest(ctx, g.store, g.times[0]-1, market.GridMemory-len(g.times))
	if err != nil {
		return err
	}
	var times []int64
	for _, bar := range bars {
		times = append(times, bar.Time)
	}
	g.times = append(times, g.times...)
	g.skipped = false
	return nil
}

// AdjustedBars is how many bars in a row must have moved together to show an adjustment, and not a correction.
const AdjustedBars = 5

// leastAdjustment is a share of the price. A smaller jump is lost among a day's moves.
const leastAdjustment = 0.0005

// Adjusted reports whether all of a bar's prices have moved one way, each by at least a share of itself.
func Adjusted(before, after market.Bar, share float64) bool {
	lowest := math.Inf(1)
	highest := 0.0
	for _, ratio := range [...]float64{
		after.Open / before.Open, after.High / before.High, after.Low / before.Low, after.Close / before.Close,
	} {
		lowest = min(lowest, ratio)
		highest = max(highest, ratio)
	}
	return lowest >= 1+share || highest <= 1/(1+share)
}

// seam counts the adjusted bars at each end of those that a replacement shares with the stored series.
type seam struct{ compared, leading, trailing int }

func (s *seam) compare(stored, given market.Bar) {
	s.compared++
	if stored.Close == given.Close || !Adjusted(stored, given, leastAdjustment) {
		s.trailing = 0
		return
	}
	s.trailing++
	if s.trailing == s.compared {
		s.leading = s.trailing
	}
}
