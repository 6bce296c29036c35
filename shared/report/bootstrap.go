package report

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/scores"
)

const (
	leastResamples = 4000
	mostResamples  = 100_000
	// enoughAsGood resamples fix a p-value well enough that no more are drawn.
	enoughAsGood = 10
)

// sums are of some returns: their deviations from the mean of all, the squares of those, and their logs of growth.
type sums struct{ deviations, squares, logs float64 }

// bootstrap draws circular blocks of daily returns, so that days that depend on each other stay together.
type bootstrap struct {
	days, block int
	// before holds the sums of the returns before each day, going on past the last into the first again.
	before []sums
	random *rand.Rand
}

func newBootstrap(returns []float64, mean float64) *bootstrap {
	days := len(returns)
	block := int(math.Ceil(math.Cbrt(float64(days))))
	before := make([]sums, days+block+1)
	for i := range days + block {
		x := returns[i%days] - mean
		logGrowth := math.Log(max(1+returns[i%days], 1e-9))
		before[i+1] = sums{before[i].deviations + x, before[i].squares + x*x, before[i].logs + logGrowth}
	}
	return &bootstrap{days, block, before, rand.New(rand.NewPCG(1, 1))}
}

// draw gives the Sharpe ratio of one resample with the mean of all taken out, and its compounded return as it is.
func (b *bootstrap) draw() (sharpe, total float64) {
	var s sums
	for left := b.days; left > 0; left -= b.block {
		at := b.random.IntN(b.days)
		from := &b.before[at]
		to := &b.before[at+min(b.block, left)]
		s.deviations += to.deviations - from.deviations
		s.squares += to.squares - from.squares
		s.logs += to.logs - from.logs
	}
	n := float64(b.days)
	variance := max(s.squares-s.deviations*s.deviations/n, 0) / (n - 1)
	return s.deviations / n / math.Sqrt(variance), math.Expm1(s.logs)
}

// testReturns gives the chance that the best of some trials, each with a true mean of zero, would have a t statistic as
// high as that of the returns, by Šidák's rule. It also gives the central 95% of their compounded totals.
func testReturns(returns []float64, trials int) (pValue float64, interval scores.Interval) {
	mean, std := stat.MeanStdDev(returns, nil)
	b := newBootstrap(returns, mean)
	// That many can show a p-value of a quarter of what is significant.
	wanted := min(int(4*float64(trials)/significance), mostResamples)
	if float64(trials)/mostResamples > significance {
		wanted = 0 // no number that is allowed could
	}
	var totals []float64
	asGood := 1
	for len(totals) < leastResamples || len(totals) < wanted && asGood < enoughAsGood {
		sharpe, total := b.draw()
		if !(sharpe < mean/std) {
			asGood++
		}
		totals = append(totals, finite(total))
	}
	slices.Sort(totals)
	n := len(totals)
	alone := float64(asGood) / float64(n+1)
	return 1 - math.Pow(1-alone, float64(trials)), scores.Interval{totals[n/40], totals[n-1-n/40]}
}
