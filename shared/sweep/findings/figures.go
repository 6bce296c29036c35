package findings

import (
	"maps"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/overfit"
	"github.com/barcast/barcast/shared/sweep"
)

// A calendar lists the days on which trials are compared: those on which any has a figure, from the day on which the
// last of them began. So a trial that needs no training is not measured on other years than one that does.
type calendar struct {
	days []sweep.Day
	// selected counts those of the selection span.
	selected int
	// leavesOut says that some trials began earlier.
	leavesOut bool
}

func newCalendar[T any](trials []T, daysOf func(*T) []sweep.Day) calendar {
	first := sweep.Day(math.MinInt32)
	seen := map[sweep.Day]bool{}
	var previous []sweep.Day
	for i := range trials {
		days := daysOf(&trials[i])
		if len(days) == 0 || slices.Equal(days, previous) {
			continue
		}
		// One that has no days in the selection span would leave none to the others.
		if days[0].Span() == sweep.Selection {
			first = max(first, days[0])
		}
		for _, day := range days {
			seen[day] = true
		}
		previous = days
	}
	all := slices.Sorted(maps.Keys(seen))
	from, _ := slices.BinarySearch(all, first)
	c := calendar{days: all[from:], leavesOut: from > 0}
	c.selected, _ = slices.BinarySearch(c.days, 0)
	return c
}

// spread gives a trial's values for each day of each span, with zero where it has none.
func (c *calendar) spread(days []sweep.Day, values []float32) [sweep.Spans][]float32 {
	all := values
	if !slices.Equal(days, c.days) {
		all = make([]float32, len(c.days))
		for i, day := range days {
			if at, found := slices.BinarySearch(c.days, day); found {
				all[at] = values[i]
			}
		}
	}
	return [sweep.Spans][]float32{all[:c.selected], all[c.selected:]}
}

// perYear is how many of a span's days a year has.
func (c *calendar) perYear(span int) float64 {
	days := c.days[:c.selected]
	if span == sweep.Later {
		days = c.days[c.selected:]
	}
	if len(days) < 2 {
		return 0
	}
	return float64(len(days)-1) * 365.25 / float64(days[len(days)-1]-days[0])
}

func (r *Row) fill(o *sweep.Outcome, c *calendar) {
	r.NetProfit = o.Profits[sweep.Selection] + o.Profits[sweep.Later]
	r.Drawdown = o.Drawdown
	if o.Halted != 0 {
		r.Note = "max_drawdown halted it at " + market.Stamp(o.Halted)
	}
	r.returns = c.spread(o.Days, o.Returns)
	for span := range sweep.Spans {
		f := r.in(span)
		trades := o.Trades[span]
		f.Trades = trades.Count
		f.Profit = o.Profits[span]
		if trades.Lost < 0 {
			f.ProfitFactor = new(-trades.Won.Float() / trades.Lost.Float())
		}
		f.Return, f.Drawdown = compound(r.returns[span])
		f.Sharpe = overfit.Sharpe(r.returns[span]) * math.Sqrt(c.perYear(span))
	}
}

// compound gives the whole return of some daily ones, and the largest fall on the way.
func compound(returns []float32) (whole, drawdown float64) {
	equity := 1.0
	peak := 1.0
	for _, r := range returns {
		equity *= 1 + float64(r)
		if equity > peak {
			peak = equity
		} else if equity < (1-drawdown)*peak {
			drawdown = 1 - equity/peak
		}
	}
	return equity - 1, drawdown
}

// scoredSource is what a source's trials share.
type scoredSource struct {
	scores [sweep.Spans]*float64
	gains  [sweep.Spans][]float32
}

func (c *calendar) score(s *sweep.Scores) (source scoredSource) {
	own := c.spread(s.Days, s.Own)
	naive := c.spread(s.Days, s.Naive)
	for span := range sweep.Spans {
		var ownSum, naiveSum float64
		for day := range own[span] {
			ownSum += float64(own[span][day])
			naiveSum += float64(naive[span][day])
			source.gains[span] = append(source.gains[span], naive[span][day]-own[span][day])
		}
		if naiveSum > 0 {
			source.scores[span] = new(ownSum / naiveSum)
		}
	}
	return source
}

func (r *Row) addScores(source *scoredSource) {
	r.gains = source.gains
	r.Selection.Score = source.scores[sweep.Selection]
	r.Later.Score = source.scores[sweep.Later]
}
