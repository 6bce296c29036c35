package report

import (
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

// Risk is how a run's forecasts of risk have turned out.
type Risk struct {
	// Positions has an element for each series and horizon.
	Positions []PositionRisk `json:"positions"`
	// Touch has one for each horizon, over all the series.
	Touch []TouchScores `json:"touch"`
	// Account is missing if no position was held over a close.
	Account *AccountRisk `json:"account,omitempty"`
}

// PositionRisk scores the risk of a position that is opened at each close and held to a horizon.
type PositionRisk struct {
	market.Series
	Horizon int `json:"horizon"`
	// Long and Short score its value at risk and expected shortfall, at each of positionConfidences.
	Long  []scores.Backtest `json:"long"`
	Short []scores.Backtest `json:"short"`
	// TouchAbove and TouchBelow score the prices that had a chance of 1% of being touched.
	TouchAbove scores.Backtest `json:"touch_above"`
	TouchBelow scores.Backtest `json:"touch_below"`
}

// TouchScores say how often the prices were touched that had each of some chances.
type TouchScores struct {
	Horizon int `json:"horizon"`
	// Forecasts counts those that were scored, whose horizons do not overlap. Each has a price on either side.
	Forecasts int             `json:"forecasts"`
	Chances   [tenths]float64 `json:"chances"`
	Observed  [tenths]float64 `json:"observed"`
}

const (
	tenths          = 10
	touchConfidence = 0.99
)

var positionConfidences = [...]float64{0.99, 0.999}

// riskRecord gathers a PositionRisk.
type riskRecord struct {
	long, short  [len(positionConfidences)]scores.Breaches
	above, below scores.Breaches
	touches      touchCounts
	// untouched steps evenly through the numbers from 0 to 1.
	untouched float64
}

// touchCounts counts the extremes of the price by the chance that they had of being touched, in twentieths.
type touchCounts [2 * tenths]int

// addOutcome takes the log return that came, and its place in the forecast's distribution.
func (r *riskRecord) addOutcome(d *market.Distribution, outcome, cdf float64, separate bool) {
	add := func(b *scores.Breaches, side, confidence float64, breached bool) {
		b.Add(breached, separate)
		if breached {
			b.AddLoss(-side*math.Expm1(outcome), d.Risk(side, confidence).ExpectedShortfall)
		}
	}
	for i, confidence := range positionConfidences {
		add(&r.long[i], 1, confidence, cdf < 1-confidence)
		add(&r.short[i], -1, confidence, cdf > confidence)
	}
}

// addExtremes takes the log returns to the highest high and the lowest low that followed a separate forecast.
func (r *riskRecord) addExtremes(d *market.Distribution, rise, fall float64) {
	add := func(b *scores.Breaches, side, distance float64) {
		const least = 1e-12
		chance := d.Touch(side * max(distance, least))
		if distance <= 0 {
			// No price on that side was touched. Such outcomes are spread evenly over the chances that none has.
			r.untouched = math.Mod(r.untouched+math.Phi, 1)
			chance += r.untouched * (1 - chance)
		}
		b.Add(chance < 1-touchConfidence, true)
		r.touches[min(int(chance*float64(len(r.touches))), len(r.touches)-1)]++
	}
	add(&r.above, 1, rise)
	add(&r.below, -1, -fall)
}

func (r *riskRecord) scores(series market.Series, horizon int) PositionRisk {
	p := PositionRisk{
		Series:     series,
		Horizon:    horizon,
		TouchAbove: r.above.Backtest(touchConfidence),
		TouchBelow: r.below.Backtest(touchConfidence),
	}
	for i, confidence := range positionConfidences {
		p.Long = append(p.Long, r.long[i].Backtest(confidence))
		p.Short = append(p.Short, r.short[i].Backtest(confidence))
	}
	return p
}

func (c *touchCounts) add(other *touchCounts) {
	for i, count := range other {
		c[i] += count
	}
}

// scores uses that the price with some chance was touched just where the extreme that came had a smaller one.
func (c *touchCounts) scores(horizon int) TouchScores {
	total := 0
	for _, count := range c {
		total += count
	}
	s := TouchScores{Horizon: horizon, Forecasts: total / 2}
	smaller := 0
	for i := range tenths {
		smaller += c[2*i]
		s.Chances[i] = float64(2*i+1) / (2 * tenths)
		s.Observed[i] = float64(smaller) / float64(max(total, 1))
		smaller += c[2*i+1]
	}
	return s
}

// risk joins the series' scores and the account's.
func (t Tables) risk() *Risk {
	risk := &Risk{Account: t.accountRisk}
	for _, survey := range t.surveys {
		risk.Positions = append(risk.Positions, survey.risks...)
	}
	for h, horizon := range t.run.Settings.Horizons {
		var all touchCounts
		for _, survey := range t.surveys {
			all.add(&survey.touches[h])
		}
		risk.Touch = append(risk.Touch, all.scores(horizon))
	}
	return risk
}
