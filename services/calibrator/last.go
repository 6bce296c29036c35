package calibrator

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/calibration"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

// LastRow takes the service's place in a private run whose last forecast is all that is wanted. It calibrates the whole
// of a series, and gives the last row. It publishes and stores nothing, which with many horizons is most of the
// service's work.
func LastRow(ctx context.Context, b *bus.Bus, run bus.Run, series market.Series) (last market.Calibrated, _ error) {
	model := forecast.Describe(run.Settings.Model, run.Latent)
	calibrator := calibration.ForModel(series, model, run.Settings.Calibration)
	calibrator.Unscored = true
	topic := run.Topic(bus.Forecasts, series)
	unreleased := 0
	for batch := range bus.Batches(ctx, b, topic, wire.Forecasts(model), bus.Cursor{}) {
		if batch.Err != nil {
			return last, batch.Err
		}
		for i := range batch.Rows {
			calibrator.Next(&batch.Rows[i], &last)
		}
		unreleased++
		if unreleased < run.Settings.Backlog/2 {
			continue
		}
		unreleased = 0
		if err := b.Release(ctx, topic, batch.Sequence); err != nil {
			return last, err
		}
	}
	return last, nil
}
