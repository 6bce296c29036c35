// Package inferencer turns features into a model's own forecasts. It passes on every bar, forecast or not.
package inferencer

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// Detail is what a series' status says beside its count.
type Detail struct {
	Device     string `json:"device"`
	Checkpoint string `json:"checkpoint,omitempty"`
	// Refused says why the promoted checkpoint is not the one in use.
	Refused string `json:"refused,omitempty"`
}

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.Serve(ctx, "inferencer", func(run bus.Run) (work []runner.Work) {
		if run.Trains {
			return nil
		}
		for _, history := range run.Series {
			work = append(work, forecast(h, run, history.Series))
		}
		if run.Retrains() {
			work = append(work, retrain(h, run))
		}
		return work
	})
}

func forecast(h *runner.Host, run bus.Run, series market.Series) runner.Work {
	switch output := run.Topic(bus.Forecasts, series); run.Settings.Name {
	case market.Naive:
		return runner.Run(h, output, func(context.Context) (machine[int], error) { return walkMachine(run, series), nil })
	case market.GP:
		return runner.Run(h, output, func(context.Context) (machine[window], error) { return gpMachine(run, series), nil })
	default:
		return runner.Run(h, output, func(ctx context.Context) (machine[networkState], error) { return networkMachine(ctx, h, run, series) })
	}
}

type machine[State any] = runner.Machine[market.Features, market.Forecast, State]

func newMachine[State any](run bus.Run, series market.Series, state *State) machine[State] {
	model := run.Model()
	return machine[State]{
		Inputs: []bus.Topic{run.Topic(bus.Features, series)}, In: wire.Features(model), Out: wire.Forecasts(model),
		Flow: run.Flow(), State: state,
		Report: func(p *runner.Progress, count int64) error { return runner.Report(p, count, 0, Detail{Device: "CPU"}) },
	}
}

// walkMachine is the random walk: no drift, and the recent variance. Its state is the count of bars.
func walkMachine(run bus.Run, series market.Series) machine[int] {
	m := newMachine(run, series, new(int))
	m.Step = runner.Each(func(row *market.Features, out *market.Forecast) error {
		*m.State++
		if out.Context = row.Context; *m.State > market.WarmUp && row.WalkVariance > 0 {
			out.Made, out.Raw[0].Variance = true, float64(run.Settings.Horizons[0])*row.WalkVariance
		}
		return nil
	})
	return m
}

// passOn appends a forecast that is not made for each row, and returns those too.
func passOn(rows []market.Features, out []market.Forecast) (all, added []market.Forecast) {
	for i := range rows {
		out = append(out, market.Forecast{Context: rows[i].Context})
	}
	return out, out[len(out)-len(rows):]
}
