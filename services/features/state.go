package features

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

const (
	// period is the bars of RSI, CCI and ATR, and signalPeriod those of the MACD's signal.
	period       = 14
	signalPeriod = 9
	// The random walk's variance is a mean of the last walkWindow squared returns. Each counts walkDecay times the
	// next.
	walkWindow = 200
	walkDecay  = 0.94
	// flat is a spread of values so small beside their size that it is rounding, and counts as none.
	flat = 1e-12
)

// leavingWeight is that of a squared return as it leaves the random walk's window.
var leavingWeight = math.Pow(walkDecay, walkWindow)

// state is all that the features remember of a series. Snapshots store its fields by name.
type state struct {
	// Bars counts those so far. It is the index into Ranges, Squares, Typical and MACD, which are rings.
	Bars     int
	Previous market.Bar

	// Ranges are the true ranges.
	Ranges [period]float64
	// Squares are the squared log returns. WalkSum is their weighted sum, and WalkWeight the sum of those weights.
	Squares             [walkWindow]float64
	WalkSum, WalkWeight float64
	Volatility          rolling

	// The rest are kept only for a model that reads market.Inputs.

	// Gain and Loss are the RSI's averages, and Fast and Slow the MACD's.
	Gain, Loss, Fast, Slow float64
	// Typical is the prices of the CCI.
	Typical [period]float64
	MACD    [signalPeriod]float64
	// Norms has the window that each bar value is standardised over.
	Norms [market.BarValues]rolling
	// Standardised and Missing are the previous bar's.
	Standardised [market.BarValues]float64
	Missing      int64

	// Trackers are for the outside inputs, in their order.
	Trackers []tracker
}

// options are what a run asks of its features.
type options struct {
	timeframe  market.Timeframe
	withInputs bool
	// hidden is the share of the bar values to treat as missing.
	hidden float64
}

// next computes the features of the next bar.
func (s *state) next(bar market.Bar, o options, out *market.Features) {
	out.Bar = bar
	if s.Bars > 0 {
		out.LogReturn = math.Log(bar.Close / s.Previous.Close)
		square := out.LogReturn * out.LogReturn
		out.Volatility = math.Sqrt(s.Volatility.push(square, market.WarmUp).Mean)
		out.WalkVariance = s.walkVariance(square)
		s.Ranges[s.Bars%period] = max(bar.High, s.Previous.Close) - min(bar.Low, s.Previous.Close)
	}
	if s.Bars >= period {
		out.ATR = mean(s.Ranges[:])
	}
	if o.withInputs {
		values := s.barValues(bar, out.ATR)
		if o.hidden > 0 {
			s.hide(&values, o.hidden)
		}
		s.standardise(values, &out.Inputs)
		out.Harmonics = harmonics(bar.Time, o.timeframe)
	}
	s.Previous = bar
	s.Bars++
}

// walkVariance adds a squared return, and gives the random walk's variance.
func (s *state) walkVariance(square float64) float64 {
	leaving := s.Squares[s.Bars%walkWindow]
	s.Squares[s.Bars%walkWindow] = square
	s.WalkSum = walkDecay*s.WalkSum + square - leavingWeight*leaving
	if s.Bars <= walkWindow {
		s.WalkWeight = walkDecay*s.WalkWeight + 1
	}
	if s.WalkSum < flat*flat {
		return 0
	}
	return s.WalkSum / s.WalkWeight
}
