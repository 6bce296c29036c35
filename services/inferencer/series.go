package inferencer

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// seriesWork drives the forecaster of one series, for one attempt.
type seriesWork struct {
	service *Service
	run     bus.Run
	series  market.Listing
	model   forecast.Model
	state   state

	// forecaster is opened once the state has been recovered. promoter is nil unless its model is trained.
	forecaster forecast.Forecaster
	promoter   *promoter
}

// forecast is the work of forecasting one series of a run.
func (s *Service) forecast(run bus.Run, series market.Listing) runner.Work {
	// The snapshot of a stateless model is only its count of bars.
	if model, err := forecast.Find(run.Settings.Name); err == nil && model.Stateless {
		return newWork(s, run, series, func(whole *state) *int64 { return &whole.Bars })
	}
	return newWork(s, run, series, func(whole *state) *state { return whole })
}

// newWork takes a function that picks the part of the state that goes into snapshots.
func newWork[State any](s *Service, run bus.Run, series market.Listing, stored func(*state) *State) runner.Work {
	type machine = runner.Machine[market.Features, market.Forecast, State]
	return runner.Run(s.Host, run.Topic(bus.Forecasts, series.Series), func(ctx context.Context) (machine, error) {
		model, err := forecast.Find(run.Settings.Name)
		if err != nil {
			return machine{}, fault.Permanent(err)
		}
		w := &seriesWork{service: s, run: run, series: series, model: model}
		described := forecast.Describe(run.Settings.Model, run.Latent)
		m := machine{
			Inputs:         []bus.Topic{run.Feeder().Topic(bus.Features, series.Series)},
			Shared:         run.FeaturesFrom != "",
			In:             forecast.FeatureSchema(run.Settings.Run),
			Out:            wire.Forecasts(described),
			Flow:           run.Flow(),
			State:          stored(&w.state),
			Step:           w.step,
			BeforeSnapshot: w.save,
			Restore:        func(r runner.Recovery[market.Forecast]) error { return w.open(ctx, r.Notes) },
			Report:         w.report,
			Close:          w.close,
		}
		if model.Trained {
			// Only these forecasts have the coming bars, which a report reads from their archive.
			m.Archived = wire.Forecasts(forecast.Describe(run.Settings.Model, 0))
			m.EndsMessage = endsMessage
			m.BeginMessage = func(ctx context.Context) (string, error) {
				return w.promoter.decide(ctx, w.state.Bars)
			}
		}
		return m, nil
	})
}

// endsMessage marks the row at a change of checkpoint, which is far larger than the others.
func endsMessage(row *market.Forecast) bool { return row.Earlier != nil }

// open makes the forecaster from the recovered state. The notes are those of the last message that was published.
func (w *seriesWork) open(ctx context.Context, notes string) error {
	saved, err := w.state.saved()
	if err != nil {
		return err
	}
	setup := w.service.setup(w.run, saved)
	setup.Listing = w.series
	forecaster, err := w.model.Open(ctx, setup)
	if err != nil {
		return err
	}
	w.forecaster = forecaster
	if !w.model.Trained {
		return nil
	}
	w.promoter = &promoter{host: w.service.Host, run: w.run, network: forecaster.(forecast.Switcher)}
	return w.promoter.start(ctx, w.series.Series, notes)
}

func (w *seriesWork) step(
	ctx context.Context, _ int, rows []market.Features, out []market.Forecast,
) (int, []market.Forecast, error) {
	if w.promoter != nil {
		count, err := w.promoter.advance(ctx, w.state.Bars, len(rows), func(row int) int64 { return rows[row].Time })
		if err != nil {
			return 0, nil, err
		}
		rows = rows[:count]
	}
	before := len(out)
	out = market.AppendForecasts(out, rows, len(w.run.Settings.Horizons))
	taken, err := w.forecaster.Forecast(ctx, w.state.Bars, rows, out[before:])
	if err != nil {
		return 0, nil, err
	}
	w.state.Bars += int64(taken)
	return taken, out[:before+taken], nil
}

// save brings the state up to date for a snapshot.
func (w *seriesWork) save() error {
	saved, err := w.forecaster.Save()
	if err != nil {
		return err
	}
	w.state = state{Bars: w.state.Bars, Saved: saved}
	if w.promoter != nil {
		w.promoter.forgetChanges(w.state.Bars)
	}
	return nil
}

func (w *seriesWork) report(progress *runner.Progress, count int64) error {
	detail := Detail{Device: "CPU"}
	if w.promoter != nil {
		detail = w.promoter.detail()
	}
	if plugin, asks := w.forecaster.(forecast.Troubled); asks {
		detail.Refused = plugin.Trouble()
	}
	return runner.Report(progress, count, 0, detail)
}

func (w *seriesWork) close() {
	if w.forecaster != nil {
		w.forecaster.Close()
	}
}
