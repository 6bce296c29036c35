package overfit

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const eulerMascheroni = 0.5772156649015329

// DeflatedSharpe is the probability that the winner's true Sharpe ratio exceeds the best that luck would give among
// some independent trials whose ratios vary as these do (Bailey and López de Prado, 2014).
func DeflatedSharpe(gains [][]float32, winner []float32, independent float64) float64 {
	ratios := make([]float64, len(gains))
	for i := range gains {
		ratios[i] = Sharpe(gains[i])
	}
	byLuck := 0.0
	if len(gains) > 1 {
		byLuck = stat.StdDev(ratios, nil) * expectedHighest(independent)
	}
	mean, std := Moments(winner)
	if std == 0 {
		return 0
	}
	var skew, kurtosis float64
	for _, gain := range winner {
		x := (float64(gain) - mean) / std
		skew += x * x * x / float64(len(winner))
		kurtosis += x * x * x * x / float64(len(winner))
	}
	return probabilisticSharpe(mean/std, byLuck, skew, kurtosis, len(winner))
}

// expectedHighest is about the mean of the highest of some standard normal draws.
func expectedHighest(draws float64) float64 {
	normal := distuv.UnitNormal
	first := normal.Quantile(1 - 1/draws)
	second := normal.Quantile(1 - 1/(draws*math.E))
	return max((1-eulerMascheroni)*first+eulerMascheroni*second, 0)
}

// probabilisticSharpe is the probability that a true ratio exceeds a hurdle, given the one measured on some days.
func probabilisticSharpe(ratio, hurdle, skew, kurtosis float64, days int) float64 {
	variance := (1 - skew*ratio + (kurtosis-1)/4*ratio*ratio) / float64(days-1)
	return distuv.UnitNormal.CDF((ratio - hurdle) / math.Sqrt(max(variance, 1e-12)))
}
