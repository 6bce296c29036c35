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

// NormalCDF is the standard normal distribution function.
func NormalCDF(z float64) float64 { return 0.5 * math.Erfc(-z/math.Sqrt2) }

// NormalPDF is the standard normal density.
func NormalPDF(z float64) float64 { return math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi) }

// Gaussian is a forecast with the bands of a normal law.
func Gaussian(m market.Moments) market.Distribution {
	std := math.Sqrt(m.Variance)
	return market.Distribution{Moments: m, Narrow: std, Wide: 2 * std}
}

// Tally adds up the scores of one forecaster at one horizon.
type Tally struct {
	Count, InNarrow, InWide, NarrowScore, WideScore, CRPS float64
	// The sums of the mean x, the outcome y, and their products.
	X, Y, XX, YY, XY float64
	PIT              [10]int
}

// Add scores a forecast. CRPS and the PIT take it as normal; the bands are scored as they stand.
func (t *Tally) Add(d market.Distribution, outcome float64) {
	miss, std := math.Abs(outcome-d.Mean), math.Sqrt(d.Variance)
	t.Count++
	if miss <= d.Narrow {
		t.InNarrow++
	}
	if miss <= d.Wide {
		t.InWide++
	}
	t.NarrowScore += 2*d.Narrow + 2/(1-Narrow)*max(miss-d.Narrow, 0)
	t.WideScore += 2*d.Wide + 2/(1-Wide)*max(miss-d.Wide, 0)
	t.X, t.Y, t.XX, t.YY, t.XY = t.X+d.Mean, t.Y+outcome, t.XX+d.Mean*d.Mean, t.YY+outcome*outcome, t.XY+d.Mean*outcome
	if std == 0 {
		t.CRPS += miss
		return
	}
	z := (outcome - d.Mean) / std
	below := NormalCDF(z)
	t.CRPS += std * (z*(2*below-1) + 2*NormalPDF(z) - 1/math.SqrtPi)
	t.PIT[min(int(below*float64(len(t.PIT))), len(t.PIT)-1)]++
}

// Scores are a Tally's means. Lower interval scores and CRPS are better; they are in basis points.
type Scores struct {
	Coverage68      float64 `json:"coverage_68"`
	Coverage95      float64 `json:"coverage_95"`
	IntervalScore68 float64 `json:"interval_score_68_bp"`
	IntervalScore95 float64 `json:"interval_score_95_bp"`
	CRPS            float64 `json:"crps_bp"`
	// Correlation is of the mean with the outcome, and 0 where either is constant.
	Correlation float64 `json:"correlation"`
	PIT         [10]int `json:"pit"`
}

// Scores are all zero for an empty tally.
func (t *Tally) Scores() Scores {
	n := max(t.Count, 1)
	s := Scores{t.InNarrow / n, t.InWide / n, 1e4 * t.NarrowScore / n, 1e4 * t.WideScore / n, 1e4 * t.CRPS / n, 0, t.PIT}
	if x, y := n*t.XX-t.X*t.X, n*t.YY-t.Y*t.Y; x > 1e-12*n*t.XX && y > 0 {
		s.Correlation = (n*t.XY - t.X*t.Y) / math.Sqrt(x) / math.Sqrt(y)
	}
	return s
}

// Horizon is how a series' forecasts at one horizon have turned out.
type Horizon struct {
	market.Series
	Horizon    int    `json:"horizon"`
	Forecasts  int    `json:"forecasts"`
	Calibrated Scores `json:"calibrated"`
	Raw        Scores `json:"raw"`
	RandomWalk Scores `json:"random_walk"`
	// Trust is the share of the model's mean that calibration now keeps.
	Trust float64 `json:"trust"`
	// Drifting says that recent coverage is far from what the bands claim. Alarms counts such spells.
	Drifting bool `json:"drifting"`
	Alarms   int  `json:"alarms"`
}
