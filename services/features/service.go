// Package features turns bars into what the models read. A row uses no bar later than its own.
package features

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.ServeSeries(ctx, "features", func(run bus.Run, series market.Series) []runner.Work {
		build := func(context.Context) (machine, error) { return newMachine(run, series), nil }
		return []runner.Work{runner.Run(h, run.Topic(bus.Features, series), build)}
	})
}

type machine = runner.Machine[market.Bar, market.Features, state]

func newMachine(run bus.Run, series market.Series) machine {
	model := forecast.Describe(run.Settings.Model, 0)
	o := options{timeframe: series.Timeframe, withInputs: model.ReadsInputs, hidden: run.Settings.HideInputs}
	s := &state{}
	step := func(bar *market.Bar, out *market.Features) error {
		if err := s.check(bar); err != nil {
			return fault.Permanent(fmt.Errorf("%s: the bar at %s: %w", series, market.Stamp(bar.Time), err))
		}
		s.next(*bar, o, out)
		return nil
	}
	return machine{
		Inputs: []bus.Topic{run.Topic(bus.Bars, series)},
		In:     wire.Bars,
		Out:    wire.Features(model),
		Flow:   run.Flow(),
		State:  s,
		Step:   runner.Each(step),
	}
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
