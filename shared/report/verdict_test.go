package report

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/trading"
)

func returns(seed uint64, drift float64) []float64 {
	random, daily := rand.New(rand.NewPCG(seed, 0)), make([]float64, 120)
	for i := range daily {
		daily[i] = 0.01 * (drift + random.NormFloat64()*random.ExpFloat64())
	}
	return daily
}

func TestLuckIsRarelyCalledAnEdge(t *testing.T) {
	edges := 0
	for seed := range uint64(200) {
		if (Trial{Trades: 100, Profit: 1, Returns: returns(seed, 0)}).judge("", 1).Verdict == Edge {
			edges++
		}
	}
	if edges > 6 {
		t.Errorf("%d of 200 markets with no drift", edges)
	}
}

func TestAnEdgeNeedsTradesAndRoomForCosts(t *testing.T) {
	for _, c := range []struct {
		trades int
		spread trading.Money
		want   string
	}{{100, -100, Edge}, {29, -100, NoEvidence}, {100, -200, NoEvidence}} {
		Equal(t, Trial{c.trades, 100, c.spread, returns(1, 0.7)}.judge("", 1).Verdict, c.want)
	}
}

func TestTheBestOfManyTrialsIsRarelyCalledAnEdge(t *testing.T) {
	const trials = 30
	var lucky [2]int // alone, and corrected
	for group := range uint64(20) {
		var edge [2]bool
		for seed := range uint64(trials) {
			if trial := (Trial{Trades: 100, Profit: 1, Returns: returns(1000*group+seed, 0)}); trial.judge("", 1).Verdict == Edge {
				edge[0], edge[1] = true, edge[1] || trial.judge("", trials).Verdict == Edge
			}
		}
		for i := range lucky {
			lucky[i] += map[bool]int{true: 1}[edge[i]]
		}
	}
	if lucky[0] < 3 || lucky[1] > 1 {
		t.Errorf("of 20 groups, %d have an edge when each is judged alone, and %d when corrected", lucky[0], lucky[1])
	}
	Equal(t, strings.HasSuffix(Trial{100, 100, 0, returns(1, 1)}.judge("", trials).Evidence.Reason, "costs (corrected for 30 trials)"), true)
}

func TestTheIntervalHoldsTheTrueReturn(t *testing.T) {
	held := 0
	for seed := range uint64(200) {
		truth := math.Expm1(120 * (0.001 - 0.0001)) // the drift, less half the variance
		if _, interval := bootstrap(returns(seed, 0.1), 1000); interval[0] < truth && truth < interval[1] {
			held++
		}
	}
	Near(t, "the share of intervals that hold it", float64(held)/200, 0.95, 0.04)
}

func TestRandomEntriesKeepTheSideTheTimeAndTheCosts(t *testing.T) {
	var rising prices
	for i := range 100 {
		rising = prices{append(rising.times, int64(i)), append(rising.closes, math.Pow(1.01, float64(i)))}
	}
	y := measure(1000, []trade{{side: trading.Sell, opened: 10, closed: 12, value: 2000, costs: -5, profit: 7}}, []prices{rising})
	Near(t, "buy-and-hold", y.BuyAndHold, math.Pow(1.01, 99)-1, 1e-9)
	Near(t, "a random entry", y.Random.Median, -2*0.0201-0.005, 1e-9)
	Equal(t, y.Random.AsGood, 0)
}

func TestTextStaysTextInACell(t *testing.T) {
	for text, want := range map[string]string{"EURUSD": "EURUSD", "=1+1": "'=1+1", `a,"b"`: `"a,""b"""`, "@x y": `"'@x y"`} {
		Equal(t, textCell(text), want)
	}
}
