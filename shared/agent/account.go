package agent

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/trading"
)

// budget is the share of equity that rewards and changes are counted in.
const budget = 0.01

// Past is the account at a series' previous bar. It is zero before the first.
type Past struct{ Balance, Equity trading.Money }

// The places of the values in a network.Account.
const (
	growth = iota
	balanceChange
	floating
	equityChange
	longSize
	shortSize
	longProfit
	shortProfit
	holding
	yearPhase
	monthPhase
	weekPhase
	dayPhase
)

// ObserveAccount is the account as the actor sees it, at the close of a series' latest bar. A size is in budgets for
// each ATR. A holding time is in units of reach, which is the model's longest horizon.
func ObserveAccount(
	b *trading.Broker, series int, equity trading.Money, past Past, atr float64, reach int,
) network.Account {
	in := &b.Instruments[series]
	book := &b.Books[series]
	if past == (Past{}) {
		past = Past{Balance: b.Balance, Equity: equity}
	}

	var account network.Account
	account[growth] = float32(math.Tanh(math.Log(max(b.Balance, 1).Float() / b.Deposit)))
	account[balanceChange] = squash(inBudgets((b.Balance - past.Balance).Float(), past.Balance))
	account[floating] = squash(inBudgets((equity - past.Balance).Float(), past.Balance))
	account[equityChange] = squash(inBudgets((equity - past.Equity).Float(), past.Equity))
	if p := book.Position; p != nil {
		sizePlace := longSize
		profitPlace := longProfit
		if p.Side == trading.Sell {
			sizePlace = shortSize
			profitPlace = shortProfit
		}
		profit := inBudgets(b.Floating(series).Float(), past.Balance)
		account[sizePlace] = squash(inBudgets(in.LotsFloat(p.Lots)*b.PerLot(series, in.Price(atr)), past.Balance))
		account[profitPlace] = squash(profit)
		account[holding] = squash(float64(p.Bars) / float64(reach) * math.Abs(profit))
	}

	now := in.Closes(book.Bar.Time)
	date := time.Unix(now, 0).UTC()
	account[yearPhase] = wave(float64(date.YearDay()) / 366)
	account[monthPhase] = wave(float64(date.Day()) / 31)
	account[weekPhase] = wave(shareOfPeriod(now, market.Week))
	account[dayPhase] = wave(shareOfPeriod(now, market.Day))
	return account
}

// RandomiseCalendar replaces the phases of the year and the month by random ones. A training span holds few of either,
// so all that they could teach is which way the price went that month.
func RandomiseCalendar(account *network.Account, random *rand.Rand) {
	account[yearPhase] = wave(random.Float64())
	account[monthPhase] = wave(random.Float64())
}

// inBudgets measures an amount by the budget of an account of some size.
func inBudgets(amount float64, of trading.Money) float64 {
	return amount / (budget * max(of, 1).Float())
}

// squash keeps a small value as it is, and brings a large one near order one.
func squash(value float64) float32 { return float32(math.Asinh(value)) }

func wave(turns float64) float32 { return float32(math.Sin(2 * math.Pi * turns)) }

func shareOfPeriod(t int64, period market.Timeframe) float64 {
	return float64(market.Phase(t, int64(period))) / float64(period)
}
