package report

import (
	"math/rand/v2"
	"slices"

	"github.com/barcast/barcast/shared/trading"
)

// Yardsticks are returns that take no skill, over the bars that had forecasts.
type Yardsticks struct {
	// BuyAndHold is of equal parts of each series, with no leverage and no costs.
	BuyAndHold float64 `json:"buy_and_hold"`
	// Random is null with no trades.
	Random *RandomEntries `json:"random_entries"`
}

// RandomEntries are the same trades at random times: each keeps its side, its share of the balance, its
// holding time and its costs, and has no stop or target.
type RandomEntries struct {
	Draws  int     `json:"draws"`
	Low    float64 `json:"return_5"`
	Median float64 `json:"return_50"`
	High   float64 `json:"return_95"`
	// AsGood is the share of the draws that did at least as well as the real trades.
	AsGood float64 `json:"as_good"`
}

// prices are a series' closes from its first usable forecast on. The times are those of the bars' opens.
type prices struct {
	times  []int64
	closes []float64
}

func measure(deposit trading.Money, trades []trade, series []prices) (y Yardsticks) {
	for _, p := range series {
		if len(p.closes) > 0 {
			y.BuyAndHold += (p.closes[len(p.closes)-1]/p.closes[0] - 1) / float64(len(series))
		}
	}
	type bet struct {
		closes       []float64
		bars         int
		stake, costs float64 // shares of the balance; the stake has the side's sign
	}
	var bets []bet
	balance := deposit
	for _, t := range trades {
		p := series[t.series]
		opened, _ := slices.BinarySearch(p.times, t.opened)
		closed, _ := slices.BinarySearch(p.times, t.closed)
		if of := max(balance, 1).Float(); len(p.closes) > 1 {
			bets = append(bets, bet{p.closes, min(max(closed-opened, 1), len(p.closes)-1), float64(t.side) * t.value.Float() / of, t.costs.Float() / of})
		}
		balance += t.profit
	}
	if len(bets) == 0 {
		return y
	}
	const work = 5e6 // trades in all draws
	random, totals := rand.New(rand.NewPCG(2, 2)), make([]float64, min(max(work/len(bets), 100), 1000))
	for i := range totals {
		growth := 1.0
		for _, b := range bets {
			at := random.IntN(len(b.closes) - b.bars)
			growth *= max(1+b.stake*(b.closes[at+b.bars]/b.closes[at]-1)+b.costs, 0)
		}
		totals[i] = finite(growth - 1)
	}
	slices.Sort(totals)
	worse, _ := slices.BinarySearch(totals, balance.Float()/deposit.Float()-1)
	n := len(totals)
	y.Random = &RandomEntries{n, totals[n/20], totals[n/2], totals[n-1-n/20], float64(n-worse) / float64(n)}
	return y
}
