package main

import (
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
)

func TestRunsUseAdjustedPrices(t *testing.T) {
	for folder, want := range map[string]float64{"03-split": -0.306, "03-dividends": -0.028, "03-bad-print": -0.306} {
		summary := run(t, reference.Path(t, "data", "cases", folder, "ACME.csv"), "--horizons", "1").summary(t)
		Near(t, "buy and hold in "+folder, summary.Yardsticks.BuyAndHold, want, 0.001)
	}
}

func TestRowsOutsideTheSpanRefuseNoRun(t *testing.T) {
	oil := reference.Path(t, "data", "cases", "11-refused", "CL.csv")
	summary := run(t, oil, "--model", "naive", "--until", "2020-04-01").summary(t)
	Contains(t, strings.Join(summary.Notes, " "), "Only the rows within --from and --until were read")
	Contains(t, barcast(t, "inspect", oil, "--until", "2020-04-01"), "CL:D1: 217 bars")
	refused(t, "line 232", "inspect", oil)
}

func TestMonthsAndLoneClosesRun(t *testing.T) {
	for file, series := range map[string]string{
		"09-timeframe/MSTART.csv":   ",MSTART,MN1,",
		"11-refused/close_only.csv": ",close,D1,",
	} {
		Contains(t, run(t, reference.Path(t, "data", "cases", file)).text(t, "forecasts.csv"), series)
	}
}
