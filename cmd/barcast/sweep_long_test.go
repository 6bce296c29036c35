//go:build long

package main

import (
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
)

// The markets have no spread, and the gate is not calibrated, so that every trial trades and luck alone decides.
func TestHonestyASweepOfAThousandRarelyFindsAnEdgeInNoise(t *testing.T) {
	search := strings.Fields(`--horizons 1 --gp-lengths 2 --gp-signals 0.1 --gp-noises 1 --calibrate=false
		--risk 0.002 --max-drawdown 1 --deposit 100000
		--grid min_z=0.01:0.1:0.01 --grid stop_atr=3:12:1 --grid target_atr=0.5:5:0.5`)
	search = with(search, "--instruments", "{EURUSD: {spread_floor: 0}}")
	var edges, searches, profits int
	for seed := range uint64(100) {
		bars := simulate.Market{Bars: 3000, Seed: seed}.Generate()
		for i := range bars {
			bars[i].Spread = 0
		}
		s := sweepInto(t, with(search, save(t, "EURUSD", bars))...).findings(t)
		AtLeast(t, "the trials that traded enough", s.Evidence.Trials, 500)
		if s.Winner.Selection.Profit > 0 {
			profits++
		}
		if *s.Evidence.PValue < 0.05 {
			searches++
		}
		if s.Verdict == report.Edge {
			edges++
		}
	}
	t.Logf("of 100 winners, %d made a profit in selection, %d passed the test of the search, and %d had an edge",
		profits, searches, edges)
	AtLeast(t, "the winners with a profit in selection", profits, 50)
	AtMost(t, "the edges", edges, 3)
}
