package trading

import (
	"math"
	"strconv"
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/barcast/barcast/shared/market"
)

// Price is a price, or a distance between prices, as a whole number. At Scale 0 it is billionths of the quote currency.
type Price int64

// Lots is a size as a whole number. At Scale 0 it is millionths of a lot.
type Lots int64

// Scale moves the decimal point of a series' prices and sizes, so that both fit in 64 bits whether a coin costs 2e-9
// or 1.6e9. It is 0 for ordinary prices. A Price counts units of 10^-(9+Scale), and Lots units of 10^(Scale-6), so
// their product has the same unit at every scale.
type Scale int64

const (
	priceDecimals = 9
	lotDecimals   = 6
	// maxPrice is where prices stop growing, so that the sum of two cannot wrap around.
	maxPrice = 4e18
	// largePrice is the least that needs a negative scale, for room to rise and for small enough sizes.
	largePrice = 1e7
)

// scaleFor is the scale that suits prices of some size. An unknown price, which is zero, is taken to be ordinary.
func scaleFor(price float64) Scale {
	switch {
	case price >= largePrice:
		return Scale(4 - math.Floor(math.Log10(price)))
	case price > 0 && price < market.SmallPrice:
		return Scale(-math.Floor(math.Log10(price)))
	default:
		return 0
	}
}

// Price rounds a price to the scale's unit.
func (s Scale) Price(price float64) Price {
	return Price(whole(min(price*powerOfTen(priceDecimals+int(s)), maxPrice)))
}

// PriceFloat is for ratios and limits, never for what is booked.
func (s Scale) PriceFloat(p Price) float64 { return float64(p) / powerOfTen(priceDecimals+int(s)) }

// PriceText writes a price exactly, in plain decimals.
func (s Scale) PriceText(p Price) string { return decimalText(int64(p), priceDecimals+int(s)) }

// Lots rounds a size to the scale's unit.
func (s Scale) Lots(lots float64) Lots {
	return Lots(whole(lots * powerOfTen(lotDecimals-int(s))))
}

// LotsFloat is for ratios and limits, never for what is booked.
func (s Scale) LotsFloat(l Lots) float64 {
	if s > lotDecimals {
		return float64(l) * powerOfTen(int(s)-lotDecimals)
	}
	return float64(l) / powerOfTen(lotDecimals-int(s))
}

// LotsText writes a size exactly, in plain decimals.
func (s Scale) LotsText(l Lots) string { return decimalText(int64(l), lotDecimals-int(s)) }

// decimalText writes units times 10^-decimals, without trailing zeros after the point.
func decimalText(units int64, decimals int) string {
	text := strconv.FormatInt(max(units, -units), 10)
	switch {
	case units == 0:
		return text
	case decimals <= 0:
		text += strings.Repeat("0", -decimals)
	default:
		text = strings.Repeat("0", max(decimals+1-len(text), 0)) + text
		point := len(text) - decimals
		text = strings.TrimSuffix(text[:point]+"."+strings.TrimRight(text[point:], "0"), ".")
	}
	if units < 0 {
		return "-" + text
	}
	return text
}

// decimal ignores the scale, which cancels in the product of a price and a size.
func (p Price) decimal() udecimal.Decimal { return udecimal.MustFromInt64(int64(p), priceDecimals) }

func (l Lots) decimal() udecimal.Decimal { return udecimal.MustFromInt64(int64(l), lotDecimals) }

// decimalOf rounds a setting to some decimals.
func decimalOf(value float64, decimals uint8) udecimal.Decimal {
	return udecimal.MustFromInt64(int64(math.Round(value*math.Pow10(int(decimals)))), decimals)
}

// timesPowerOfTen multiplies an amount by 10^exponent. The exponent lies between -18 and 18.
func timesPowerOfTen(amount udecimal.Decimal, exponent Scale) udecimal.Decimal {
	switch {
	case exponent > 0:
		return amount.Mul64(uint64(math.Pow10(int(exponent))))
	case exponent < 0:
		return amount.Mul(udecimal.MustFromInt64(1, uint8(-exponent)))
	default:
		return amount
	}
}

// PriceOf rounds an ordinary price, which has Scale 0. Where there is an instrument, use its own Price.
func PriceOf(price float64) Price { return Scale(0).Price(price) }

// LotsOf rounds a size at Scale 0. Where there is an instrument, use its own Lots.
func LotsOf(lots float64) Lots { return Scale(0).Lots(lots) }

// String writes an ordinary price, for tests and debugging. Use PriceText for anything that a user sees.
func (p Price) String() string { return Scale(0).PriceText(p) }

// String writes a size at Scale 0, for tests and debugging. Use LotsText for anything that a user sees.
func (l Lots) String() string { return Scale(0).LotsText(l) }
