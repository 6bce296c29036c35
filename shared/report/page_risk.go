package report

import "slices"

// drawnRisk is what page/risk.js reads. A run may have hundreds of horizons, so it has only the first and the last.
func drawnRisk(all *Risk) *Risk {
	if all == nil || len(all.Positions) == 0 {
		return all
	}
	shortest := all.Positions[0].Horizon
	longest := all.Positions[len(all.Positions)-1].Horizon
	between := func(horizon int) bool { return horizon != shortest && horizon != longest }
	positionBetween := func(p PositionRisk) bool { return between(p.Horizon) }
	return &Risk{
		Positions: slices.DeleteFunc(slices.Clone(all.Positions), positionBetween),
		Touch:     slices.DeleteFunc(slices.Clone(all.Touch), func(t TouchScores) bool { return between(t.Horizon) }),
		Account:   all.Account,
	}
}
