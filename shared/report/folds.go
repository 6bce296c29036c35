package report

import (
	"cmp"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// A Fold is what came of one checkpoint's forecasts, at the shortest horizon. A walk-forward run has several.
type Fold struct {
	Checkpoint string `json:"checkpoint"`
	// From and Until are the times of its first forecast and its last.
	From  int64 `json:"from"`
	Until int64 `json:"until"`
	// Forecasts counts those with an outcome, and InWide those whose 95% band held it.
	Forecasts int `json:"forecasts"`
	InWide    int `json:"in_wide"`
	// Directed counts those where neither the model's mean nor the outcome was zero, and Right those where they agreed.
	Directed int `json:"directed"`
	Right    int `json:"right"`
	// These are of the trades that its forecasts opened.
	Trades int           `json:"trades"`
	Wins   int           `json:"wins"`
	Profit trading.Money `json:"profit"`
}

// findFold gives nil where a checkpoint has none. It looks at the latest first.
func findFold(folds []Fold, checkpoint string) *Fold {
	for i := len(folds) - 1; i >= 0; i-- {
		if folds[i].Checkpoint == checkpoint {
			return &folds[i]
		}
	}
	return nil
}

func (c *chartBuilder) extendFold(row *market.Calibrated) {
	if findFold(c.Folds, row.Checkpoint) == nil {
		c.Folds = append(c.Folds, Fold{Checkpoint: row.Checkpoint, From: row.Time})
	}
	findFold(c.Folds, row.Checkpoint).Until = row.Time
}

func (f *Fold) score(then *drawnForecast, outcome float64) {
	f.Forecasts++
	if inBand(&then.calibrated, 2, outcome) {
		f.InWide++
	}
	agreement := then.raw.Mean * outcome
	if agreement != 0 {
		f.Directed++
	}
	if agreement > 0 {
		f.Right++
	}
}

func (c *chartBuilder) foldsWith(trades []trade) []Fold {
	folds := slices.Clone(c.Folds)
	for i := range trades {
		fold := findFold(folds, c.behind[trades[i].terms.bar].checkpoint)
		if fold == nil {
			continue
		}
		fold.Trades++
		fold.Profit += trades[i].profit
		if trades[i].profit >= 0 {
			fold.Wins++
		}
	}
	return folds
}

// joinFolds adds up those of all the series, in order of time.
func joinFolds(charts []Chart) (folds []Fold) {
	for i := range charts {
		for _, own := range charts[i].Folds {
			sum := findFold(folds, own.Checkpoint)
			if sum == nil {
				folds = append(folds, own)
				continue
			}
			sum.From = min(sum.From, own.From)
			sum.Until = max(sum.Until, own.Until)
			sum.Forecasts += own.Forecasts
			sum.InWide += own.InWide
			sum.Directed += own.Directed
			sum.Right += own.Right
			sum.Trades += own.Trades
			sum.Wins += own.Wins
			sum.Profit += own.Profit
		}
	}
	slices.SortStableFunc(folds, func(a, b Fold) int { return cmp.Compare(a.From, b.From) })
	return folds
}
