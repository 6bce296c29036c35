package report

import (
	"math/rand/v2"
	"slices"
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
// A series with no trades keeps only the first and the last.
type prices struct {
	times  []int64
	closes []float64
	// drift is the mean return of a bar.
	drift float64
}

func (p *prices) add(time int64, price float64) {
	if n := len(p.closes); n > 0 {
		p.drift += (price/p.closes[n-1] - 1 - p.drift) / float64(n)
	}
	p.times = append(p.times, time)
	p.closes = append(p.closes, price)
}

// held counts the bars of a trade. One that opened and closed in the same bar has one.
func (p *prices) held(t *trade) int {
	opened, _ := slices.BinarySearch(p.times, t.opened)
	closed, _ := slices.BinarySearch(p.times, t.closed)
	return min(max(closed-opened, 1), max(len(p.closes)-1, 0))
}

// driftProfit is what a trade would be expected to make before costs, if it were opened at a random time.
func (p *prices) driftProfit(t *trade) float64 {
	return float64(t.side) * t.value.Float() * p.drift * float64(p.held(t))
}

func buyAndHold(series []prices) (mean float64) {
	for _, p := range series {
		if len(p.closes) > 0 {
			mean += (p.closes[len(p.closes)-1]/p.closes[0] - 1) / float64(len(series))
		}
	}
	return mean
}

// A bet is a trade without its time.
type bet struct {
	closes []float64
	bars   int
	// stake and costs are shares of the balance. The stake has the side's sign.
	stake, costs float64
}

// randomEntries is nil with no trades.
func randomEntries(trades []trade, series []prices) *RandomEntries {
	var bets []bet
	growth := 1.0
	for i := range trades {
		t := &trades[i]
		p := &series[t.series]
		if len(p.closes) < 2 {
			continue
		}
		balance := max(t.balance, 1).Float()
		stake := float64(t.side) * t.value.Float() / balance
		bets = append(bets, bet{p.closes, p.held(t), stake, t.costs.Float() / balance})
		growth *= max(1+t.profit.Float()/balance, 0)
	}
	if len(bets) == 0 {
		return nil
	}
	const mostBets = 5e6 // in all the draws
	draws := min(max(mostBets/len(bets), 100), 1000)
	random := rand.New(rand.NewPCG(2, 2))
	totals := make([]float64, draws)
	for i := range totals {
		totals[i] = drawReturn(bets, random)
	}
	slices.Sort(totals)
	worse, _ := slices.BinarySearch(totals, growth-1)
	return &RandomEntries{
		Draws:  draws,
		Low:    totals[draws/20],
		Median: totals[draws/2],
		High:   totals[draws-1-draws/20],
		AsGood: float64(draws-worse) / float64(draws),
	}
}

// drawReturn places each bet at a random time, and compounds them.
func drawReturn(bets []bet, random *rand.Rand) float64 {
	growth := 1.0
	for _, b := range bets {
		at := random.IntN(len(b.closes) - b.bars)
		growth *= max(1+b.stake*(b.closes[at+b.bars]/b.closes[at]-1)+b.costs, 0)
	}
	return finite(growth - 1)
}
