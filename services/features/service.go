// Package features turns bars into what the models read. A row uses no bar later than its own.
package features

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.ServeSeries(ctx, "features", func(run bus.Run, series market.Series) []runner.Work {
		return []runner.Work{runner.Run(h, run.Topic(bus.Features, series), func(context.Context) (machine, error) {
			return newMachine(run, series), nil
		})}
	})
}

type machine = runner.Machine[market.Bar, market.Features, state]

func newMachine(run bus.Run, series market.Series) machine {
	s, model := &state{}, run.Settings.Forecaster()
	o := options{series.Timeframe, model.IsNetwork(), run.Settings.HideInputs}
	return machine{
		Inputs: []bus.Topic{run.Topic(bus.Bars, series)}, In: wire.Bars, Out: wire.Features(model), Flow: run.Flow(), State: s,
		Step: runner.Each(func(bar *market.Bar, out *market.Features) error {
			err := bar.Check()
			if err == nil && s.Bars > 0 && bar.Time <= s.Previous.Time {
				err = fmt.Errorf("it follows the bar at %s", market.Stamp(s.Previous.Time))
			}
			if err != nil {
				return fault.Permanent(fmt.Errorf("%s: the bar at %s: %w", series, market.Stamp(bar.Time), err))
			}
			s.next(*bar, o, out)
			return nil
		}),
	}
}
