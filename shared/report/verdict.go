package report

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/scores"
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
)

// Performance is what a verdict is passed on: an account, or one of its symbols.
type Performance struct {
	Trades int           `json:"trades"`
	Profit trading.Money `json:"profit"`
	Costs  trading.Money `json:"costs"`
	// Returns are daily. With bars longer than a day, each bar counts as one day.
	Returns []float64 `json:"returns"`
	// DriftProfit is what the same trades would be expected to make at random times, before costs.
	// DriftReturns is its part in each of the Returns.
	DriftProfit  trading.Money  `json:"drift_profit"`
	DriftReturns []float64      `json:"drift_returns"`
	Random       *RandomEntries `json:"random_entries"`
}

func newPerformance(trades []trade, returns []float64, series []prices) Performance {
	p := Performance{Trades: len(trades), Returns: returns}
	drift := func(t *trade) float64 { return series[t.series].driftProfit(t) }
	driftProfit := 0.0
	for i := range trades {
		p.Profit += trades[i].profit
		p.Costs += trades[i].costs
		driftProfit += drift(&trades[i])
	}
	p.DriftProfit = trading.MoneyOf(driftProfit)
	p.DriftReturns = byDay(trades, len(returns), drift)
	return p
}

// byDay adds up an amount for the trades that closed on each day, as a share of the equity when the day began.
// It leaves out the trades since the last statement.
func byDay(trades []trade, days int, amount func(*trade) float64) []float64 {
	shares := make([]float64, days)
	for i := range trades {
		if t := &trades[i]; t.day < days {
			shares[t.day] += amount(t) / max(t.equity, 1).Float()
		}
	}
	return shares
}

// The causes that come from the audit of a file.
const (
	LookAhead Cause = "look_ahead" // it seems to know the future
	NoBars    Cause = "no_bars"    // the bars do not show enough of its trades
)

// heedAudit withholds an edge from a file that fits the bars to come too well, or whose trades the bars do not show.
func (s *Summary) heedAudit(audit *external.Audit) {
	if audit == nil {
		return
	}
	withhold := func(verdict *string, e *Evidence) {
		switch {
		case audit.LookAhead != "":
			e.Cause = LookAhead
			e.Reason = audit.File + " seems to look ahead: " + audit.LookAhead
		case audit.Unproven != "" && *verdict == Edge:
			e.Cause = NoBars
			e.Reason = "the returns are significant, but " + audit.Unproven
		default:
			return
		}
		*verdict = NoEvidence
	}
	withhold(&s.Verdict, &s.Evidence)
	for i := range s.Symbols {
		withhold(&s.Symbols[i].Verdict, &s.Symbols[i].Evidence)
	}
	if s.forecastsLookAhead() {
		s.Sentence = "These scores mean nothing, since the file seems to look ahead. " + s.Sentence
	}
}

// forecastsLookAhead reports whether the run's forecasts came from a file that seems to.
func (s *Summary) forecastsLookAhead() bool {
	return s.Outside != nil && s.Outside.LookAhead != "" && s.Settings.Forecasts != ""
}

// Evidence is what a verdict rests on.
type Evidence struct {
	// Cause names what stands in the way of an edge, for a program. Reason says it to a person.
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason"`
	Days   int    `json:"days"`
	// Trials is how many runs or symbols were tried. PValue is how often the best of that many would look as good
	// by luck. It is null with too few trades or days.
	Trials int      `json:"trials"`
	PValue *float64 `json:"p_value"`
	// DriftProfit is the part of the profit that the market's drift gives the same trades at any time.
	// DriftFreePValue is PValue with that part taken out, where it is a gain.
	DriftProfit     trading.Money `json:"drift_profit"`
	DriftFreePValue *float64      `json:"p_value_without_drift"`
	// Return is over all the days, after costs. Interval holds it with 95% confidence, and is null as PValue is.
	Return   float64          `json:"return"`
	Interval *scores.Interval `json:"return_interval"`
	// StressedProfit is the net profit at one and a half times the costs.
	StressedProfit trading.Money `json:"stressed_profit"`
}

// Judged is the verdict on one of several symbols.
type Judged struct {
	Name      string        `json:"name"`
	Trades    int           `json:"trades"`
	NetProfit trading.Money `json:"net_profit"`
	Verdict   string        `json:"verdict"`
	Evidence  Evidence      `json:"evidence"`
}

func significant(pValue *float64) bool { return pValue != nil && *pValue < significance }

// test gives the figures of the evidence, for one of some trials.
func (p *Performance) test(trials int) Evidence {
	growth := 1.0
	for _, r := range p.Returns {
		growth *= 1 + r
	}
	e := Evidence{
		Days:           len(p.Returns),
		Trials:         trials,
		DriftProfit:    p.DriftProfit,
		Return:         growth - 1,
		StressedProfit: p.Profit + p.Costs/2,
	}
	if p.Trades < minTrades || e.Days < minDays {
		return e
	}
	pValue, interval := testReturns(p.Returns, trials)
	e.PValue = &pValue
	e.Interval = &interval
	e.DriftFreePValue = e.PValue
	if floats.Sum(p.DriftReturns) > 0 {
		rest := slices.Clone(p.Returns)
		floats.Sub(rest, p.DriftReturns)
		driftFree, _ := testReturns(rest, trials)
		e.DriftFreePValue = &driftFree
	}
	return e
}

// decide gives the verdict, and adds its cause and reason to the evidence.
func (p *Performance) decide(e *Evidence) (verdict string) {
	e.Cause, e.Reason = p.obstacle(e)
	verdict = NoEvidence
	if e.Cause == "" {
		verdict = Edge
		e.Reason = "the returns are significant at the 1% level, beat the same trades at random times, " +
			"and survive 1.5 times the costs"
	}
	if e.Trials > 1 && (e.Cause == "" || e.Cause == Luck) {
		e.Reason += fmt.Sprintf(" (corrected for %d trials)", e.Trials)
	}
	return verdict
}

// obstacle is the first thing that stands in the way of an edge, or empty.
func (p *Performance) obstacle(e *Evidence) (Cause, string) {
	beatsRandom := p.Random == nil || p.Random.AsGood < significance
	beatsDrift := beatsRandom && significant(e.DriftFreePValue)
	switch {
	case p.Trades < minTrades:
		return FewTrades, fmt.Sprintf("a verdict needs %d trades, and there were %d", minTrades, p.Trades)
	case p.Profit <= 0:
		return p.explainLoss()
	case !beatsDrift && p.mostlyDrift(e):
		return Drift, "the market's drift explains the profit" + p.randomRemark()
	case e.Days < minDays:
		return FewDays, fmt.Sprintf("a verdict needs the returns of %d days (or longer bars), and there were %d",
			minDays, e.Days)
	case !significant(e.PValue):
		return Luck, "a profit like this could well be luck"
	case !significant(e.DriftFreePValue):
		return Drift, "the market's drift explains " + money(p.DriftProfit) +
			" of the profit, and the rest could be luck"
	case !beatsRandom:
		return Luck, "the timing could well be luck" + p.randomRemark()
	case e.StressedProfit <= 0:
		return Costs, "the profit would be gone at 1.5 times the costs"
	}
	return "", ""
}

// mostlyDrift reports whether the same trades at random times would make half of the profit or more.
func (p *Performance) mostlyDrift(e *Evidence) bool {
	if p.DriftReturns == nil && p.Random != nil { // format 1 kept only the random entries
		return p.Random.Median >= e.Return/2
	}
	return p.DriftProfit >= p.Profit/2 && p.DriftProfit > 0
}

func (p *Performance) randomRemark() string {
	if p.Random == nil {
		return ""
	}
	return fmt.Sprintf(": the same trades at random times return %s, and %.0f%% of such draws do as well",
		signedPercent(p.Random.Median), 100*p.Random.AsGood)
}

func (p *Performance) explainLoss() (Cause, string) {
	gross := p.Profit - p.Costs
	switch {
	case gross > 0:
		return Costs, fmt.Sprintf("costs of %s took all of the %s that the trades made", money(-p.Costs), money(gross))
	case p.Costs < gross:
		return Costs, fmt.Sprintf("the trades paid %s in costs, and lost %s even before those",
			money(-p.Costs), money(-gross))
	default:
		return Loss, fmt.Sprintf("the trades lost %s even before their costs of %s", money(-gross), money(-p.Costs))
	}
}
