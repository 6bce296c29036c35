package inferencer

import (
	"cmp"
	"context"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
)

// outletsAtOnce is how many series' subjects or archives are written at a time.
const outletsAtOnce = 16

func (w *jointWork) eachOutlet(do func(series int, o *outlet) error) error {
	var group fault.Group
	group.SetLimit(outletsAtOnce)
	for series, o := range w.outlets {
		group.Go(func() error { return do(series, o) })
	}
	return group.Wait()
}

// deliver forecasts the frames that have been committed, and returns once each series' subject has its forecasts.
func (w *jointWork) deliver(ctx context.Context) error {
	made := w.joiner.collect()
	blanks := w.blankForecasts(made)
	var frames []market.Frame
	var out [][]market.Forecast
	for i, one := range made {
		if !one.late {
			frames = append(frames, one.Frame)
			out = append(out, blanks[i])
		}
	}
	if err := w.forecastFrames(ctx, frames, out); err != nil {
		return err
	}
	for i, one := range made {
		for n := range one.Nodes {
			o := w.outlets[one.Nodes[n].Series]
			o.rows = append(o.rows, blanks[i][n])
		}
	}
	return w.eachOutlet(func(series int, o *outlet) error {
		if err := o.send(ctx, w.joiner.Series[series].Ended); err != nil || len(o.rows) < archive.PartRows {
			return err
		}
		return o.store(ctx)
	})
}

// blankForecasts gives a forecast that is not made for each node of some frames.
func (w *jointWork) blankForecasts(made []joined) [][]market.Forecast {
	var rows []market.Features
	for _, one := range made {
		for n := range one.Nodes {
			rows = append(rows, one.Nodes[n].Features)
		}
	}
	all := market.AppendForecasts(nil, rows, len(w.run.Settings.Horizons))
	blanks := make([][]market.Forecast, len(made))
	for i, one := range made {
		blanks[i] = slices.Clip(all[:len(one.Nodes)])
		all = all[len(one.Nodes):]
	}
	return blanks
}

func (w *jointWork) forecastFrames(ctx context.Context, frames []market.Frame, out [][]market.Forecast) error {
	// A walk-forward's schedule goes by opening times. A frame's is that of the run's shortest bar.
	shortest := slices.MinFunc(w.joiner.listings, func(a, b market.Listing) int {
		return cmp.Compare(a.Timeframe, b.Timeframe)
	})
	opens := func(frame int) int64 { return frames[frame].Closes - int64(shortest.Timeframe) }
	for len(frames) > 0 {
		count, err := w.promoter.advance(ctx, w.delivered, len(frames), opens)
		if err != nil {
			return err
		}
		taken, err := w.forecaster.ForecastFrames(ctx, frames[:count], out[:count])
		if err != nil {
			return err
		}
		w.delivered += int64(taken)
		frames = frames[taken:]
		out = out[taken:]
	}
	return nil
}
