package forecast

import (
	"context"
	"math"
	"runtime"

	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/parallel"
	"github.com/barcast/barcast/shared/forecast/gp"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// gaussianProcess is fitted afresh at every bar, to a window of the bars before it. Package gp has its mathematics.
var gaussianProcess = Model{
	Name:       "gp",
	ReportsFit: true,
	Resolve:    oneHorizon,
	WarmUp:     func(s settings.Run) int { return gp.Span(s.GP, s.Horizons[0]) - 1 },
	Open:       openGP,
}

// gpState is the last bars: their log closes, and what else the process may take as inputs.
type gpState struct {
	Logs   []float64
	Extras []gp.Extras
}

type rollingGP struct {
	state gpState
	// span is how many bars a fit reads.
	span int
	// fitters has one for each core.
	fitters []gp.Fitter
	claim   memory.Claim
}

func openGP(_ context.Context, setup Setup) (Forecaster, error) {
	s := setup.Settings
	r := &rollingGP{span: gp.Span(s.GP, s.Horizons[0]), fitters: make([]gp.Fitter, runtime.GOMAXPROCS(0))}
	if err := restore(setup.Saved, &r.state); err != nil {
		return nil, err
	}
	if err := r.claim.Take(memory.Host(), len(r.fitters)*gp.Bytes(s.GP)); err != nil {
		return nil, explainShortage(err, "lower --gp-window")
	}
	for i := range r.fitters {
		r.fitters[i] = gp.New(s.GP, s.Horizons[0])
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
	parts := min(len(r.fitters), len(rows))
	parallel.Do(parts, func(part int) {
		for i := part * len(rows) / parts; i < (part+1)*len(rows)/parts && ctx.Err() == nil; i++ {
			end := known + i + 1
			if start := end - r.span; start >= 0 {
				o := &out[i]
				o.Raw[0], o.Fit, o.Made = r.fitters[part].Forecast(state.Logs[start:end], state.Extras[start:end])
			}
		}
	})
	spent := max(len(state.Logs)-r.span, 0)
	state.Logs = state.Logs[spent:]
	state.Extras = state.Extras[spent:]
	return len(rows), ctx.Err()
}

func (r *rollingGP) Save() ([]byte, error) { return save(&r.state) }

func (r *rollingGP) Close() { r.claim.Release() }
