package market

import (
	"fmt"
	"math"
)

// Bar is a closed bar of bid prices.
type Bar struct {
	// Time is when it opened, in seconds since 1970.
	Time                   int64
	Open, High, Low, Close float64
	// Volume is NaN where the feed has none.
	Volume float64
	// Spread is in points, and 0 where the feed has none. A point is one unit of the instrument's last digit.
	Spread float64
}

// The prices that exact money can be counted in.
const (
	minPrice = 1e-15
	maxPrice = 1e13
)

// Check refuses a bar that no market could have made.
func (b Bar) Check() error {
	for _, price := range [...]float64{b.Open, b.High, b.Low, b.Close} {
		if !(price >= minPrice && price <= maxPrice) {
			return fmt.Errorf("price %v is not a positive number between %g and %g", price, minPrice, maxPrice)
		}
	}
	switch {
	case b.High < max(b.Open, b.Close) || b.Low > min(b.Open, b.Close):
		return fmt.Errorf("high %v and low %v do not enclose the open and the close", b.High, b.Low)
	case b.Volume < 0 || b.Volume > 1e18:
		return fmt.Errorf("volume %v is out of range", b.Volume)
	case !(b.Spread >= 0 && b.Spread <= 1e9):
		return fmt.Errorf("spread %v is out of range", b.Spread)
	}
	return nil
}

// SmallPrice is the price under which nine decimals hold too few of its digits.
const SmallPrice = 1e-4

// Decimals is how many a price needs, short of the noise of binary fractions. It is at most nine, or for a small
// price as many as hold ten significant digits.
func Decimals(price float64) int {
	most := 9
	if price < SmallPrice && price >= minPrice {
		most -= int(math.Floor(math.Log10(price)))
	}
	for digits := range most {
		scaled := price * math.Pow10(digits)
		if math.Abs(scaled-math.Round(scaled)) <= 1e-12*scaled {
			return digits
		}
	}
	return most
}

// Digits is the most Decimals of its prices.
func (b Bar) Digits() int {
	return max(Decimals(b.Open), Decimals(b.High), Decimals(b.Low), Decimals(b.Close))
}

// Same is equality, under which a missing volume equals a missing volume.
func (b Bar) Same(other Bar) bool {
	if math.IsNaN(b.Volume) && math.IsNaN(other.Volume) {
		b.Volume = 0
		other.Volume = 0
	}
	return b == other
}
