package normal

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestTheTableAgreesWithTheFormulas(t *testing.T) {
	for z := -6.0; z < 6; z += 0.0013 {
		cdf, pdf := CDFAndPDF(z)
		Near(t, "the CDF over the formula's", cdf/CDF(z), 1, 1e-9)
		Near(t, "the density over the formula's", pdf/PDF(z), 1, 1e-9)
	}
}

func TestQuantileInvertsCDF(t *testing.T) {
	for _, level := range []float64{1e-6, 0.001, 0.3, 0.5, 0.999} {
		Near(t, "the level", CDF(Quantile(level))/level, 1, 1e-9)
	}
}
