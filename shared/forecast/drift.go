package forecast

import (
	"context"

	"github.com/barcast/barcast/shared/market"
)

// drift expects the recent mean return to go on. It is a toy, which shows all that a model needs.
var drift = Model{
	Name:    "drift",
	Resolve: noSizes,
	WarmUp:  featuresWarmUp,
	Open: func(_ context.Context, setup Setup) (Forecaster, error) {
		d := &drifter{horizons: setup.Settings.Horizons}
		return d, restore(setup.Saved, &d.mean)
	},
}

type drifter struct {
	horizons []int
	// mean is a moving average of the log returns.
	mean float64
}

func (d *drifter) Forecast(_ context.Context, seen int64, rows []market.Features, out []market.Forecast) (int, error) {
	const weight = 0.05
	for i, row := range rows {
		d.mean += weight * (row.LogReturn - d.mean)
		if seen+int64(i) >= market.WarmUp && row.WalkVariance > 0 {
			out[i].Made = true
			for h, horizon := range d.horizons {
				out[i].SetMean(h, horizon, float64(horizon)*d.mean)
			}
		}
	}
	return len(rows), nil
}

func (d *drifter) Save() ([]byte, error) { return save(&d.mean) }

func (d *drifter) Close() {}
