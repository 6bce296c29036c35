package calibration

import (
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/barcast/barcast/shared/market"
)

// student is the distribution that errors are taken to have before any have been seen. Its variance is a little over
// 1, since the spread is in doubt then too.
var student = distuv.StudentsT{Sigma: 0.8, Nu: 4.5}

// symmetric makes a shape from the size at each knot, counted outward from the median.
func symmetric(size func(k int) float64) *market.Shape {
	var shape market.Shape
	for k := 1; k <= market.MiddleKnot; k++ {
		shape[market.MiddleKnot+k] = float32(size(k))
		shape[market.MiddleKnot-k] = float32(-size(k))
	}
	return &shape
}

func normalSize(k int) float64 { return float64(k) / market.KnotsPerScore }

func studentSize(k int) float64 { return -student.Quantile(tailChances[k]) }

var (
	normalShape  = symmetric(normalSize)
	studentShape = symmetric(studentSize)
	// firstShape is that of the forecasts that are not yet conformal. Its bands are normal, and its tails Student's.
	firstShape = symmetric(func(k int) float64 {
		if k <= 2*market.KnotsPerScore {
			return normalSize(k)
		}
		return studentSize(k)
	})
)
