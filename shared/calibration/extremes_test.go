package calibration

import (
	"testing"

	"github.com/barcast/barcast/shared/simulate"
)

func TestATouchAllowsForTheMean(t *testing.T) {
	bars := simulate.Market{Bars: 30_000, Seed: 10, Edge: 0.3}.Generate()
	rows := newCalibrator(1).all(forecasts(bars, follows(0.3, 1e-6)))
	var tally tailTally
	for i := 1000; i+1 < len(rows); i++ {
		tally.add(rows[i:i+2], 0, touchDistances[i%len(touchDistances)])
	}
	tally.checkTouches(t, "with an edge", 3)
}
