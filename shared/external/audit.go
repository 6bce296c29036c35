package external

import (
	"context"
	"fmt"
	"math"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// Audit is what was found when a file was matched to the bars.
type Audit struct {
	File string `json:"file"`
	Rows int    `json:"rows"`
	// Unmatched counts the rows that name no bar, which are left out. FirstUnmatched describes the first.
	Unmatched      int    `json:"unmatched_rows"`
	FirstUnmatched string `json:"first_unmatched,omitempty"`
	// LookAhead says why the file seems to know the future, if it does.
	LookAhead string `json:"look_ahead,omitempty"`
	// Unproven says why the bars are not enough to show an edge in a list of trades, if they are not.
	Unproven string `json:"unproven,omitempty"`
	// From is when the first bar that has a row opens.
	From int64 `json:"-"`
	// Remarks are anything else that a reader of the results should know.
	Remarks []string `json:"-"`
}

func (a *Audit) countUnmatched(line int, time int64) {
	if a.Unmatched == 0 {
		a.FirstUnmatched = fmt.Sprintf("line %d, %s", line, market.Stamp(time))
	}
	a.Unmatched++
}

// begin finds the first bar that has a row.
func (a *Audit) begin(matches [][]match, series []Bars) {
	a.From = math.MaxInt64
	for i, rows := range matches {
		if len(rows) > 0 {
			a.From = min(a.From, series[i].times[rows[0].bar])
		}
	}
}

// Notes are the sentences that a report adds for the file.
func (a *Audit) Notes() (notes []string) {
	if a.Unmatched > 0 {
		notes = append(notes, fmt.Sprintf("%d of the %d rows of %s match no bar, and were left out. The first is %s.",
			a.Unmatched, a.Rows, a.File, a.FirstUnmatched))
	}
	if a.Unmatched > a.Rows/100 {
		notes = append(notes, "If the bars should have those rows, check that both files are on the same clock.")
	}
	return append(notes, a.Remarks...)
}

// LoadAudit gives that of a run's file, or nil if the run has none.
func LoadAudit(ctx context.Context, s store.Store, run bus.Run) (*Audit, error) {
	switch {
	case run.Settings.Positions != "":
		stored, err := loadPositions(ctx, s, run)
		return &stored.Audit, err
	case run.Settings.Forecasts != "":
		audit, err := store.GetSealed[Audit](ctx, s, forecastsKey(run.Settings.Forecasts, "audit", run.Series...))
		return &audit, err
	}
	return nil, nil
}
