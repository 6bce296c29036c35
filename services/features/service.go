// Package features turns bars into what the models read. A row uses no bar later than its own.
package features

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.ServeSeries(ctx, "features", func(run bus.Run, series market.Series) []runner.Work {
		if run.FeaturesFrom != "" {
			return nil
		}
		if len(run.Settings.Sources) > 0 {
			return []runner.Work{observedWork(h, run, series)}
		}
		return []runner.Work{newWork(h, run, series, wire.Bars, (*state).step)}
	})
}

// newWork is the work of making a series' features from rows that hold its bars.
func newWork[In any](
	h *runner.Host, run bus.Run, series market.Series, in wire.Schema[In],
	step func(*state, *In, options, *market.Features) error,
) runner.Work {
	type machine = runner.Machine[In, market.Features, state]
	model := forecast.Describe(run.Settings.Model, 0)
	o := options{timeframe: series.Timeframe, withInputs: model.ReadsInputs, hidden: run.Settings.HideInputs}
	return runner.Run(h, run.Topic(bus.Features, series), func(context.Context) (machine, error) {
		s := &state{}
		return machine{
			Inputs: []bus.Topic{run.Topic(bus.Bars, series)},
			In:     in,
			Out:    forecast.FeatureSchema(run.Settings.Run),
			Flow:   run.Flow(),
			State:  s,
			Step: runner.Each(func(row *In, out *market.Features) error {
				if err := step(s, row, o, out); err != nil {
					return fault.Permanent(fmt.Errorf("%s: %w", series, err))
				}
				return nil
			}),
		}, nil
	})
}

// observedWork is for a run with outside inputs.
func observedWork(h *runner.Host, run bus.Run, series market.Series) runner.Work {
	sources := run.Settings.Sources
	width := extra.Width(sources)
	channels := len(run.Settings.Channels())
	step := func(s *state, row *observed, o options, out *market.Features) error {
		if len(row.outside) != width {
			return fmt.Errorf("the bar at %s has %d outside values, not %d",
				market.Stamp(row.Time), len(row.outside), width)
		}
		out.Extra = s.scaleOutside(sources, row.outside, make([]float32, 0, channels))
		return s.step(&row.Bar, o, out)
	}
	return newWork(h, run, series, observedSchema(sources), step)
}

func (s *state) step(bar *market.Bar, o options, out *market.Features) error {
	if err := s.check(bar); err != nil {
		return fmt.Errorf("the bar at %s: %w", market.Stamp(bar.Time), err)
	}
	s.next(*bar, o, out)
	return nil
}

// check refuses a bar that is malformed, or that does not come after the last.
func (s *state) check(bar *market.Bar) error {
	if err := bar.Check(); err != nil {
		return err
	}
	if s.Bars > 0 && bar.Time <= s.Previous.Time {
		return fmt.Errorf("it follows the bar at %s", market.Stamp(s.Previous.Time))
	}
	return nil
}
