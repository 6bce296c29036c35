package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/trading"
)

// The verdicts.
const (
	Edge       = "edge"
	NoEvidence = "no_evidence"
)

const (
	significance = 0.01
	minTrades    = 30
	minDays      = 20
	// A bootstrap draws at least leastResamples, and enough for a p-value of a quarter of what is significant.
	leastResamples = 4000
)

// Trial is what a verdict is passed on: an account, or one of its symbols.
type Trial struct {
	Trades int           `json:"trades"`
	Profit trading.Money `json:"profit"`
	Costs  trading.Money `json:"costs"`
	// Returns are daily.
	Returns []float64 `json:"returns"`
}

func (t *Trial) count(each trade) {
	t.Trades, t.Profit, t.Costs = t.Trades+1, t.Profit+each.profit, t.Costs+each.costs
}

// Evidence is what a verdict rests on.
type Evidence struct {
	Reason string `json:"reason"`
	Days   int    `json:"days"`
	// Trials is how many runs or symbols were tried. PValue is how often the best of that many would look as good
	// with no drift, by Šidák's rule. It is null with too few trades or days.
	Trials int      `json:"trials"`
	PValue *float64 `json:"p_value"`
	// Return is over all the days, after costs. Interval holds it with 95% confidence, and is null as PValue is.
	Return   float64     `json:"return"`
	Interval *[2]float64 `json:"return_interval"`
	// StressedProfit is the net profit at one and a half times the costs.
	StressedProfit trading.Money `json:"stressed_profit"`
}

// Judged is a verdict on one of several.
type Judged struct {
	Name      string        `json:"name"`
	Trades    int           `json:"trades"`
	NetProfit trading.Money `json:"net_profit"`
	Verdict   string        `json:"verdict"`
	Evidence  Evidence      `json:"evidence"`
}

func (t Trial) judge(name string, trials int) Judged {
	j := Judged{name, t.Trades, t.Profit, NoEvidence, Evidence{Days: len(t.Returns), Trials: trials, StressedProfit: t.Profit + t.Costs/2}}
	e, growth := &j.Evidence, 1.0
	for _, r := range t.Returns {
		growth *= 1 + r
	}
	if e.Return = growth - 1; t.Trades < minTrades || e.Days < minDays {
		e.Reason = "there are too few trades or days to judge"
		return j
	}
	alone, interval := bootstrap(t.Returns, max(leastResamples, int(4*float64(min(trials, 250))/significance)))
	switch e.PValue, e.Interval = new(1-math.Pow(1-alone, float64(trials))), &interval; {
	case t.Profit <= 0:
		e.Reason = "the account made no profit"
	case *e.PValue >= significance:
		e.Reason = "a profit like this could well be luck"
	case e.StressedProfit <= 0:
		e.Reason = "the profit would be gone at 1.5 times the costs"
	default:
		j.Verdict, e.Reason = Edge, "the daily returns are significant at the 1% level, and the profit survives 1.5 times the costs"
	}
	if trials > 1 {
		e.Reason += fmt.Sprintf(" (corrected for %d trials)", trials)
	}
	return j
}

// bootstrap draws circular blocks of the returns. It gives the one-sided p-value of their t statistic, with
// their mean taken out, and the central 95% of their compounded totals.
func bootstrap(returns []float64, resamples int) (pValue float64, interval [2]float64) {
	type sums struct{ x, squares, logs float64 }
	n := len(returns)
	mean, std := stat.MeanStdDev(returns, nil)
	block, random, asGood := int(math.Ceil(math.Cbrt(float64(n)))), rand.New(rand.NewPCG(1, 1)), 1
	before := make([]sums, n+block+1)
	for i := range n + block {
		x := returns[i%n] - mean
		before[i+1] = sums{before[i].x + x, before[i].squares + x*x, before[i].logs + math.Log(max(1+returns[i%n], 1e-9))}
	}
	totals := make([]float64, resamples)
	for i := range totals {
		var s sums
		for left := n; left > 0; left -= block {
			at := random.IntN(n)
			from, to := &before[at], &before[at+min(block, left)]
			s = sums{s.x + to.x - from.x, s.squares + to.squares - from.squares, s.logs + to.logs - from.logs}
		}
		if totals[i] = math.Expm1(s.logs); !(s.x/float64(n)/math.Sqrt(max(s.squares-s.x*s.x/float64(n), 0)/float64(n-1)) < mean/std) {
			asGood++
		}
	}
	slices.Sort(totals)
	return float64(asGood) / float64(resamples+1), [2]float64{totals[resamples/40], totals[resamples-1-resamples/40]}
}
