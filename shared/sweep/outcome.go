package sweep

import (
	"iter"
	"maps"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// A Day counts spans of 24 hours from the split. Those of the selection span are negative.
type Day int32

// dayOf is the day to which something that became known at a time belongs.
func dayOf(known int64, split settings.Time) Day {
	since := known - 1 - int64(split)
	return Day((since - market.Phase(since, int64(market.Day))) / int64(market.Day))
}

// The two spans, as places in an array.
const (
	Selection = iota
	Later
	Spans
)

// Span is Selection or Later.
func (d Day) Span() int {
	if d < 0 {
		return Selection
	}
	return Later
}

// Trades sums up those that closed in one span.
type Trades struct {
	Count     int
	Won, Lost trading.Money
}

// An Outcome is how a trial's account did, unless Error says why it failed.
type Outcome struct {
	Error string
	// Profits are the changes of the equity in each span. They add up to the run's net profit.
	Profits [Spans]trading.Money
	Trades  [Spans]Trades
	// Drawdown is the largest fall of the equity over the whole run, as a share.
	Drawdown float64
	// Halted is when the limit on the drawdown ended the trading, or zero.
	Halted int64
	// Returns has the equity's return on each of the Days that had a statement.
	Days    []Day
	Returns []float32
}

// An Account is a trial while it is played. It makes its Outcome from what its ledger says.
type Account struct {
	Settings settings.Run
	Outcome

	split settings.Time
	// equity is that of the last statement, and dayStart that of the last one before the present day.
	equity, dayStart trading.Money
}

// NewAccount opens the account of a trial.
func NewAccount(s settings.Run, split settings.Time) *Account {
	return &Account{Settings: s, split: split, equity: trading.MoneyOf(s.Deposit)}
}

// Fail ends the trial.
func (a *Account) Fail(err error) { a.Outcome = Outcome{Error: err.Error()} }

// Trade takes in one that closed in the bar that opens at a time.
func (a *Account) Trade(time int64, profit trading.Money) {
	trades := &a.Trades[dayOf(time+1, a.split).Span()]
	trades.Count++
	trades.Won += max(profit, 0)
	trades.Lost += min(profit, 0)
}

// Add takes in an entry of the ledger.
func (a *Account) Add(e *trading.Entry) {
	switch {
	case e.Kind == trading.Closed:
		a.Trade(e.Time, e.Profit)
	case e.Kind == trading.Statement:
		a.addStatement(e)
	case e.Kind == trading.Halted && e.Reason == "drawdown":
		a.Halted = e.Time
	}
}

func (a *Account) addStatement(e *trading.Entry) {
	day := dayOf(e.Time, a.split)
	if len(a.Days) == 0 || a.Days[len(a.Days)-1] != day {
		a.Days = append(a.Days, day)
		a.Returns = append(a.Returns, 0)
		a.dayStart = a.equity
	}
	if a.dayStart > 0 {
		a.Returns[len(a.Returns)-1] = float32(e.Equity.Float()/a.dayStart.Float() - 1)
	}
	a.Profits[day.Span()] += e.Equity - a.equity
	a.equity = e.Equity
	a.Drawdown = e.Drawdowns.Relative.Share
}

// A Pass is some accounts that are played together through the forecasts of a run that has ended.
type Pass struct {
	Source bus.Run
	// Forecasts gives the rows of one of its series, in parts that are valid until the next is asked for. Each
	// series must be read once, to its end.
	Forecasts func(series int) iter.Seq2[[]market.Calibrated, error]
	Accounts  []*Account
	// Played is told from time to time how many rows the accounts have had.
	Played func(rows int)
}

// Scores are a source's CRPS on each day on which an outcome became known, beside calibrated naive's.
type Scores struct {
	Days       []Day
	Own, Naive []float32
}

type scorePair struct{ own, naive float64 }

// A ScoreSheet adds up Scores. Each series and horizon is counted in units of naive's mean CRPS in the selection
// span, so that volatile ones do not rule the sum, and no later bar has a say in the winner.
type ScoreSheet struct {
	split settings.Time
	lines []scoreLine
}

type scoreLine struct {
	days map[Day]scorePair
	// naive and count are totals for each span.
	naive, count [Spans]float64
}

// NewScoreSheet has a line for each series and horizon.
func NewScoreSheet(lines int, split settings.Time) *ScoreSheet {
	sheet := &ScoreSheet{split: split, lines: make([]scoreLine, lines)}
	for i := range sheet.lines {
		sheet.lines[i].days = map[Day]scorePair{}
	}
	return sheet
}

// Add takes the scores of a forecast whose outcome became known at a time.
func (s *ScoreSheet) Add(line int, known int64, own, naive float64) {
	l := &s.lines[line]
	day := dayOf(known, s.split)
	sums := l.days[day]
	l.days[day] = scorePair{sums.own + own, sums.naive + naive}
	l.naive[day.Span()] += naive
	l.count[day.Span()]++
}

// Scores joins the lines.
func (s *ScoreSheet) Scores() (scores Scores) {
	days := map[Day]scorePair{}
	for _, l := range s.lines {
		span := Selection
		if l.naive[span] == 0 {
			span = Later
		}
		if l.naive[span] == 0 {
			continue
		}
		unit := l.naive[span] / l.count[span]
		for day, sums := range l.days {
			days[day] = scorePair{days[day].own + sums.own/unit, days[day].naive + sums.naive/unit}
		}
	}
	scores.Days = slices.Sorted(maps.Keys(days))
	for _, day := range scores.Days {
		scores.Own = append(scores.Own, float32(days[day].own))
		scores.Naive = append(scores.Naive, float32(days[day].naive))
	}
	return scores
}
