package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

// AccountRisk is the risk of holding all the account's positions to the traded horizon, with no stops.
type AccountRisk struct {
	Horizon int                `json:"horizon"`
	Levels  []AccountRiskLevel `json:"levels"`
}

// AccountRiskLevel is an AccountRisk at one confidence. Its amounts are in the account's currency.
type AccountRiskLevel struct {
	scores.Backtest
	// Mean and Largest are over the forecasts that were scored.
	Mean    market.Risk `json:"mean"`
	Largest market.Risk `json:"largest"`
	// Now is that of the positions that are still open, if any are.
	Now *market.Risk `json:"now,omitempty"`
}

var accountConfidences = [...]float64{0.95, 0.99}

const (
	// The dependence between series is taken from at most mostSteps returns. With fewer than leastSteps, their losses
	// are taken to come all at once.
	mostSteps  = 250
	leastSteps = 30
	// checkSpacing is the least time between two of the account's forecasts that are scored.
	checkSpacing = 4 * int64(market.Hour)
)

// A portfolio is the holdings of the series that were traded.
type portfolio struct {
	series  []*holdings
	horizon int
}

// A stake is a position in a portfolio at some time.
type stake struct {
	*holdings
	*exposure
	// returns are the series' latest, over the same spans as the other stakes', and scaled to a length of 1. They are
	// nil where too few are known.
	returns []float64
}

// stakesAt gives those at a time. It reuses the memory of earlier ones.
func (p *portfolio) stakesAt(time int64, stakes []stake) []stake {
	stakes = stakes[:0]
	for _, h := range p.series {
		if e := h.exposureAt(time); e != nil {
			stakes = slices.Grow(stakes, 1)[:len(stakes)+1]
			stakes[len(stakes)-1].holdings = h
			stakes[len(stakes)-1].exposure = e
		}
	}
	p.setReturns(stakes)
	return stakes
}

// setReturns measures all the series between the closes of the one whose bars are the furthest apart, so that a
// market's closed hours count for the others too. A step is as long as the horizon where the history allows that.
func (p *portfolio) setReturns(stakes []stake) {
	if len(stakes) < 2 {
		return
	}
	span := func(s stake) float64 {
		back := min(s.bar, mostSteps)
		return float64(s.closed[s.bar]-s.closed[s.bar-back]) / float64(max(back, 1))
	}
	clock := stakes[0]
	for _, s := range stakes[1:] {
		if span(s) > span(clock) {
			clock = s
		}
	}
	known := clock.bar
	for _, s := range stakes {
		known = min(known, clock.bar-1-clock.barAt(s.closed[0]-1, -1))
	}
	stride := min(max(known/mostSteps, 1), p.horizon)
	steps := min(known/stride, mostSteps)
	for i := range stakes {
		s := &stakes[i]
		s.returns = s.returns[:0]
		if steps < leastSteps {
			s.returns = nil
			continue
		}
		later := s.barAt(clock.closed[clock.bar], s.bar)
		squares := 0.0
		for step := 1; step <= steps; step++ {
			earlier := s.barAt(clock.closed[clock.bar-step*stride], later-stride)
			move := s.logs[later] - s.logs[earlier]
			s.returns = append(s.returns, move)
			squares += move * move
			later = earlier
		}
		if squares == 0 {
			s.returns = nil
			continue
		}
		scale := 1 / math.Sqrt(squares)
		for step := range s.returns {
			s.returns[step] *= scale
		}
	}
}

// riskOf joins each position's own risk by the correlations of their returns, as standard deviations are joined. That
// is exact where the returns are jointly elliptical, as under a multivariate Student's t.
func riskOf(stakes []stake, confidence float64) (total market.Risk) {
	if len(stakes) == 1 {
		return stakes[0].forecast.Risk(stakes[0].value, confidence)
	}
	var atRisk, shortfall [mostSteps]float64
	for _, s := range stakes {
		own := s.forecast.Risk(s.value, confidence)
		own.ValueAtRisk = max(own.ValueAtRisk, 0)
		own.ExpectedShortfall = max(own.ExpectedShortfall, 0)
		if s.returns == nil {
			total.ValueAtRisk += own.ValueAtRisk
			total.ExpectedShortfall += own.ExpectedShortfall
		}
		side := math.Copysign(1, s.value)
		for step, move := range s.returns {
			atRisk[step] += side * own.ValueAtRisk * move
			shortfall[step] += side * own.ExpectedShortfall * move
		}
	}
	total.ValueAtRisk += floats.Norm(atRisk[:], 2)
	total.ExpectedShortfall = max(total.ExpectedShortfall+floats.Norm(shortfall[:], 2), total.ValueAtRisk)
	return total
}

// outcome is what holding the stakes to the horizon lost, and when the last of them got there.
func (p *portfolio) outcome(stakes []stake) (loss float64, matured int64, known bool) {
	for _, s := range stakes {
		end := s.bar + p.horizon
		if end >= len(s.logs) {
			return 0, 0, false
		}
		loss -= s.value * math.Expm1(s.logs[end]-s.logs[s.bar])
		matured = max(matured, s.closed[end])
	}
	return loss, matured, true
}

// exposedTimes are the closing times at which anything was held, in order.
func (p *portfolio) exposedTimes() (times []int64) {
	for _, h := range p.series {
		for i := range h.exposures {
			times = append(times, h.closed[h.exposures[i].bar])
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func (p *portfolio) finalStakes() (stakes []stake) {
	for _, h := range p.series {
		if h.final.value != 0 {
			stakes = append(stakes, stake{holdings: h, exposure: &h.final})
		}
	}
	p.setReturns(stakes)
	return stakes
}

// score backtests the account's risk, at closes so far apart that no two horizons overlap. It gives nil if nothing
// was ever held.
func (p *portfolio) score() *AccountRisk {
	times := p.exposedTimes()
	final := p.finalStakes()
	if len(times) == 0 && len(final) == 0 {
		return nil
	}
	var tallies [len(accountConfidences)]accountTally
	var stakes []stake
	next := int64(math.MinInt64)
	for _, time := range times {
		if time < next {
			continue
		}
		stakes = p.stakesAt(time, stakes)
		loss, matured, known := p.outcome(stakes)
		next = max(matured, time+checkSpacing)
		if !known {
			continue
		}
		for i, confidence := range accountConfidences {
			tallies[i].add(riskOf(stakes, confidence), loss)
		}
	}
	account := &AccountRisk{Horizon: p.horizon}
	for i, confidence := range accountConfidences {
		level := tallies[i].level(confidence)
		if len(final) > 0 {
			level.Now = new(riskOf(final, confidence))
		}
		account.Levels = append(account.Levels, level)
	}
	return account
}

// accountTally gathers an AccountRiskLevel.
type accountTally struct {
	breaches     scores.Breaches
	sum, largest market.Risk
}

func (t *accountTally) add(risk market.Risk, loss float64) {
	breached := loss > risk.ValueAtRisk
	t.breaches.Add(breached, true)
	if breached {
		t.breaches.AddLoss(loss, risk.ExpectedShortfall)
	}
	t.sum.ValueAtRisk += risk.ValueAtRisk
	t.sum.ExpectedShortfall += risk.ExpectedShortfall
	t.largest.ValueAtRisk = max(t.largest.ValueAtRisk, risk.ValueAtRisk)
	t.largest.ExpectedShortfall = max(t.largest.ExpectedShortfall, risk.ExpectedShortfall)
}

func (t *accountTally) level(confidence float64) AccountRiskLevel {
	test := t.breaches.Backtest(confidence)
	count := float64(max(test.Forecasts, 1))
	mean := market.Risk{ValueAtRisk: t.sum.ValueAtRisk / count, ExpectedShortfall: t.sum.ExpectedShortfall / count}
	return AccountRiskLevel{Backtest: test, Mean: mean, Largest: t.largest}
}
