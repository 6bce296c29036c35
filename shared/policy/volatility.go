package policy

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

const (
	day  = float64(market.Day)
	week = int64(market.Week)
	year = 365.25 * day
)

// Volatility turns the variance of a series' bars into a volatility for a year. It learns from the bars themselves how
// many a year has, since that depends on the market's hours. Snapshots store its fields by name.
type Volatility struct {
	// First is when the first bar closed, and Bars counts those since.
	First, Bars int64
	// Weeks is the whole weeks that had passed when BarsInYear was last counted.
	Weeks      int64
	BarsInYear float64
	// Recent is the mean of about a day's forecasts of one bar's variance, and Forecasts counts all of those.
	Recent    float64
	Forecasts int64
}

// See takes a series' next bar, and the variance for one bar that was forecast at it, or zero.
func (v *Volatility) See(closes int64, timeframe market.Timeframe, variance float64) {
	if v.Bars == 0 {
		// Until a week has passed the market is taken never to close, which errs towards small positions.
		v.First = closes
		v.BarsInYear = year / float64(timeframe)
	}
	if weeks := (closes - v.First) / week; weeks > v.Weeks {
		v.Weeks = weeks
		v.BarsInYear = float64(v.Bars) * year / float64(weeks*week)
	}
	v.Bars++
	if variance > 0 {
		v.Forecasts++
		memory := min(float64(v.Forecasts), max(v.BarsInYear*day/year, 1))
		v.Recent += (variance - v.Recent) / memory
	}
}

// Annual is the standard deviation of a year's return, if each bar had a variance.
func (v *Volatility) Annual(variance float64) float64 { return math.Sqrt(variance * v.BarsInYear) }
