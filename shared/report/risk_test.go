package report

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

const (
	riskBars = 40_000
	riskStd  = 0.001
)

// holdAll holds a position in a series whose moves are given in standard deviations, and are forecast rightly. If
// open is set, the series has bars only in the hours of the day for which that reports true.
func holdAll(moves []float64, lots trading.Lots, open func(hour int) bool) *holdings {
	var rows []market.Calibrated
	level := 0.0
	for i, move := range moves {
		level += riskStd * move
		if !open(i % 24) {
			continue
		}
		hours := 1
		for !open((i + hours) % 24) {
			hours++
		}
		moments := market.Moments{Variance: float64(hours) * riskStd * riskStd}
		row := market.Calibrated{Horizons: []market.Distribution{market.NewDistribution(moments, nil)}}
		row.Time = int64(i) * 3600
		row.Close = math.Exp(level)
		row.Made = true
		rows = append(rows, row)
	}
	h := &holdings{}
	parts := func(yield func([]market.Calibrated, error) bool) { yield(rows, nil) }
	gathering := h.gather(parts, market.Series{Timeframe: market.Hour}, []positionChange{{lots: lots, worth: 1}}, 0)
	for _, err := range gathering {
		if err != nil {
			panic(err)
		}
	}
	return h
}

func always(int) bool { return true }

func correlatedMoves(correlation float64) (a, b []float64) {
	random := rand.New(rand.NewPCG(2, 3))
	for range riskBars {
		shared := random.NormFloat64()
		a = append(a, shared)
		b = append(b, correlation*shared+math.Sqrt(1-correlation*correlation)*random.NormFloat64())
	}
	return a, b
}

func TestTheAccountsRiskFollowsTheDependenceBetweenItsSeries(t *testing.T) {
	for name, c := range map[string]struct {
		correlation float64
		second      trading.Lots
	}{"alike": {0.9, 1000}, "hedged": {0.9, -1000}, "independent": {0, 1000}} {
		a, b := correlatedMoves(c.correlation)
		p := portfolio{series: []*holdings{holdAll(a, 1000, always), holdAll(b, c.second, always)}, horizon: 1}
		for _, level := range p.score().Levels {
			claimed := 1 - level.Confidence
			Near(t, name+": the share of breaches", level.Share, claimed, 0.3*claimed)
			Near(t, name+": the losses over the shortfalls", level.ShortfallRatio, 1, 0.05)
		}
		early := p.stakesAt(300*3600, nil)
		std := riskStd * math.Sqrt(2*1000*1000+2*c.correlation*1000*float64(c.second))
		Near(t, name+": the value at risk", riskOf(early, 0.99).ValueAtRisk/(2.326*std), 1, 0.1)
	}
}

func TestAHedgeCountsThoughOneMarketClosesAtNight(t *testing.T) {
	moves, _ := correlatedMoves(0)
	byDay := holdAll(moves, -1000, func(hour int) bool { return hour >= 9 && hour < 16 })
	p := portfolio{series: []*holdings{holdAll(moves, 1000, always), byDay}, horizon: 1}
	noon := p.stakesAt((100*24+12)*3600, nil)
	oneSide := riskOf(noon[:1], 0.99).ValueAtRisk
	AtMost(t, "the hedged share of one side's risk", riskOf(noon, 0.99).ValueAtRisk/oneSide, 0.01)
}

func TestWithLittleHistoryTheLossesAreAddedUp(t *testing.T) {
	a, b := correlatedMoves(0.9)
	p := portfolio{series: []*holdings{holdAll(a, 1000, always), holdAll(b, -1000, always)}, horizon: 1}
	first := p.stakesAt(10*3600, nil)
	want := riskOf(first[:1], 0.99).ValueAtRisk + riskOf(first[1:], 0.99).ValueAtRisk
	Near(t, "the value at risk", riskOf(first, 0.99).ValueAtRisk, want, 1e-9)
}

func TestTheAccountsRiskDoesNotDependOnLaterBars(t *testing.T) {
	const cut = 500
	a, b := correlatedMoves(0.5)
	riskAtCut := func(bars int) market.Risk {
		p := portfolio{series: []*holdings{holdAll(a[:bars], 1000, always), holdAll(b[:bars], 500, always)}, horizon: 3}
		return riskOf(p.stakesAt(cut*3600, nil), 0.99)
	}
	Equal(t, riskAtCut(cut), riskAtCut(2*cut))
}
