// Package findings ranks the trials of a sweep, passes a verdict on the whole search, and writes its table and page.
package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/sweep"
	"github.com/barcast/barcast/shared/trading"
)

// What trials can be ranked by.
const (
	BySharpe = "sharpe"
	ByProfit = "profit"
	ByScore  = "score"
)

// leastTrades is how many trades a trial needs in the selection span to rank above those that have fewer.
const leastTrades = 30

// RankFor resolves the setting rank.
func RankFor(rank string, plan *sweep.Plan, targets []settings.Target) string {
	if rank != "auto" {
		return rank
	}
	first := plan.Sources[0].Run.Settings
	trades := func(source sweep.Source) bool { return source.Trades || source.Run.Settings.Policy != first.Policy }
	switch {
	case slices.ContainsFunc(plan.Sources, trades) || first.Positions != "":
		return BySharpe
	case first.Policy == "none" || !slices.ContainsFunc(targets, sweep.OfAccount):
		return ByScore
	default:
		return BySharpe
	}
}

// Figures are a trial's in one span.
type Figures struct {
	// Rank is 1 for the best.
	Rank   int           `json:"rank"`
	Trades int           `json:"trades"`
	Profit trading.Money `json:"profit"`
	// ProfitFactor is null with no losing trade.
	ProfitFactor *float64 `json:"profit_factor"`
	// Return, Sharpe and Drawdown are of the equity at the end of each day.
	Return   float64 `json:"return"`
	Sharpe   float64 `json:"sharpe"`
	Drawdown float64 `json:"max_drawdown"`
	// Score is the forecasts' CRPS over calibrated naive's, where they were scored. Lower is better.
	Score *float64 `json:"score,omitempty"`
}

// A Row is what became of a trial.
type Row struct {
	// Trial is its number, from 1.
	Trial  int      `json:"trial"`
	Values []string `json:"-"`
	// Error says why it failed. It then has no figures.
	Error string `json:"error,omitempty"`
	// Note says why it may not win, or when it was halted.
	Note      string        `json:"note,omitempty"`
	NetProfit trading.Money `json:"net_profit"`
	Drawdown  float64       `json:"max_drawdown"`
	Selection Figures       `json:"selection"`
	Later     Figures       `json:"later"`

	suspect bool
	// returns and gains are for each day of each span. The gains are naive's CRPS less the trial's own.
	returns, gains [sweep.Spans][]float32
}

func (r *Row) in(span int) *Figures {
	if span == sweep.Selection {
		return &r.Selection
	}
	return &r.Later
}

// Findings are the trials of a sweep that has ended.
type Findings struct {
	Plan *sweep.Plan
	Rank string
	Rows []Row
	// ranked has the trials that did not fail, with the winner first.
	ranked []*Row
	// days are those of the accounts' statements.
	days calendar
}

// New ranks the trials. It gives an error if every one has failed.
func New(plan *sweep.Plan, outcomes []sweep.Outcome, scores []sweep.Scores, rank string) (*Findings, error) {
	f := &Findings{Plan: plan, Rank: rank, Rows: make([]Row, len(outcomes))}
	f.days = newCalendar(outcomes, func(o *sweep.Outcome) []sweep.Day { return o.Days })
	scoredDays := newCalendar(scores, func(s *sweep.Scores) []sweep.Day { return s.Days })
	scored := make([]scoredSource, len(scores))
	for i := range scores {
		scored[i] = scoredDays.score(&scores[i])
	}
	for i, trial := range plan.Trials {
		row := &f.Rows[i]
		*row = Row{Trial: i + 1, Values: trial.Values, Error: outcomes[i].Error}
		if row.Error != "" {
			continue
		}
		row.fill(&outcomes[i], &f.days)
		row.addScores(&scored[trial.Source])
		if trial.Suspect != "" {
			row.Note = trial.Suspect
			row.suspect = true
		}
		f.ranked = append(f.ranked, row)
	}
	if len(f.ranked) == 0 {
		return nil, fmt.Errorf("every trial failed; the first, %s: %s", f.Describe(&f.Rows[0]), f.Rows[0].Error)
	}
	f.rank(sweep.Later)
	f.rank(sweep.Selection)
	return f, nil
}

// Winner is the best trial of the selection span.
func (f *Findings) Winner() *Row { return f.ranked[0] }

// Describe names a trial by its values.
func (f *Findings) Describe(row *Row) (text string) {
	for i, key := range f.Plan.Keys {
		text += fmt.Sprintf(" %s=%s", key, row.Values[i])
	}
	return fmt.Sprintf("trial %d with%s", row.Trial, text)
}

// competes reports whether a trial may win. It looks at the selection span alone.
func (f *Findings) competes(row *Row) bool {
	if f.Rank == ByScore {
		return row.Selection.Score != nil
	}
	return trades(row)
}

// trades reports whether a trial's returns count in the test of the search.
func trades(row *Row) bool { return !row.suspect && row.Selection.Trades >= leastTrades }

// merit is what a trial is ranked by. Higher is better.
func (f *Findings) merit(figures *Figures) float64 {
	switch {
	case f.Rank == BySharpe:
		return figures.Sharpe
	case f.Rank == ByProfit:
		return figures.Return
	case figures.Score == nil:
		return math.Inf(-1)
	default:
		return -*figures.Score
	}
}

// rank orders the trials by one span. Those that compete come first in both, and of equals the earlier trial.
func (f *Findings) rank(span int) {
	class := func(row *Row) int {
		switch {
		case row.suspect:
			return 2
		case !f.competes(row):
			return 1
		default:
			return 0
		}
	}
	slices.SortFunc(f.ranked, func(a, b *Row) int {
		return cmp.Or(class(a)-class(b), cmp.Compare(f.merit(b.in(span)), f.merit(a.in(span))), a.Trial-b.Trial)
	})
	for i, row := range f.ranked {
		row.in(span).Rank = i + 1
	}
}
