// Package normal is the standard normal distribution.
package normal

import "math"

// CDF is the chance of a value at or below z.
func CDF(z float64) float64 { return 0.5 * math.Erfc(-z/math.Sqrt2) }

// PDF is the density.
func PDF(z float64) float64 { return math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi) }

// Quantile is the inverse of CDF. Its result is called the level's normal score.
func Quantile(level float64) float64 { return -math.Sqrt2 * math.Erfcinv(2*level) }
