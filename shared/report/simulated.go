package report

import (
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/simulate"
)

// DemoMarket is the one that `barcast demo` runs on.
var DemoMarket = simulate.Market{Bars: 15000, Seed: 1, Edge: 0.3}

// DemoSymbol begins the name of every series that the demo makes.
const DemoSymbol = "SIMULATED"

// HasSimulated reports whether some series include one of the demo's. It knows the demo's file under any name.
func HasSimulated(series []archive.History) bool {
	start := DemoMarket
	start.Bars = 1
	first := start.Generate()[0]
	return slices.ContainsFunc(series, func(h archive.History) bool {
		return strings.HasPrefix(strings.ToUpper(h.Symbol), DemoSymbol) ||
			h.FirstPrice == first.Close && h.Count() == DemoMarket.Bars
	})
}
