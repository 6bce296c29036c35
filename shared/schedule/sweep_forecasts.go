package schedule

import (
	"context"
	"fmt"
	"iter"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/calibration"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/wire"
)

// parts are the rows of a series, a part of its archive at a time. They end at the first error.
type parts[Row any] = iter.Seq2[[]Row, error]

// forecasts gives all the rows of one series of a run that has ended, under some settings of calibration.
func (s *sweeper) forecasts(
	ctx context.Context, run bus.Run, place int, wanted settings.Calibration,
) parts[market.Calibrated] {
	series := run.Series[place].Series
	model := forecast.Describe(run.Settings.Model, 0)
	calibrated := archived(ctx, s.Host, run, place, bus.Calibrated, wire.Calibrated(model))
	if wanted == run.Settings.Calibration {
		return calibrated
	}
	calibrator := calibration.ForModel(series, model, wanted)
	calibrator.Unscored = true
	// The calibrated rows of a network lack the forecasts with which each checkpoint begins, so it archives its own.
	if model.Trained {
		raw := archived(ctx, s.Host, run, place, bus.Forecasts, wire.Forecasts(model))
		return calibrate(calibrator, raw, func(row *market.Forecast) *market.Forecast { return row })
	}
	return calibrate(calibrator, calibrated, func(row *market.Calibrated) *market.Forecast { return &row.Forecast })
}

// archived gives an error if the archive lacks any of the series' rows.
func archived[Row any](
	ctx context.Context, h *runner.Host, run bus.Run, place int, kind bus.Kind, schema wire.Schema[Row],
) parts[Row] {
	topic := run.Topic(kind, run.Series[place].Series)
	return func(yield func([]Row, error) bool) {
		read := 0
		for rows, err := range runner.Archive(h.Store, topic, schema).Parts(ctx) {
			read += len(rows)
			if !yield(rows, err) || err != nil {
				return
			}
		}
		if read < run.Series[place].Count() {
			yield(nil, fault.Permanent(fmt.Errorf("the store lacks %s from row %d on", topic.Key(), read)))
		}
	}
}

// calibrate can be gone through once.
func calibrate[Row any](
	calibrator *calibration.Calibrator, from parts[Row], raw func(*Row) *market.Forecast,
) parts[market.Calibrated] {
	return func(yield func([]market.Calibrated, error) bool) {
		for rows, err := range from {
			calibrated := make([]market.Calibrated, len(rows))
			for i := range rows {
				calibrator.Next(raw(&rows[i]), &calibrated[i])
			}
			if !yield(calibrated, err) {
				return
			}
		}
	}
}
