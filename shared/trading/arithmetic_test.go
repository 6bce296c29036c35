package trading

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestWholeRoundsAsPackageMathDoes(test *testing.T) {
	Property(test, func(t *rapid.T) {
		half := float64(rapid.Int64Range(-1<<53, 1<<53).Draw(t, "halves")) / 2
		for _, x := range []float64{half, math.Nextafter(half, 0), math.Nextafter(half, 2*half), half / 3} {
			Equal(test, whole(x), int64(math.Round(x)))
		}
	})
}

func TestIntegersConvertAProductAsDecimalsDo(test *testing.T) {
	converted := 0
	Property(test, func(t *rapid.T) {
		// Round numbers often land on half a cent, and the others on no such mark.
		number := func(name string) int64 {
			return rapid.Int64Range(1, 99_999).Draw(t, name) * int64(math.Pow10(rapid.IntRange(0, 9).Draw(t, "zeros")))
		}
		price := Price(number("price"))
		rates := []rate{par, {}, {multiplier: price, divisor: unitPrice}, {multiplier: unitPrice, divisor: price}}
		lots := Lots(number("lots"))
		size := Price(number("move"))
		for _, contract := range []uint64{1, 100, 100_000} {
			for _, r := range rates {
				for _, move := range []Price{size, -size} {
					got, fits := r.convertProduct(move, lots, contract)
					if fits {
						converted++
						Equal(test, got, r.convert(move.decimal().Mul(lots.decimal().Mul64(contract))))
					}
				}
			}
		}
	})
	AtLeast(test, "products that fitted", converted, 100)
}
