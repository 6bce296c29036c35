package inferencer

import (
	"context"
	"math"
	"runtime"
	"sync"

	"github.com/barcast/barcast/services/inferencer/gp"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
)

// gpMachine fits a GP afresh at every bar, on all cores. Its state is the last log closes.
func gpMachine(run bus.Run, series market.Series) machine[[]float64] {
	m := newMachine(run, series, new([]float64))
	fitters := make([]*gp.Fitter, runtime.GOMAXPROCS(0))
	for i := range fitters {
		fitters[i] = gp.NewFitter(run.Settings.GP, run.Settings.Horizons[0])
	}
	span := fitters[0].Span()
	m.Step = func(ctx context.Context, _ int, rows []market.Features, out []market.Forecast) (int, []market.Forecast, error) {
		logs, known := *m.State, len(*m.State)
		for i := range rows {
			logs = append(logs, math.Log(rows[i].Close))
		}
		out, added := passOn(rows, out)
		fit := func(part, parts int) {
			for i := part * len(rows) / parts; i < (part+1)*len(rows)/parts && ctx.Err() == nil; i++ {
				if end := known + i + 1; end >= span {
					added[i].Raw[0], added[i].Fit, added[i].Made = fitters[part].Forecast(logs[end-span : end])
				}
			}
		}
		var group sync.WaitGroup
		parts := min(len(fitters), len(rows))
		for part := 1; part < parts; part++ {
			group.Go(func() { fit(part, parts) })
		}
		fit(0, parts)
		group.Wait()
		*m.State = logs[max(len(logs)-span, 0):]
		return len(rows), out, ctx.Err()
	}
	return m
}
