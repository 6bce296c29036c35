package report

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// Trading is how the account did. Costs and losses are negative.
type Trading struct {
	Currency    string        `json:"currency"`
	Deposit     trading.Money `json:"deposit"`
	Balance     trading.Money `json:"final_balance"`
	Trades      int           `json:"trades"`
	Wins        int           `json:"wins"`
	NetProfit   trading.Money `json:"net_profit"`
	GrossProfit trading.Money `json:"gross_profit"`
	GrossLoss   trading.Money `json:"gross_loss"`
	// ProfitFactor is null where nothing was lost.
	ProfitFactor *float64 `json:"profit_factor"`
	// Drawdown is the deepest fall of equity from a peak, at bar closes, as a share of the peak.
	Drawdown   float64       `json:"max_drawdown"`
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

// ledger adds up an account's entries.
type ledger struct {
	Trading
	traded map[forecastID]bool
	// returns are of equity, from each statement to the next.
	returns []float64
	equity  trading.Money
}

func newLedger(terms *trading.Terms) *ledger {
	deposit := trading.MoneyOf(terms.Deposit)
	return &ledger{
		Trading: Trading{Currency: terms.Currency, Deposit: deposit, Refusals: map[string]int64{}, Halts: []Halt{}},
		traded:  map[forecastID]bool{}, equity: deposit,
	}
}

// read also writes trades.csv.
func (l *ledger) read(ctx context.Context, from store.Store, run bus.Run, to io.Writer) error {
	w := bufio.NewWriter(to) // keeps the first error for Flush
	fmt.Fprintln(w, "symbol,side,lots,open_time,open_price,close_time,close_price,stop_loss,take_profit,reason,commission,swap,profit")
	for entries, err := range runner.Archive(from, run.Account(bus.Ledger), wire.Ledger).Parts(ctx) {
		if err != nil {
			return err
		}
		for _, e := range entries {
			if l.add(e); e.Kind == trading.Closed {
				fmt.Fprintf(w, "%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s\n", textCell(e.Symbol), e.Side, e.Lots, market.Stamp(e.OpenTime), e.OpenPrice,
					market.Stamp(e.Time), e.Price, e.StopLoss, e.TakeProfit, e.Reason, e.Commission, e.Swap, e.Profit)
			}
		}
	}
	if l.GrossLoss < 0 {
		l.ProfitFactor = new(-l.GrossProfit.Float() / l.GrossLoss.Float())
	}
	if l.Deposit+l.NetProfit != l.Balance {
		return fmt.Errorf("the ledger is incomplete: its trades make %s, and its balance is %s", l.NetProfit, l.Balance)
	}
	return w.Flush()
}

func (l *ledger) add(e trading.Entry) {
	switch e.Kind {
	case trading.Opened:
		l.traded[forecastID{e.Symbol, e.Timeframe, e.BarTime}] = true
	case trading.Closed:
		if l.Trades++; e.Profit > 0 {
			l.Wins++
		}
		l.NetProfit, l.GrossProfit, l.GrossLoss = l.NetProfit+e.Profit, l.GrossProfit+max(e.Profit, 0), l.GrossLoss+min(e.Profit, 0)
		l.Spread, l.Slippage, l.Commission, l.Swap = l.Spread+e.Spread, l.Slippage+e.Slippage, l.Commission+e.Commission, l.Swap+e.Swap
	case trading.Refused:
		l.Refusals[e.Reason] += e.Count
	case trading.Rejected:
		l.Refusals["broker_"+e.Reason]++
	case trading.Halted:
		l.Halts = append(l.Halts, Halt{market.Stamp(e.Time), e.Reason})
	case trading.Statement:
		if l.equity > 0 {
			l.returns = append(l.returns, e.Equity.Float()/l.equity.Float()-1)
		}
		l.Balance, l.equity, l.Drawdown = e.Balance, e.Equity, e.Drawdown
	default:
	}
}
