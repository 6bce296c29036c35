package report

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// Trading is how the account did. Costs and losses are negative.
type Trading struct {
	Currency string        `json:"currency"`
	Deposit  trading.Money `json:"deposit"`
	Balance  trading.Money `json:"final_balance"`
	Tester
	// Deals counts the fills that open and those that close.
	Deals int `json:"deals"`
	// EquityDrawdown is measured at bar closes. Drawdown is its relative share.
	EquityDrawdown trading.Drawdowns `json:"equity_drawdown"`
	Drawdown       float64           `json:"max_drawdown"`
	// RecoveryFactor is the net profit over the equity's maximal drawdown.
	RecoveryFactor float64 `json:"recovery_factor"`
	// Sharpe is the mean of the daily returns over their standard deviation, times the root of their number in a year.
	Sharpe float64 `json:"sharpe"`

	Spread     trading.Money `json:"spread"`
	Slippage   trading.Money `json:"slippage"`
	Commission trading.Money `json:"commission"`
	Swap       trading.Money `json:"swap"`

	// Refusals counts the forecasts that were not traded, by reason. The broker's begin with "broker_".
	Refusals map[string]int64 `json:"refusals"`
	// Cuts counts the orders that were made smaller than the policy asked, by the limit that did it.
	Cuts  map[string]int64 `json:"cuts"`
	Halts []Halt           `json:"halts"`
}

// Halt is when a risk limit or an operator stopped trading.
type Halt struct {
	Time   string `json:"time"`
	Reason string `json:"reason"`
	// Resumed says that trading went on later.
	Resumed bool `json:"resumed"`
}

// Curve is the account at each statement.
type Curve struct {
	Times   []int64   `json:"times"`
	Balance []float64 `json:"balance"`
	Equity  []float64 `json:"equity"`
}

// seriesName is how the ledger names a series.
type seriesName struct{ symbol, timeframe string }

type forecastID struct {
	series int
	bar    int64
}

// ledger adds up an account's entries.
type ledger struct {
	Trading
	terms  *trading.Terms
	series map[seriesName]int
	traded map[forecastID]bool
	trades []trade
	// changes has the fills of each series.
	changes [][]positionChange
	curve   Curve
	// returns are of equity, from each statement to the next. equity is that of the last statement.
	returns []float64
	equity  trading.Money
}

func newLedger(terms *trading.Terms) *ledger {
	deposit := trading.MoneyOf(terms.Deposit)
	l := &ledger{
		Trading: Trading{
			Currency: terms.Currency,
			Deposit:  deposit,
			Balance:  deposit,
			Refusals: map[string]int64{},
			Cuts:     map[string]int64{},
			Halts:    []Halt{},
		},
		terms:   terms,
		series:  map[seriesName]int{},
		traded:  map[forecastID]bool{},
		changes: make([][]positionChange, len(terms.Instruments)),
		equity:  deposit,
	}
	for i, in := range terms.Instruments {
		l.series[seriesName{in.Symbol, in.Timeframe.String()}] = i
	}
	return l
}

func (l *ledger) seriesOf(e *trading.Entry) int { return l.series[seriesName{e.Symbol, e.Timeframe}] }

func (l *ledger) add(e *trading.Entry) {
	switch e.Kind {
	case trading.Opened:
		l.traded[forecastID{l.seriesOf(e), e.BarTime}] = true
		l.addFill(e)
	case trading.Closed:
		l.addFill(e)
		l.addTrade(e)
	case trading.Refused:
		l.Refusals[e.Reason] += e.Count
	case trading.Rejected:
		l.Refusals["broker_"+e.Reason]++
	case trading.Cut:
		l.Cuts[e.Reason] += e.Count
	case trading.Halted:
		l.Halts = append(l.Halts, Halt{Time: market.Stamp(e.Time), Reason: e.Reason})
	case trading.Resumed:
		l.resume(e.Reason)
	case trading.Statement:
		l.addStatement(e)
	default:
	}
}

// dailyLoss is the reason of a halt that ends by itself with the day, and of the entry that ends it.
const dailyLoss = "daily_loss"

func (l *ledger) resume(reason string) {
	for i := range l.Halts {
		if reason != dailyLoss || l.Halts[i].Reason == dailyLoss {
			l.Halts[i].Resumed = true
		}
	}
}

func (l *ledger) addFill(e *trading.Entry) {
	series := l.seriesOf(e)
	l.changes[series] = append(l.changes[series], newPositionChange(e, &l.terms.Instruments[series]))
	l.Deals++
}

func (l *ledger) addTrade(e *trading.Entry) {
	series := l.seriesOf(e)
	in := &l.terms.Instruments[series]
	t := trade{
		series:     series,
		side:       e.Side,
		opened:     e.OpenTime,
		closed:     e.Time,
		held:       e.Time - e.OpenTime,
		openPrice:  in.PriceFloat(e.OpenPrice),
		closePrice: in.PriceFloat(e.Price),
		value:      e.Value,
		costs:      e.Spread + e.Slippage + e.Commission + min(e.Swap, 0),
		profit:     e.Profit,
		day:        len(l.returns),
		equity:     l.equity,
		balance:    e.Balance - e.Profit,
		terms:      termsOf(e),
	}
	if in.IsPair() {
		t.held = weekdays(t.opened, t.closed)
	}
	l.trades = append(l.trades, t)
	l.Spread += e.Spread
	l.Slippage += e.Slippage
	l.Commission += e.Commission
	l.Swap += e.Swap
	l.Balance = e.Balance
}

func (l *ledger) addStatement(e *trading.Entry) {
	if l.equity > 0 {
		l.returns = append(l.returns, e.Equity.Float()/l.equity.Float()-1)
	}
	l.Balance = e.Balance
	l.equity = e.Equity
	l.EquityDrawdown = e.Drawdowns
	l.curve.Times = append(l.curve.Times, e.Time)
	l.curve.Balance = append(l.curve.Balance, e.Balance.Float())
	l.curve.Equity = append(l.curve.Equity, e.Equity.Float())
}

func (l *ledger) finish() {
	const year = 365.25 * float64(market.Day)
	l.Tester = newTester(l.Deposit, l.trades)
	l.Drawdown = l.EquityDrawdown.Relative.Share
	l.RecoveryFactor = finite(l.NetProfit.Float() / l.EquityDrawdown.Maximal.Amount.Float())
	if len(l.returns) > 2 {
		times := l.curve.Times
		perYear := float64(len(times)-1) * year / float64(times[len(times)-1]-times[0])
		mean, std := stat.MeanStdDev(l.returns, nil)
		l.Sharpe = finite(mean / std * math.Sqrt(perYear))
	}
}
