package main

import (
	"math"
	"slices"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
)

func TestARunGivesQuantilesAtAnyHorizonsUpToItsLastBar(t *testing.T) {
	t.Parallel()
	bars := edgeBars(600, 3)
	columns := []string{"q_0.01", "lower_95", "lower_68", "q_.5", "upper_68", "upper_95", "q_0.999"}
	for _, model := range []string{market.Naive, "drift", "gp"} {
		args := []string{"--model", model, "--horizons", "1..4,24", "--quantiles", "0.999,0.01,.5"}
		short := reference.Table(t, run(t, with(args, save(t, "EURUSD", bars[:500]))...).path(report.ForecastsName))
		long := reference.Table(t, run(t, with(args, save(t, "EURUSD", bars))...).path(report.ForecastsName))
		Equal(t, short[len(short)-1].Time(t, "bar_time"), bars[499].Time)
		Equal(t, short[len(short)-1]["realized_move"], "")
		for i, row := range short {
			var rising []float64
			for _, column := range columns {
				Equal(t, row[column], long[i][column])
				rising = append(rising, row.Number(t, column))
			}
			Equal(t, rising, slices.Sorted(slices.Values(rising)))
		}
	}
	refused(t, `"99" is not a level`, "run", save(t, "EURUSD", bars), "--quantiles", "99", "--out", t.TempDir())
}

func TestARunScoresItsRiskAndWritesItsEquity(t *testing.T) {
	t.Parallel()
	out := run(t, save(t, "EURUSD", edgeBars(6000, 4)), "--model", "gp", "--horizons", "1", "--quantiles", "0.01")
	s := out.summary(t)
	breaches := 0
	for _, row := range withOutcomes(t, out) {
		if row.Number(t, "realized_move") < row.Number(t, "q_0.01") {
			breaches++
		}
	}
	long := s.Risk.Positions[0].Long[0]
	Equal(t, long.Breaches, breaches)
	AtLeast(t, "Kupiec's p", long.KupiecP, 0.01)
	for i, chance := range s.Risk.Touch[0].Chances {
		Near(t, "the share of prices touched", s.Risk.Touch[0].Observed[i], chance, 0.03)
	}
	account := s.Risk.Account.Levels[0]
	AtLeast(t, "the account's checks", account.Forecasts, 300)
	AtLeast(t, "the account's p", account.KupiecP, 0.01)

	equity := reference.Table(t, out.path(report.EquityName))
	Equal(t, equity[len(equity)-1]["balance"], s.Trading.Balance.String())
	largest := 0.0
	for _, row := range equity {
		AtLeast(t, "the shortfall", row.Number(t, "expected_shortfall_99"), row.Number(t, "value_at_risk_99"))
		largest = math.Max(largest, row.Number(t, "value_at_risk_99"))
	}
	AtLeast(t, "the largest value at risk", largest, s.Risk.Account.Levels[1].Mean.ValueAtRisk)
}

// withOutcomes gives the rows of a run's forecasts.csv whose outcome is known.
func withOutcomes(t *testing.T, out results) []reference.Row {
	rows := reference.Table(t, out.path(report.ForecastsName))
	return slices.DeleteFunc(rows, func(row reference.Row) bool { return row["realized_move"] == "" })
}
