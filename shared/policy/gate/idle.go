package gate

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

// Ignores implements policy.Idler.
func (g *gate) Ignores(row *market.Calibrated) bool {
	if !row.Usable() {
		return true
	}
	forecast := &row.Horizons[g.index]
	return math.Abs(forecast.Mean)/math.Sqrt(forecast.Variance) < g.MinZ
}
