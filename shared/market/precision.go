package market

import (
	"math"
	"slices"
)

// leastPricesForTick is how many different prices must share a step before that is not taken for chance.
const leastPricesForTick = 20

// Precision gives the Digits and the Tick that a series' first bars show, as a Listing holds them.
func Precision(bars []Bar) (digits int, tick float64) {
	var prices []float64
	for _, bar := range bars[:min(len(bars), WarmUp)] {
		prices = append(prices, bar.Open, bar.High, bar.Low, bar.Close)
	}
	slices.Sort(prices)
	prices = slices.Compact(prices)
	for _, price := range prices {
		digits = max(digits, quotedDecimals(price))
	}
	scale := math.Pow10(digits)
	if len(prices) < leastPricesForTick || slices.Max(prices)*scale > 1<<53 {
		return digits, 0
	}
	var step int64
	for _, price := range prices {
		step = greatestCommonDivisor(step, int64(math.Round(price*scale)))
	}
	if step <= 1 {
		return digits, 0
	}
	return digits, float64(step) / scale
}

// quotedDecimals is Decimals for a price that may have passed through single precision, as Yahoo's have. That turns
// 129.41 into 129.410004 or 129.41000366210938.
func quotedDecimals(price float64) int {
	const leastNoise = 3 // decimals
	written := Decimals(price)
	for digits := 0; digits <= written-leastNoise; digits++ {
		single := float64(float32(math.Round(price*math.Pow10(digits)) / math.Pow10(digits)))
		if math.Abs(single-price) <= 0.51*math.Pow10(-written)+1e-12*price {
			return digits
		}
	}
	return written
}

func greatestCommonDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
