package inferencer

import (
	"context"
	"math"
	"runtime"
	"sync"

	"github.com/barcast/barcast/services/inferencer/gp"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// window is a GP's last bars: their log closes, and what else it may take as inputs.
type window struct {
	Logs   []float64
	Extras []gp.Extras
}

// A fitter forecasts from a span of a window, which ends before some bar.
type fitter func(w *window, end int) (market.Moments, market.Fit, bool)

func newFitter(s settings.GP, horizon int) (_ fitter, span int) {
	if s.Inputs() > 1 {
		f := gp.NewDense(s, horizon)
		return func(w *window, end int) (market.Moments, market.Fit, bool) {
			return f.Forecast(w.Logs[end-span:end], w.Extras[end-span:end])
		}, f.Span()
	}
	f := gp.NewFitter(s, horizon)
	return func(w *window, end int) (market.Moments, market.Fit, bool) { return f.Forecast(w.Logs[end-span : end]) }, f.Span()
}

// gpMachine fits a GP afresh at every bar, on all cores.
func gpMachine(run bus.Run, series market.Series) machine[window] {
	w, fitters, span := &window{}, make([]fitter, runtime.GOMAXPROCS(0)), 0
	for i := range fitters {
		fitters[i], span = newFitter(run.Settings.GP, run.Settings.Horizons[0])
	}
	m := newMachine(run, series, w)
	m.Step = func(ctx context.Context, _ int, rows []market.Features, out []market.Forecast) (int, []market.Forecast, error) {
		known := len(w.Logs)
		for i := range rows {
			w.Logs, w.Extras = append(w.Logs, math.Log(rows[i].Close)), append(w.Extras, gp.NewExtras(&rows[i].Context))
		}
		out, added := passOn(rows, out)
		fit := func(part, parts int) {
			for i := part * len(rows) / parts; i < (part+1)*len(rows)/parts && ctx.Err() == nil; i++ {
				if end := known + i + 1; end >= span {
					added[i].Raw[0], added[i].Fit, added[i].Made = fitters[part](w, end)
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
		keep := max(len(w.Logs)-span, 0)
		w.Logs, w.Extras = w.Logs[keep:], w.Extras[keep:]
		return len(rows), out, ctx.Err()
	}
	return m
}
