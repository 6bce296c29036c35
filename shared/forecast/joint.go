package forecast

import (
	"context"

	"github.com/barcast/barcast/shared/market"
)

// Joint forecasts all the series of a run together, one closing time after another. The contract of a Forecaster holds
// for it too, with frames in place of rows.
type Joint interface {
	// ForecastFrames is given the next frames, whose times ascend. It takes at least the first, and says how many it
	// took. out[f][n] belongs to frames[f].Nodes[n], and is filled in as by Forecaster.Forecast.
	//
	// A bar that comes after its frame has been forecast is never shown, so a series' Node.Seen may jump.
	ForecastFrames(ctx context.Context, frames []market.Frame, out [][]market.Forecast) (taken int, err error)
	Save() ([]byte, error)
	Close()
	Checkpoints
}
