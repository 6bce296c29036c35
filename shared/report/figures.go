package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/barcast/barcast/shared/trading"
)

// A line is a name and its value, as a page shows them.
type line struct{ Name, Value string }

// A group is some lines under a heading.
type group struct {
	Heading string
	Lines   []line
}

var english = message.NewPrinter(language.English)

func number(x float64) string        { return english.Sprintf("%.2f", x) }
func money(m trading.Money) string   { return number(m.Float()) }
func percent(x float64) string       { return number(100*x) + "%" }
func signedPercent(x float64) string { return english.Sprintf("%+.1f%%", 100*x) }
func words(name string) string       { return strings.ReplaceAll(name, "_", " ") }

func duration(seconds int64) string {
	return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}

func share(part, whole int) string { return percent(float64(part) / float64(max(whole, 1))) }

func drawdowns(of string, d trading.Drawdowns) []line {
	return []line{
		{of + " Drawdown Absolute", money(d.Absolute)},
		{of + " Drawdown Maximal", money(d.Maximal.Amount) + " (" + percent(d.Maximal.Share) + ")"},
		{of + " Drawdown Relative", percent(d.Relative.Share) + " (" + money(d.Relative.Amount) + ")"},
	}
}

// figures are the tester's, under its names and in its forms.
func (t *Trading) figures() []group {
	counted := func(count int, remark string) string { return fmt.Sprintf("%d (%s)", count, remark) }
	factor := "no losses"
	if t.ProfitFactor != nil {
		factor = number(*t.ProfitFactor)
	}
	greatest := func(s Streak) string { return fmt.Sprintf("%s (%d)", money(s.Profit), s.Trades) }
	return []group{
		{"Results", []line{
			{"Initial Deposit", money(t.Deposit)}, {"Total Net Profit", money(t.NetProfit)}, {"Gross Profit", money(t.GrossProfit)},
			{"Gross Loss", money(t.GrossLoss)}, {"Profit Factor", factor}, {"Expected Payoff", number(t.ExpectedPayoff)},
			{"Recovery Factor", number(t.RecoveryFactor)}, {"Sharpe Ratio", number(t.Sharpe)},
			{"AHPR", fmt.Sprintf("%.4f (%s)", t.AHPR, percent(cmp.Or(t.AHPR, 1)-1))}, {"GHPR", fmt.Sprintf("%.4f (%s)", t.GHPR, percent(cmp.Or(t.GHPR, 1)-1))},
		}},
		{"Drawdowns", slices.Concat(drawdowns("Balance", t.BalanceDrawdown), drawdowns("Equity", t.EquityDrawdown), []line{
			{"LR Correlation", number(t.LRCorrelation)}, {"LR Standard Error", number(t.LRStandardError)},
		})},
		{"Trades", []line{
			{"Total Trades", fmt.Sprint(t.Trades)}, {"Total Deals", fmt.Sprint(t.Deals)},
			{"Short Trades (won %)", counted(t.Short.Trades, share(t.Short.Wins, t.Short.Trades))},
			{"Long Trades (won %)", counted(t.Long.Trades, share(t.Long.Wins, t.Long.Trades))},
			{"Profit Trades (% of total)", counted(t.Wins, share(t.Wins, t.Trades))},
			{"Loss Trades (% of total)", counted(t.Trades-t.Wins, share(t.Trades-t.Wins, t.Trades))},
			{"Largest profit trade", money(t.Winning.Largest)}, {"Largest loss trade", money(t.Losing.Largest)},
			{"Average profit trade", number(t.Winning.Average)}, {"Average loss trade", number(t.Losing.Average)},
		}},
		{"Streaks and times", []line{
			{"Maximum consecutive wins ($)", counted(t.Winning.Longest.Trades, money(t.Winning.Longest.Profit))},
			{"Maximum consecutive losses ($)", counted(t.Losing.Longest.Trades, money(t.Losing.Longest.Profit))},
			{"Maximal consecutive profit (count)", greatest(t.Winning.Greatest)}, {"Maximal consecutive loss (count)", greatest(t.Losing.Greatest)},
			{"Average consecutive wins", fmt.Sprint(math.Round(t.Winning.AverageStreak))}, {"Average consecutive losses", fmt.Sprint(math.Round(t.Losing.AverageStreak))},
			{"Z-Score", number(t.ZScore) + " (" + percent(t.ZConfidence()) + ")"},
			{"Minimal position holding time", duration(t.LeastHolding)}, {"Maximal position holding time", duration(t.MostHolding)},
			{"Average position holding time", duration(t.AverageHolding)},
		}},
	}
}

func (t *Trading) costs() group {
	total := t.Spread + t.Slippage + t.Commission + t.Swap
	return group{"Costs", []line{
		{"Profit before costs", money(t.NetProfit - total)}, {"Spread", money(t.Spread)}, {"Slippage", money(t.Slippage)},
		{"Commission", money(t.Commission)}, {"Swap", money(t.Swap)}, {"Net profit", money(t.NetProfit)},
	}}
}

// reasons lists why forecasts were not traded, the commonest first.
func (t *Trading) reasons() []string {
	return slices.SortedFunc(maps.Keys(t.Refusals), func(a, b string) int { return cmp.Or(cmp.Compare(t.Refusals[b], t.Refusals[a]), cmp.Compare(a, b)) })
}

func (t *Trading) refusals() group {
	g := group{Heading: "Forecasts that were not traded"}
	for _, reason := range t.reasons() {
		g.Lines = append(g.Lines, line{words(reason), english.Sprint(t.Refusals[reason])})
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

func (e *Evidence) chance() string {
	if e.PValue == nil {
		return "too little to tell"
	}
	return fmt.Sprintf("%.2g", *e.PValue)
}

// evidence is what stands under the verdict.
func (s *Summary) evidence() group {
	e, interval, random, asGood := &s.Evidence, "too little to tell", "no trades", "no trades"
	if e.Interval != nil {
		interval = signedPercent(e.Interval[0]) + " to " + signedPercent(e.Interval[1])
	}
	if r := s.Yardsticks.Random; r != nil {
		random = fmt.Sprintf("%s (%s to %s)", signedPercent(r.Median), signedPercent(r.Low), signedPercent(r.High))
		asGood = fmt.Sprintf("%.0f of %d", r.AsGood*float64(r.Draws), r.Draws)
	}
	return group{"Evidence", []line{
		{"Return after costs", signedPercent(e.Return)}, {"Its 95% interval", interval}, {"Buy and hold", signedPercent(s.Yardsticks.BuyAndHold)},
		{"Random entries", random}, {"Random draws as good", asGood}, {"Chance by luck (p)", e.chance()},
		{"Profit at 1.5 times the costs", money(e.StressedProfit) + " " + s.Trading.Currency},
		{"Trades, days, trials", english.Sprintf("%d, %d, %d", s.Trading.Trades, e.Days, e.Trials)},
	}}
}
