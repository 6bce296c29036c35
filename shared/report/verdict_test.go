package report

import (
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/kernels/testkit"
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
		if verdict, _ := judge(Trading{Trades: 100, NetProfit: 1}, returns(seed, 0)); verdict == Edge {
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
		verdict, _ := judge(Trading{Trades: c.trades, NetProfit: 100, Spread: c.spread}, returns(1, 0.7))
		Equal(t, verdict, c.want)
	}
}

func TestTextStaysTextInACell(t *testing.T) {
	for text, want := range map[string]string{"EURUSD": "EURUSD", "=1+1": "'=1+1", `a,"b"`: `"a,""b"""`, "@x y": `"'@x y"`} {
		Equal(t, textCell(text), want)
	}
}
