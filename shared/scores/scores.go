// Package scores measures forecasts of log returns against what happened.
package scores

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

// The probabilities of the two bands: one and two standard deviations of a normal law.
const (
	Narrow = 0.682689492137086
	Wide   = 0.954499736103642
)

// Gaussian is a forecast with the bands of a normal law.
func Gaussian(m market.Moments) market.Distribution {
	std := math.Sqrt(m.Variance)
	return market.Distribution{Moments: m, Narrow: std, Wide: 2 * std}
}

// Tally adds up the scores of one forecaster at one horizon.
type Tally struct {
	Count, InNarrow, InWide, NarrowScore, WideScore, CRPS float64
	// These are the sums of the mean x, the outcome y, and their products.
	X, Y, XX, YY, XY float64
	PIT              [10]int
}

// Add scores a forecast, and gives its CRPS.
func (t *Tally) Add(d market.Distribution, outcome float64) (crps float64) {
	crps, _ = t.Score(&d, outcome)
	return crps
}

// Score is Add that also gives the PIT, which is the forecast's CDF at the outcome.
func (t *Tally) Score(d *market.Distribution, outcome float64) (crps, pit float64) {
	t.Count++
	lower, upper := d.Band(1)
	miss := max(lower-outcome, outcome-upper, 0)
	if miss == 0 {
		t.InNarrow++
	}
	t.NarrowScore += upper - lower + 2/(1-Narrow)*miss
	lower, upper = d.Band(2)
	miss = max(lower-outcome, outcome-upper, 0)
	if miss == 0 {
		t.InWide++
	}
	t.WideScore += upper - lower + 2/(1-Wide)*miss
	t.X += d.Mean
	t.Y += outcome
	t.XX += d.Mean * d.Mean
	t.YY += outcome * outcome
	t.XY += d.Mean * outcome

	crps, pit = d.CRPSAndCDF(outcome)
	if d.Variance > 0 {
		t.PIT[min(int(pit*float64(len(t.PIT))), len(t.PIT)-1)]++
	}
	t.CRPS += crps
	return crps, pit
}

// Scores are a Tally's means. Lower interval scores and CRPS are better; they are in basis points.
type Scores struct {
	Coverage68 float64 `json:"coverage_68"`
	Coverage95 float64 `json:"coverage_95"`
	// The intervals hold the true coverages with 95% confidence. WithIntervals sets them.
	Coverage68Interval Interval `json:"coverage_68_interval,omitzero"`
	Coverage95Interval Interval `json:"coverage_95_interval,omitzero"`
	IntervalScore68    float64  `json:"interval_score_68_bp"`
	IntervalScore95    float64  `json:"interval_score_95_bp"`
	CRPS               float64  `json:"crps_bp"`
	// Correlation is of the mean with the outcome, and 0 where either is constant.
	Correlation float64 `json:"correlation"`
	PIT         [10]int `json:"pit"`
}

// Scores are all zero for an empty tally.
func (t *Tally) Scores() Scores {
	const basisPoints = 1e4
	n := max(t.Count, 1)
	s := Scores{
		Coverage68:      t.InNarrow / n,
		Coverage95:      t.InWide / n,
		IntervalScore68: basisPoints * t.NarrowScore / n,
		IntervalScore95: basisPoints * t.WideScore / n,
		CRPS:            basisPoints * t.CRPS / n,
		PIT:             t.PIT,
	}
	squaresX := n*t.XX - t.X*t.X
	squaresY := n*t.YY - t.Y*t.Y
	if squaresX > 1e-12*n*t.XX && squaresY > 0 {
		s.Correlation = (n*t.XY - t.X*t.Y) / math.Sqrt(squaresX) / math.Sqrt(squaresY)
	}
	return s
}

// WithIntervals adds the sampling intervals of the coverages, for some forecasts in a row.
// Forecasts whose horizons overlap count as one.
func (s Scores) WithIntervals(forecasts, horizon int) Scores {
	if forecasts > 0 {
		separate := float64(forecasts) / float64(horizon)
		s.Coverage68Interval = wilson(s.Coverage68, separate)
		s.Coverage95Interval = wilson(s.Coverage95, separate)
	}
	return s
}

// wilson is Wilson's 95% interval for a share of n independent events.
func wilson(share, n float64) Interval {
	const z = 1.959964
	centre := (share*n + z*z/2) / (n + z*z)
	half := z * math.Sqrt(n*share*(1-share)+z*z/4) / (n + z*z)
	return Interval{max(centre-half, 0), min(centre+half, 1)}
}

// Horizon is how a series' forecasts at one horizon have turned out. A running calibrator leaves Raw, RandomWalk and
// RankCorrelation empty, and a report fills them in.
type Horizon struct {
	market.Series
	Horizon    int    `json:"horizon"`
	Forecasts  int    `json:"forecasts"`
	Calibrated Scores `json:"calibrated"`
	Raw        Scores `json:"raw,omitzero"`
	// RandomWalk is the calibrated naive model, on the same forecasts.
	RandomWalk Scores `json:"random_walk,omitzero"`
	// RankCorrelation is Spearman's, of the raw mean with the outcome. It is missing where either is constant.
	RankCorrelation *float64 `json:"rank_correlation,omitempty"`
	// Trust is the share of the model's mean that calibration now keeps.
	Trust float64 `json:"trust"`
	// Drifting says that recent coverage is far from what the bands claim. Alarms counts such spells.
	Drifting bool `json:"drifting"`
	Alarms   int  `json:"alarms"`
}
