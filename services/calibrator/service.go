// Package calibrator is the service that calibrates each series' forecasts, and watches the coverage of their bands.
package calibrator

import (
	"context"
	"strconv"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/calibration"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/wire"
)

type machine = runner.Machine[market.Forecast, market.Calibrated, calibration.State]

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.ServeSeries(ctx, "calibrator", func(run bus.Run, series market.Series) []runner.Work {
		if run.Trains {
			return nil
		}
		build := func(context.Context) (machine, error) { return newMachine(h, run, series), nil }
		return []runner.Work{runner.Run(h, run.Topic(bus.Calibrated, series), build)}
	})
}

func newMachine(h *runner.Host, run bus.Run, series market.Series) machine {
	model := forecast.Describe(run.Settings.Model, run.Latent)
	calibrator := calibration.ForModel(series, model, run.Settings.Calibration)
	calibrator.OnAlarm = func(horizon int, bar int64) {
		h.Log.Warn("coverage is drifting",
			"run", run.Name, "series", series.String(), "horizon", horizon, "bar", market.Stamp(bar))
	}
	return machine{
		Inputs:   []bus.Topic{run.Topic(bus.Forecasts, series)},
		In:       wire.Forecasts(model),
		Out:      wire.Calibrated(model),
		Archived: wire.Calibrated(forecast.Describe(run.Settings.Model, 0)),
		Flow:     run.MergedFlow(),
		State:    &calibrator.State,
		Step: runner.Each(func(in *market.Forecast, out *market.Calibrated) error {
			calibrator.Next(in, out)
			return nil
		}),
		Report: func(p *runner.Progress, count int64) error { return report(p, count, calibrator.Status()) },
	}
}

func report(p *runner.Progress, count int64, horizons []scores.Horizon) error {
	for _, h := range horizons {
		if h.Forecasts == 0 {
			continue
		}
		horizon := strconv.Itoa(h.Horizon)
		metrics.Coverage.Set(p.Key, h.Calibrated.Coverage68, horizon, "68")
		metrics.Coverage.Set(p.Key, h.Calibrated.Coverage95, horizon, "95")
		metrics.Drifting.Set(p.Key, metrics.Flag(h.Drifting), horizon)
	}
	return runner.Report(p, count, 0, horizons)
}
