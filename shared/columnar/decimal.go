package columnar

import (
	"math"
	"math/big"
	"strings"
)

// mostDecimalDigits is the precision of the widest decimal type.
const mostDecimalDigits = 76

// decimalDigits is how many digits a signed integer of some bytes can always hold.
func decimalDigits(bytes int) int {
	return min(int(float64(8*bytes-1)*math.Log10(2)), mostDecimalDigits)
}

// appendDecimal writes an integer that stands for itself divided by ten to the power of a scale.
func appendDecimal(text []byte, unscaled *big.Int, scale int32) []byte {
	require(scale >= -mostDecimalDigits && scale <= mostDecimalDigits, "a decimal's scale is out of range")
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if negative {
		text = append(text, '-')
	}
	if scale <= 0 {
		return append(text, digits+strings.Repeat("0", int(-scale))...)
	}
	digits = strings.Repeat("0", max(int(scale)+1-len(digits), 0)) + digits
	point := len(digits) - int(scale)
	return append(text, digits[:point]+"."+digits[point:]...)
}

// twosComplement reads a signed integer whose highest byte comes first.
func twosComplement(bytes []byte) *big.Int {
	value := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0] >= 0x80 {
		value.Sub(value, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return value
}
