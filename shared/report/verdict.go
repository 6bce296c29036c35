package report

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/trading"
)

// The verdicts.
const (
	Edge       = "edge"
	NoEvidence = "no_evidence"
)

const (
	significance = 0.01
	minTrades    = 30
	minDays      = 20
	resamples    = 4000
)

// Evidence is what the verdict rests on.
type Evidence struct {
	Reason string `json:"reason"`
	Days   int    `json:"days"`
	// PValue is how often daily returns with no drift would look as good. It is null with too few trades or days.
	PValue *float64 `json:"p_value"`
	// StressedProfit is the net profit at one and a half times the costs.
	StressedProfit trading.Money `json:"stressed_profit"`
}

func judge(t Trading, returns []float64) (string, Evidence) {
	e := Evidence{Days: len(returns), StressedProfit: t.NetProfit + (t.Spread+t.Slippage+t.Commission+min(t.Swap, 0))/2}
	if t.Trades < minTrades || e.Days < minDays {
		e.Reason = "there are too few trades or days to judge"
		return NoEvidence, e
	}
	switch e.PValue = new(pValue(returns)); {
	case t.NetProfit <= 0:
		e.Reason = "the account made no profit"
	case *e.PValue >= significance:
		e.Reason = "a profit like this could well be luck"
	case e.StressedProfit <= 0:
		e.Reason = "the profit would be gone at 1.5 times the costs"
	default:
		e.Reason = "the daily returns are significant at the 1% level, and the profit survives 1.5 times the costs"
		return Edge, e
	}
	return NoEvidence, e
}

// pValue is a circular block bootstrap of the t statistic, on the returns with their mean taken out.
func pValue(returns []float64) float64 {
	n := len(returns)
	mean, std := stat.MeanStdDev(returns, nil)
	block, random, asGood := int(math.Ceil(math.Cbrt(float64(n)))), rand.New(rand.NewPCG(1, 1)), 1
	for range resamples {
		var sum, squares float64
		for i, at := 0, 0; i < n; i, at = i+1, at+1 {
			if i%block == 0 {
				at = random.IntN(n)
			}
			x := returns[at%n] - mean
			sum, squares = sum+x, squares+x*x
		}
		if !(sum/float64(n)/math.Sqrt(max(squares-sum*sum/float64(n), 0)/float64(n-1)) < mean/std) {
			asGood++
		}
	}
	return float64(asGood) / (resamples + 1)
}
