package external

import (
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
)

// Grow adds a bar with no values yet.
func (f *Forecasts) Grow(time int64, horizons int) {
	f.Times = append(f.Times, time)
	for range horizons {
		f.Means = append(f.Means, math.NaN())
		f.Variances = append(f.Variances, math.NaN())
		for range f.Levels {
			f.Quantiles = append(f.Quantiles, float32(math.NaN()))
		}
	}
}

// centre is the mean at a place in Means, or without one the middle quantile.
func (f *Forecasts) centre(at int) float64 {
	count := len(f.Levels)
	if math.IsNaN(f.Means[at]) && count > 0 {
		return float64(f.Quantiles[at*count+(count-1)/2]+f.Quantiles[at*count+count/2]) / 2
	}
	return f.Means[at]
}

// Check refuses the values at a place in Means, if they could not be those of a log return.
func (f *Forecasts) Check(at int) error {
	const mostMean = 1
	centre := f.centre(at)
	variance := f.Variances[at]
	switch {
	case math.Abs(centre) > mostMean:
		return fmt.Errorf("a forecast of %v is no log return: give 0.001 for a rise of 0.1%%, not a price", centre)
	case variance < 0 || math.IsInf(variance, 0):
		return fmt.Errorf("a variance must be above zero and finite, not %v", variance)
	}
	return nil
}

// centres has the centre of one horizon at each of a series' bars, and NaN where there is none.
func (f *Forecasts) centres(h, horizons int, times []int64) []float64 {
	centres := make([]float64, len(times))
	next := 0
	for i, time := range times {
		centres[i] = math.NaN()
		if next < len(f.Times) && f.Times[next] == time {
			centres[i] = f.centre(next*horizons + h)
			next++
		}
	}
	return centres
}

// Fill gives a row the forecasts of the bar at an index, if it has any.
func (f *Forecasts) Fill(out *market.Forecast, bar int, horizons []int) {
	first := bar * len(horizons)
	quantiles := f.quantilesFrom(first, len(horizons))
	if quantiles != nil {
		out.SetQuantiles(f.Levels, quantiles)
	}
	for h, horizon := range horizons {
		mean := f.Means[first+h]
		if quantiles == nil {
			mean = f.centre(first + h)
		}
		variance := f.Variances[first+h]
		switch {
		case math.IsNaN(mean):
		case quantiles != nil:
			out.Raw[h].Mean = mean
		case math.IsNaN(variance) || variance == 0:
			out.SetMean(h, horizon, mean)
		default:
			out.Raw[h] = market.Moments{Mean: mean, Variance: variance}
		}
		out.Made = out.Made || out.Raw[h].Variance > 0
	}
}

// quantilesFrom copies those of some horizons from a place in Means on. A horizon with no forecast gets zeros, which a
// row takes for none. It is nil unless there is a forecast, and each has all its quantiles.
func (f *Forecasts) quantilesFrom(first, horizons int) []float32 {
	count := len(f.Levels)
	isBlank := func(value float32) bool { return math.IsNaN(float64(value)) }
	var quantiles []float32
	for h := 0; h < horizons && count > 0; h++ {
		own := f.Quantiles[(first+h)*count:][:count]
		switch {
		case math.IsNaN(f.centre(first + h)):
			continue
		case slices.ContainsFunc(own, isBlank):
			return nil
		case quantiles == nil:
			quantiles = make([]float32, horizons*count)
		}
		copy(quantiles[h*count:], own)
	}
	return quantiles
}
