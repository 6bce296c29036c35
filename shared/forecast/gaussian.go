package forecast

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/parallel"
	"github.com/barcast/barcast/shared/forecast/gp"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// gaussianProcess is fitted afresh at every bar, to a window of the bars before it, once for each horizon. Package
// gp has its mathematics.
var gaussianProcess = Model{
	Name:       "gp",
	ReportsFit: true,
	Resolve:    noSizes,
	WarmUp:     func(s settings.Run) int { return gp.Span(s.GP, slices.Max(s.Horizons)) - 1 },
	Open:       openGP,
}

// gpState is the last bars: their log closes, and what else the process may take as inputs.
type gpState struct {
	Logs   []float64
	Extras []gp.Extras
}

type rollingGP struct {
	state gpState
	// spans is how many bars a fit reads, for each horizon.
	spans []int
	// fitters has, for each core, one for each horizon.
	fitters [][]gp.Fitter
	claim   memory.Claim
}

func openGP(_ context.Context, setup Setup) (Forecaster, error) {
	s := setup.Settings
	r := &rollingGP{fitters: make([][]gp.Fitter, runtime.GOMAXPROCS(0))}
	if err := restore(setup.Saved, &r.state); err != nil {
		return nil, err
	}
	if err := r.claim.Take(memory.Host(), len(r.fitters)*len(s.Horizons)*gp.Bytes(s.GP)); err != nil {
		return nil, explainShortage(err, "lower --gp-window")
	}
	for _, horizon := range s.Horizons {
		r.spans = append(r.spans, gp.Span(s.GP, horizon))
		for core := range r.fitters {
			r.fitters[core] = append(r.fitters[core], gp.New(s.GP, horizon))
		}
	}
	return r, nil
}

func (r *rollingGP) Forecast(ctx context.Context, _ int64, rows []market.Features, out []market.Forecast) (int, error) {
	state := &r.state
	known := len(state.Logs)
	for i := range rows {
		state.Logs = append(state.Logs, math.Log(rows[i].Close))
		state.Extras = append(state.Extras, gp.NewExtras(&rows[i].Context))
	}
	longest := slices.Max(r.spans)
	// Each core takes the next row, since other stages may have some of its time.
	var taken atomic.Int64
	parallel.Do(min(len(r.fitters), len(rows)), func(core int) {
		for i := int(taken.Add(1)) - 1; i < len(rows) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
			if end := known + i + 1; end >= longest {
				r.fit(r.fitters[core], end, &out[i])
			}
		}
	})
	spent := max(len(state.Logs)-longest, 0)
	state.Logs = state.Logs[spent:]
	state.Extras = state.Extras[spent:]
	return len(rows), ctx.Err()
}

// fit forecasts from the bar before an index of the state. The row's Fit is that of the shortest horizon that has one.
func (r *rollingGP) fit(fitters []gp.Fitter, end int, out *market.Forecast) {
	for h, span := range r.spans {
		moments, fit, ok := fitters[h].Forecast(r.state.Logs[end-span:end], r.state.Extras[end-span:end])
		out.Raw[h] = moments
		if ok && !out.Made {
			out.Fit = fit
			out.Made = true
		}
	}
}

func (r *rollingGP) Save() ([]byte, error) { return save(&r.state) }

func (r *rollingGP) Close() { r.claim.Release() }
