package report

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/trading"
)

// returns are daily, with fat tails. Their mean is in units of about their standard deviation.
func returns(seed uint64, mean float64) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	daily := make([]float64, 120)
	for i := range daily {
		daily[i] = 0.01 * (mean + random.NormFloat64()*random.ExpFloat64())
	}
	return daily
}

func judged(p Performance, trials int) (string, Evidence) {
	evidence := p.test(trials)
	return p.decide(&evidence), evidence
}

func hasEdge(daily []float64, trials int) bool {
	verdict, _ := judged(Performance{Trades: 100, Profit: 1, Returns: daily}, trials)
	return verdict == Edge
}

func TestLuckIsRarelyCalledAnEdge(t *testing.T) {
	edges := 0
	for seed := range uint64(200) {
		if hasEdge(returns(seed, 0), 1) {
			edges++
		}
	}
	AtMost(t, "the edges in 200 markets that have none", edges, 6)
}

func TestWhatStandsInTheWayOfAnEdge(t *testing.T) {
	drifting := func(share float64) func(*Performance) {
		return func(p *Performance) {
			p.DriftProfit = trading.Money(share * float64(p.Profit))
			p.DriftReturns = slices.Repeat([]float64{share * 0.007}, len(p.Returns))
		}
	}
	for _, c := range []struct {
		change func(*Performance)
		cause  Cause
		reason string
	}{
		{func(*Performance) {}, "", "beat the same trades at random times"},
		{drifting(0.1), "", "beat the same trades at random times"},
		{drifting(-1), "", "beat the same trades at random times"},
		{drifting(0.9), Drift, "the market's drift explains the profit"},
		{func(p *Performance) { p.Random = &RandomEntries{AsGood: 0.44} }, Luck, "44% of such draws do as well"},
		{func(p *Performance) { p.Trades = 29 }, FewTrades, "needs 30 trades, and there were 29"},
		{func(p *Performance) { p.Returns = p.Returns[:19] }, FewDays, "there were 19"},
		{func(p *Performance) { p.Returns = returns(1, 0) }, Luck, "could well be luck"},
		{func(p *Performance) { p.Costs = -2000 }, Costs, "gone at 1.5 times the costs"},
		{func(p *Performance) { p.Profit = -400 }, Costs, "costs of 10.00 took all of the 6.00"},
		{func(p *Performance) { p.Profit = -1200 }, Costs, "paid 10.00 in costs, and lost 2.00"},
		{func(p *Performance) { p.Profit = -5000 }, Loss, "lost 40.00 even before their costs"},
	} {
		p := Performance{Trades: 100, Profit: 1000, Costs: -1000, Returns: returns(1, 0.7)}
		c.change(&p)
		verdict, evidence := judged(p, 1)
		Contains(t, evidence.Reason, c.reason)
		Equal(t, evidence.Cause, c.cause)
		if (verdict == Edge) != (c.cause == "") {
			t.Errorf("the verdict is %s, with the cause %q", verdict, c.cause)
		}
	}
}

func TestTheTrueCauseIsNamed(t *testing.T) {
	type counts = map[string]int64
	halted := []Halt{{Time: "2024-03-05T10:00:00Z", Reason: "drawdown"}}
	resumed := []Halt{{Reason: "drawdown", Resumed: true}, {Reason: dailyLoss}}
	for _, c := range []struct {
		trading Trading
		policy  string
		proven  bool
		cause   Cause
		reason  string
	}{
		{Trading{Refusals: counts{weakSignal: 900, calibrating: 99}}, "gate", false, NoDirection, "no proven"},
		{Trading{Refusals: counts{weakSignal: 900, belowCost: 40}}, "gate", false, NoDirection, "940 forecasts"},
		{Trading{Refusals: counts{weakSignal: 900}, Halts: resumed}, "gate", false, NoDirection, "no proven direction"},
		{Trading{Refusals: counts{weakSignal: 900}}, "gate", true, WeakDirection, "real, but too weak"},
		{Trading{Refusals: counts{weakSignal: 900, belowCost: 200}}, "gate", true, Costs, "under the cost"},
		{Trading{Refusals: counts{weakSignal: 900, "under_least_lot": 355}}, "gate", true, Refused, "raise --deposit"},
		{Trading{Refusals: counts{"broker_stale_rate": 50}}, "gate", false, Refused, "set --rates"},
		{Trading{Refusals: counts{calibrating: 800, weakSignal: 200}}, "gate", false, NoForecasts, "being calibrated"},
		{Trading{Refusals: counts{"halted": 900}, Halts: halted}, "gate", false, Halted, "on 2024-03-05 (drawdown)"},
		{Trading{Balance: -900, Halts: halted}, "gate", false, Ruined, "ended with 1.00 of its 10.00"},
		{Trading{Refusals: counts{weakSignal: 900}}, "agent", false, StayedFlat, "never chose to trade"},
		{Trading{}, "none", false, NoPolicy, "--policy none"},
	} {
		d := Data{Summary: Summary{Trading: c.trading}}
		s := &d.Summary
		s.Settings.Policy = c.policy
		s.Calibration = []scores.Horizon{{Horizon: 1, Forecasts: 1000}}
		d.Account.Returns = make([]float64, 40)
		s.Trading.Deposit = 1000
		s.Trading.Balance += s.Trading.Deposit
		d.Measures.LogRatio.Forecasts = 1000
		if c.proven {
			d.Measures.RankCorrelation = d.Measures.LogRatio
			d.Measures.RankCorrelation.Value = 0.04
			d.Measures.RankCorrelation.Blocks = 30
		}
		d.judge(1)
		Contains(t, s.Evidence.Reason, c.reason)
		Equal(t, s.Evidence.Cause, c.cause)
	}
}

func TestTheBestOfManyTrialsIsRarelyCalledAnEdge(t *testing.T) {
	const trials = 30
	var luckyAlone, luckyCorrected int
	for group := range uint64(20) {
		var lucky [][]float64
		for seed := range uint64(trials) {
			if daily := returns(1000*group+seed, 0); hasEdge(daily, 1) {
				lucky = append(lucky, daily)
			}
		}
		if lucky != nil {
			luckyAlone++
		}
		if slices.ContainsFunc(lucky, func(daily []float64) bool { return hasEdge(daily, trials) }) {
			luckyCorrected++
		}
	}
	AtLeast(t, "the groups of 20 with an edge when each is judged alone", luckyAlone, 3)
	AtMost(t, "the groups of 20 with an edge after the correction", luckyCorrected, 1)
	_, evidence := judged(Performance{Trades: 100, Profit: 100, Returns: returns(1, 1)}, trials)
	Contains(t, evidence.Reason, "costs (corrected for 30 trials)")
}

func TestTheIntervalHoldsTheTrueReturn(t *testing.T) {
	truth := math.Expm1(120 * (0.001 - 0.0001)) // the mean, less half the variance
	held := 0
	for seed := range uint64(200) {
		if _, interval := testReturns(returns(seed, 0.1), 1); interval[0] < truth && truth < interval[1] {
			held++
		}
	}
	Near(t, "the share of intervals that hold it", float64(held)/200, 0.95, 0.04)
}

func TestRandomEntriesKeepTheSideTheTimeAndTheCosts(t *testing.T) {
	series := make([]prices, 1)
	for i := range 100 {
		series[0].add(int64(i), math.Pow(1.01, float64(i)))
	}
	trades := []trade{{side: trading.Sell, opened: 10, closed: 12, value: 2000, costs: -5, profit: 7, balance: 1000}}
	Near(t, "buy-and-hold", buyAndHold(series), math.Pow(1.01, 99)-1, 1e-9)
	random := randomEntries(trades, series)
	Near(t, "a random entry", random.Median, -2*0.0201-0.005, 1e-9)
	Equal(t, random.AsGood, 0)
	Equal(t, newPerformance(trades, nil, series).DriftProfit, -40)
}
