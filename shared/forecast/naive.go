package forecast

import (
	"context"

	"github.com/barcast/barcast/shared/market"
)

// naive is the random walk: no drift, and the recent variance.
var naive = Model{
	Name:      "naive",
	Stateless: true,
	Resolve:   noSizes,
	WarmUp:    featuresWarmUp,
	Open: func(_ context.Context, setup Setup) (Forecaster, error) {
		return randomWalk{horizons: setup.Settings.Horizons}, nil
	},
}

type randomWalk struct{ horizons []int }

func (w randomWalk) Forecast(
	_ context.Context, seen int64, rows []market.Features, out []market.Forecast,
) (int, error) {
	for i := range rows {
		if seen+int64(i) >= market.WarmUp && rows[i].WalkVariance > 0 {
			out[i].Made = true
			for h, horizon := range w.horizons {
				out[i].SetMean(h, horizon, 0)
			}
		}
	}
	return len(rows), nil
}

func (randomWalk) Save() ([]byte, error) { return nil, nil }

func (randomWalk) Close() {}
