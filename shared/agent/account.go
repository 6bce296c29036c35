package agent

import (
	"math"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/trading"
)

// budget is the share of equity that rewards and changes are counted in.
const budget = 0.01

// Past is the account at a series' previous bar. It is zero before the first.
type Past struct{ Balance, Equity trading.Money }

// The places in an Account.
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

// Observe is the account as the actor sees it, at the close of a series' latest bar. A size is in budgets
// for each ATR, and a holding time in the model's longest horizons.
func Observe(b *trading.Broker, series int, past Past, atr float64, reach int) (account network.Account) {
	balance, equity, book := b.Balance, b.Equity(), &b.Books[series]
	if past == (Past{}) {
		past = Past{balance, equity}
	}
	budgets := func(amount float64, of trading.Money) float64 { return amount / (budget * max(of, 1).Float()) }
	set := func(place int, value float64) { account[place] = float32(math.Asinh(value)) }
	account[growth] = float32(math.Tanh(math.Log(max(balance, 1).Float() / b.Deposit)))
	set(balanceChange, budgets((balance-past.Balance).Float(), past.Balance))
	set(floating, budgets((equity-past.Balance).Float(), past.Balance))
	set(equityChange, budgets((equity-past.Equity).Float(), past.Equity))
	if p := book.Position; p != nil {
		side, profit := 0, budgets(b.Floating(series).Float(), past.Balance)
		if p.Side == trading.Sell {
			side = 1
		}
		set(longSize+side, budgets(p.Lots.Float()*b.PerLot(series, trading.PriceOf(atr)), past.Balance))
		set(longProfit+side, profit)
		set(holding, float64(p.Bars)/float64(reach)*math.Abs(profit))
	}

	now := b.Instruments[series].Closes(book.Bar.Time)
	date := time.Unix(now, 0).UTC()
	share := func(period market.Timeframe) float64 {
		return float64(market.Phase(now, int64(period))) / float64(period)
	}
	for i, phase := range []float64{float64(date.YearDay()) / 366, float64(date.Day()) / 31, share(market.Week), share(market.Day)} {
		account[yearPhase+i] = float32(math.Sin(2 * math.Pi * phase))
	}
	return account
}
