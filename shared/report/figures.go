package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/trading"
)

// A line is a name and its value, as a page shows them.
type line struct{ Name, Value string }

// A group is some lines under a heading.
type group struct {
	Heading string
	Lines   []line
}

// figures are the tester's, under its names and in its forms.
func (t *Trading) figures() []group {
	return []group{t.results(), t.drawdowns(), t.counts(), t.streaks()}
}

func (t *Trading) results() group {
	factor := "no losses"
	if t.ProfitFactor != nil {
		factor = number(*t.ProfitFactor)
	}
	growth := func(ratio float64) string { return fmt.Sprintf("%.4f (%s)", ratio, percent(cmp.Or(ratio, 1)-1)) }
	return group{"Results", []line{
		{"Initial Deposit", money(t.Deposit)},
		{"Total Net Profit", money(t.NetProfit)},
		{"Gross Profit", money(t.GrossProfit)},
		{"Gross Loss", money(t.GrossLoss)},
		{"Profit Factor", factor},
		{"Expected Payoff", number(t.ExpectedPayoff)},
		{"Recovery Factor", number(t.RecoveryFactor)},
		{"Sharpe Ratio", number(t.Sharpe)},
		{"AHPR", growth(t.AHPR)},
		{"GHPR", growth(t.GHPR)},
	}}
}

func (t *Trading) drawdowns() group {
	lines := func(of string, d trading.Drawdowns) []line {
		return []line{
			{of + " Drawdown Absolute", money(d.Absolute)},
			{of + " Drawdown Maximal", money(d.Maximal.Amount) + " (" + percent(d.Maximal.Share) + ")"},
			{of + " Drawdown Relative", percent(d.Relative.Share) + " (" + money(d.Relative.Amount) + ")"},
		}
	}
	return group{"Drawdowns", slices.Concat(
		lines("Balance", t.BalanceDrawdown),
		lines("Equity", t.EquityDrawdown),
		[]line{{"LR Correlation", number(t.LRCorrelation)}, {"LR Standard Error", number(t.LRStandardError)}},
	)}
}

func (t *Trading) counts() group {
	won := func(r Record) string { return fmt.Sprintf("%d (%s)", r.Trades, share(r.Wins, r.Trades)) }
	ofAll := func(count int) string { return fmt.Sprintf("%d (%s)", count, share(count, t.Trades)) }
	return group{"Trades", []line{
		{"Total Trades", fmt.Sprint(t.Trades)},
		{"Total Deals", fmt.Sprint(t.Deals)},
		{"Short Trades (won %)", won(t.Short)},
		{"Long Trades (won %)", won(t.Long)},
		{"Profit Trades (% of total)", ofAll(t.Wins)},
		{"Loss Trades (% of total)", ofAll(t.Trades - t.Wins)},
		{"Largest profit trade", money(t.Winning.Largest)},
		{"Largest loss trade", money(t.Losing.Largest)},
		{"Average profit trade", number(t.Winning.Average)},
		{"Average loss trade", number(t.Losing.Average)},
	}}
}

func (t *Trading) streaks() group {
	longest := func(s Streak) string { return fmt.Sprintf("%d (%s)", s.Trades, money(s.Profit)) }
	greatest := func(s Streak) string { return fmt.Sprintf("%s (%d)", money(s.Profit), s.Trades) }
	return group{"Streaks and times", []line{
		{"Maximum consecutive wins ($)", longest(t.Winning.Longest)},
		{"Maximum consecutive losses ($)", longest(t.Losing.Longest)},
		{"Maximal consecutive profit (count)", greatest(t.Winning.Greatest)},
		{"Maximal consecutive loss (count)", greatest(t.Losing.Greatest)},
		{"Average consecutive wins", fmt.Sprint(math.Round(t.Winning.AverageStreak))},
		{"Average consecutive losses", fmt.Sprint(math.Round(t.Losing.AverageStreak))},
		{"Z-Score", number(t.ZScore) + " (" + percent(t.ZConfidence()) + ")"},
		{"Minimal position holding time", duration(t.LeastHolding)},
		{"Maximal position holding time", duration(t.MostHolding)},
		{"Average position holding time", duration(t.AverageHolding)},
	}}
}

func (t *Trading) costs() group {
	total := t.Spread + t.Slippage + t.Commission + t.Swap
	return group{"Costs", []line{
		{"Profit before costs", money(t.NetProfit - total)},
		{"Spread", money(t.Spread)},
		{"Slippage", money(t.Slippage)},
		{"Commission and fees", money(t.Commission)},
		{"Swap", money(t.Swap)},
		{"Net profit", money(t.NetProfit)},
	}}
}

func countsByReason(heading string, counts map[string]int64) group {
	g := group{Heading: heading}
	for _, reason := range commonestFirst(counts) {
		g.Lines = append(g.Lines, line{words(reason), english.Sprint(counts[reason])})
	}
	return g
}

func (t *Trading) halts() group {
	const shown = 12
	g := group{Heading: fmt.Sprint("Halts: ", len(t.Halts))}
	for _, h := range t.Halts[max(len(t.Halts)-shown, 0):] {
		g.Lines = append(g.Lines, line{words(h.Reason), h.Time})
	}
	return g
}

// details are the groups beside the tester's figures that have something to say.
func (t *Trading) details() []group {
	groups := []group{
		t.costs(),
		countsByReason("Forecasts that were not traded", t.Refusals),
		countsByReason("Orders that a limit cut", t.Cuts),
		t.halts(),
	}
	return slices.DeleteFunc(groups, func(g group) bool { return g.Lines == nil })
}

const untold = "too little to tell"

func chance(pValue *float64) string {
	if pValue == nil {
		return untold
	}
	return fmt.Sprintf("%.2g", *pValue)
}

// evidence is what stands under the verdict.
func (s *Summary) evidence() group {
	e := &s.Evidence
	interval := untold
	if e.Interval != nil {
		interval = signedPercent(e.Interval[0]) + " to " + signedPercent(e.Interval[1])
	}
	random := "no trades"
	asGood := "no trades"
	if r := s.Yardsticks.Random; r != nil {
		random = fmt.Sprintf("%s (%s to %s)", signedPercent(r.Median), signedPercent(r.Low), signedPercent(r.High))
		asGood = fmt.Sprintf("%.0f of %d", r.AsGood*float64(r.Draws), r.Draws)
	}
	drift := money(e.DriftProfit) + " " + s.Trading.Currency
	driftFree := chance(e.DriftFreePValue)
	if s.IsFormat1() {
		drift = "not measured"
		driftFree = "not measured"
	}
	return group{"Evidence", []line{
		{"Return after costs", signedPercent(e.Return)},
		{"Its 95% interval", interval},
		{"Chance by luck (p)", chance(e.PValue)},
		{"Profit at 1.5 times the costs", money(e.StressedProfit) + " " + s.Trading.Currency},
		{"Random entries", random},
		{"Random draws as good", asGood},
		{"Profit from the market's drift", drift},
		{"Chance by luck without it (p)", driftFree},
		{"Buy and hold", signedPercent(s.Yardsticks.BuyAndHold)},
		{"Trades; days; trials", english.Sprintf("%d; %d; %d", s.Trading.Trades, e.Days, e.Trials)},
	}}
}
