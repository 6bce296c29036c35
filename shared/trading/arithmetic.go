package trading

import (
	"math"
	"math/bits"
)

// Every bar of every account passes through these. Each gives just what its slower twin in package math or udecimal
// does.

var powersOfTen = func() (powers [256]float64) {
	for i := range powers {
		powers[i] = math.Pow10(int(int8(i)))
	}
	return powers
}()

// powerOfTen is math.Pow10 for an exponent from -128 to 127.
func powerOfTen(exponent int) float64 { return powersOfTen[uint8(exponent)] }

// whole is math.Round as an integer. To add a full half would carry the number just under a half up to one.
func whole(x float64) int64 {
	const underHalf = 0.49999999999999994
	if x < 0 {
		return int64(float64(x) - underHalf)
	}
	return int64(float64(x) + underHalf) // The conversion keeps a product from being fused with the sum.
}

// unitsInCent is how many of the units of a Price times those of Lots make a hundredth.
const unitsInCent = 1e13

// convertProduct is convert for the product of a move, a size and a whole contract size, in integers. It reports false
// where those are too small to hold it, or the rate is of another form.
func (r rate) convertProduct(move Price, lots Lots, contract uint64) (Money, bool) {
	overflow, units := bits.Mul64(uint64(lots), contract)
	if overflow != 0 || lots < 0 || contract == 0 || r.exponent != 0 {
		return 0, false
	}
	high, low := bits.Mul64(uint64(max(move, -move)), units)
	var cents uint64
	fits := false
	switch {
	case r.multiplier == r.divisor:
		cents, fits = roundedQuotient(high, low, unitsInCent)
	case r.multiplier == unitPrice && r.divisor > 0 && r.divisor < 1e14:
		cents, fits = roundedQuotient(high, low, uint64(r.divisor)*uint64(unitsInCent/unitPrice))
	case r.divisor == unitPrice && r.multiplier > 0 && high == 0:
		high, low = bits.Mul64(low, uint64(r.multiplier))
		if high < uint64(unitPrice) {
			converted, _ := bits.Div64(high, low, uint64(unitPrice))
			cents, fits = roundedQuotient(0, converted, unitsInCent)
		}
	}
	if move < 0 {
		return -Money(cents), fits
	}
	return Money(cents), fits
}

// roundedQuotient divides a number of 128 bits, and takes a half upwards. It reports false for more than maxMoney.
func roundedQuotient(high, low, divisor uint64) (uint64, bool) {
	if high >= divisor {
		return 0, false
	}
	quotient, remainder := bits.Div64(high, low, divisor)
	if quotient >= uint64(maxMoney) {
		return 0, false
	}
	if remainder >= divisor-remainder {
		quotient++
	}
	return quotient, true
}
