package report

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/bus"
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
	// Sharpe is the mean of the daily returns over their standard deviation, times the root of the trading days in a year.
	Sharpe float64 `json:"sharpe"`

	Spread     trading.Money `json:"spread"`
	Slippage   trading.Money `json:"slippage"`
	Commission trading.Money `json:"commission"`
	Swap       trading.Money `json:"swap"`

	// Refusals counts the forecasts that were not traded, by reason. The broker's begin with "broker_".
	Refusals map[string]int64 `json:"refusals"`
	Halts    []Halt           `json:"halts"`
}

// Halt is when a risk limit stopped trading.
type Halt struct {
	Time   string `json:"time"`
	Reason string `json:"reason"`
}

type forecastID struct {
	symbol, timeframe string
	bar               int64
}

// Curve is the account at each statement.
type Curve struct {
	Times   []int64   `json:"times"`
	Balance []float64 `json:"balance"`
	Equity  []float64 `json:"equity"`
}

// ledger adds up an account's entries.
type ledger struct {
	Trading
	terms  *trading.Terms
	series map[forecastID]int // by symbol and timeframe alone
	traded map[forecastID]bool
	trades []trade
	curve  Curve
	// account's returns are of equity, from each statement to the next. A symbol's are of its trades.
	account Trial
	symbols map[string]*Trial
	equity  trading.Money
}

func newLedger(terms *trading.Terms) *ledger {
	deposit := trading.MoneyOf(terms.Deposit)
	l := &ledger{
		Trading: Trading{Currency: terms.Currency, Deposit: deposit, Balance: deposit, Refusals: map[string]int64{}, Halts: []Halt{}},
		terms:   terms, series: map[forecastID]int{}, traded: map[forecastID]bool{}, symbols: map[string]*Trial{}, equity: deposit,
	}
	for i, in := range terms.Instruments {
		l.series[forecastID{in.Symbol, in.Timeframe.String(), 0}], l.symbols[in.Symbol] = i, &Trial{}
	}
	return l
}

// A reading takes entries into a ledger as they are needed, and writes trades.csv.
type reading struct {
	*ledger
	next func() (bus.Batch[trading.Entry], bool)
	// played is how many rows of each series the entries so far answer for, if that is known.
	played []int64
	to     *bufio.Writer // keeps the first error for Flush
}

// read gives a function the ledger to read as far as it needs, and then reads the rest.
func (l *ledger) read(ctx context.Context, from Source, run bus.Run, to io.Writer, meanwhile func(*reading) error) error {
	next, stop := iter.Pull(from.ledger(ctx, run))
	defer stop()
	r := &reading{ledger: l, next: next, to: bufio.NewWriter(to)}
	fmt.Fprintln(r.to, "symbol,side,lots,open_time,open_price,close_time,close_price,stop_loss,take_profit,reason,commission,swap,profit")
	if err := meanwhile(r); err != nil {
		return err
	}
	if err := r.past(0, math.MaxInt64); err != nil {
		return err
	}
	if l.finish(); l.Deposit+l.NetProfit != l.Balance {
		return fmt.Errorf("the ledger is incomplete: its trades make %s, and its balance is %s", l.NetProfit, l.Balance)
	}
	return r.to.Flush()
}

// past reads until it is known which of a series' first rows were traded. The executor may hold the last
// row that it took, and fills an order at the bar after its own.
func (r *reading) past(series int, rows int64) error {
	for len(r.played) == 0 || r.played[series]-2 < rows {
		batch, more := r.next()
		if !more || batch.Err != nil {
			return batch.Err
		}
		for _, e := range batch.Rows {
			if r.add(e); e.Kind == trading.Closed {
				fmt.Fprintf(r.to, "%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s\n", textCell(e.Symbol), e.Side, e.Lots, market.Stamp(e.OpenTime), e.OpenPrice,
					market.Stamp(e.Time), e.Price, e.StopLoss, e.TakeProfit, e.Reason, e.Commission, e.Swap, e.Profit)
			}
		}
		r.played = batch.Inputs
	}
	return nil
}

func (l *ledger) add(e trading.Entry) {
	switch e.Kind {
	case trading.Opened:
		l.traded[forecastID{e.Symbol, e.Timeframe, e.BarTime}], l.Deals = true, l.Deals+1
	case trading.Closed:
		l.Spread, l.Slippage, l.Commission, l.Swap = l.Spread+e.Spread, l.Slippage+e.Slippage, l.Commission+e.Commission, l.Swap+e.Swap
		t := trade{
			series: l.series[forecastID{e.Symbol, e.Timeframe, 0}], side: e.Side, opened: e.OpenTime, closed: e.Time, openPrice: e.OpenPrice.Float(),
			closePrice: e.Price.Float(), value: e.Value, costs: e.Spread + e.Slippage + e.Commission + min(e.Swap, 0), profit: e.Profit,
		}
		if t.held = t.closed - t.opened; l.terms.Instruments[t.series].IsPair() {
			t.held = weekdays(t.opened, t.closed)
		}
		l.trades, l.Balance, l.Deals = append(l.trades, t), e.Balance, l.Deals+1
		l.account.count(t)
		own := l.symbols[e.Symbol]
		own.count(t)
		own.Returns = grown(own.Returns, len(l.account.Returns)+1)
		own.Returns[len(l.account.Returns)] += e.Profit.Float() / max(l.equity, 1).Float()
	case trading.Refused:
		l.Refusals[e.Reason] += e.Count
	case trading.Rejected:
		l.Refusals["broker_"+e.Reason]++
	case trading.Halted:
		l.Halts = append(l.Halts, Halt{market.Stamp(e.Time), e.Reason})
	case trading.Statement:
		if l.equity > 0 {
			l.account.Returns = append(l.account.Returns, e.Equity.Float()/l.equity.Float()-1)
		}
		l.Balance, l.equity, l.EquityDrawdown = e.Balance, e.Equity, e.Drawdowns
		l.curve = Curve{append(l.curve.Times, e.Time), append(l.curve.Balance, e.Balance.Float()), append(l.curve.Equity, e.Equity.Float())}
	default:
	}
}

func grown(values []float64, length int) []float64 {
	return slices.Grow(values, max(length-len(values), 0))[:max(length, len(values))]
}

func (l *ledger) finish() {
	const year = 365.25 * float64(market.Day)
	l.Tester, l.Drawdown = test(l.Deposit, l.trades), l.EquityDrawdown.Relative.Share
	l.RecoveryFactor = finite(l.NetProfit.Float() / l.EquityDrawdown.Maximal.Amount.Float())
	if days := l.curve.Times; len(days) > 2 && len(l.account.Returns) > 2 {
		mean, std := stat.MeanStdDev(l.account.Returns, nil)
		l.Sharpe = finite(mean / std * math.Sqrt(float64(len(days)-1)*year/float64(days[len(days)-1]-days[0])))
	}
	for _, own := range l.symbols {
		own.Returns = grown(own.Returns, len(l.account.Returns))
	}
}
