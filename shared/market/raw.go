package market

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/normal"
)

// AppendForecasts appends, for each row, a forecast that is not yet made, with room for some horizons.
func AppendForecasts(out []Forecast, rows []Features, horizons int) []Forecast {
	out = slices.Grow(out, len(rows))
	raw := make([]Moments, len(rows)*horizons)
	for i := range rows {
		out = append(out, Forecast{Context: rows[i].Context, Raw: raw[i*horizons:][:horizons:horizons]})
	}
	return out
}

// SetMean is for a model that has no view of the spread. It takes that of the random walk over the horizon, which is
// the one at an index.
func (f *Forecast) SetMean(index, horizon int, mean float64) {
	f.Raw[index] = Moments{Mean: mean, Variance: float64(horizon) * f.WalkVariance}
}

// SetQuantiles is for a model that gives quantiles of the log return, horizon by horizon, at two or more ascending
// levels. It sorts those that cross, and sets Raw to their moments. The row keeps both slices.
func (f *Forecast) SetQuantiles(levels []float64, quantiles []float32) {
	f.Levels = levels
	f.Quantiles = quantiles
	for h := range len(quantiles) / len(levels) {
		slices.Sort(f.quantilesAt(h))
		shape := f.RawShape(h)
		f.Raw[h] = shape.Moments()
		if shape[0] == shape[Knots-1] {
			f.Raw[h].Variance = 0 // Rounding would leave a little.
		}
	}
}

func (f *Forecast) quantilesAt(index int) []float32 {
	return f.Quantiles[index*len(f.Levels):][:len(f.Levels)]
}

// HasQuantiles reports whether the model gave quantiles for the horizon at an index.
func (f *Forecast) HasQuantiles(index int) bool {
	return len(f.Levels) >= 2 && len(f.Quantiles) >= (index+1)*len(f.Levels)
}

// RawShape is the model's own distribution of the log return, for a horizon that HasQuantiles. Between its levels, and
// beyond them, a quantile is linear in the normal score.
func (f *Forecast) RawShape(index int) (s Shape) {
	quantiles := f.quantilesAt(index)
	next := 1
	from := normal.Quantile(f.Levels[0])
	to := normal.Quantile(f.Levels[1])
	for k := range s {
		for KnotScore(k) > to && next < len(f.Levels)-1 {
			next++
			from = to
			to = normal.Quantile(f.Levels[next])
		}
		lower := float64(quantiles[next-1])
		s[k] = float32(lower + (float64(quantiles[next])-lower)*(KnotScore(k)-from)/(to-from))
	}
	return s
}

// RawDistribution is the model's own forecast for the horizon at an index. It is normal unless the model gave
// quantiles.
func (f *Forecast) RawDistribution(index int) Distribution {
	m := f.Raw[index]
	if !f.HasQuantiles(index) || m.Variance == 0 {
		return NewDistribution(m, nil)
	}
	shape := f.RawShape(index)
	std := math.Sqrt(m.Variance)
	for k := range shape {
		shape[k] = float32((float64(shape[k]) - m.Mean) / std)
	}
	return NewDistribution(m, &shape)
}
