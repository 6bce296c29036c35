package forecast

import (
	"context"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
)

// keptWindow is the longest window that a promoted network finds whole. Beyond it, it sees empty rows at first.
const keptWindow = 512

// An arrival is the bars that make one row of a network's table, or would if they were usable.
type arrival struct {
	// time is as in a pastRow.
	time int64
	bars []arrivingBar
}

type arrivingBar struct {
	// series is its place among the forecaster's listings.
	series int
	// usable is false during the features' warm-up.
	usable   bool
	features *market.Features
	out      *market.Forecast
}

func (a arrival) usable() bool {
	return slices.ContainsFunc(a.bars, func(bar arrivingBar) bool { return bar.usable })
}

// Forecast implements Forecaster.
func (f *networkForecaster) Forecast(
	_ context.Context, seen int64, rows []market.Features, out []market.Forecast,
) (taken int, err error) {
	bars := make([]arrivingBar, min(len(rows), deviceRows))
	arrivals := make([]arrival, len(bars))
	for i := range bars {
		bars[i] = arrivingBar{usable: seen+int64(i) >= market.WarmUp, features: &rows[i], out: &out[i]}
		arrivals[i] = arrival{rows[i].Time, bars[i : i+1]}
	}
	return f.take(arrivals)
}

// ForecastFrames implements Joint.
func (f *networkForecaster) ForecastFrames(
	_ context.Context, frames []market.Frame, out [][]market.Forecast,
) (taken int, err error) {
	arrivals := make([]arrival, min(len(frames), deviceRows))
	for i := range arrivals {
		arrivals[i] = arrival{frames[i].Closes - 1, make([]arrivingBar, len(frames[i].Nodes))}
		for n := range frames[i].Nodes {
			node := &frames[i].Nodes[n]
			arrivals[i].bars[n] = arrivingBar{node.Series, node.Seen >= market.WarmUp, &node.Features, &out[i][n]}
		}
	}
	return f.take(arrivals)
}

// take takes only arrivals of one kind in a call: those that it merely remembers, since they are not usable or the
// checkpoint was fitted to them; or later ones, which it forecasts from.
func (f *networkForecaster) take(arrivals []arrival) (taken int, err error) {
	defer f.forget()
	isForecast := func(a arrival) bool { return a.usable() && !f.current.fitted(a.time) }
	forecasts := isForecast(arrivals[0])
	if other := slices.IndexFunc(arrivals, func(a arrival) bool { return isForecast(a) != forecasts }); other > 0 {
		arrivals = arrivals[:other]
	}
	if forecasts && !f.state.Warm {
		if err := f.warm(); err != nil {
			return 0, err
		}
	}
	f.state.Table = slices.Grow(f.state.Table, len(arrivals)*f.spec().RowWidth())
	for _, a := range arrivals {
		f.remember(a)
	}
	if !forecasts {
		return len(arrivals), nil
	}
	return len(arrivals), f.forecastLast(arrivals)
}

// remember shows each bar to its predictors, and adds a row to the table if any is usable.
func (f *networkForecaster) remember(a arrival) {
	spec := f.spec()
	row := spec.Rows(f.state.Table)
	table := spec.Pad(f.state.Table, 1)
	past := pastRow{Time: a.time, Units: make([][]float64, spec.NodeCount())}
	for _, bar := range a.bars {
		node := f.nodes[bar.series]
		values := spec.Bar(table, row, node)
		units := spec.Describe(&f.state.Predictors[node], f.listings[bar.series].Series, bar.features, values)
		if bar.usable {
			past.Units[node] = units
		} else {
			clear(values)
		}
	}
	if a.usable() {
		f.state.Table = table
		f.state.Past = append(f.state.Past, past)
	}
}

// forget drops the rows that no checkpoint will need to warm up.
func (f *networkForecaster) forget() {
	f.state.Table = f.spec().Tail(f.state.Table, market.EarlierBars+max(keptWindow, f.spec().History()))
	f.state.Past = f.state.Past[max(len(f.state.Past)-market.EarlierBars, 0):]
}

// warm runs a new checkpoint over the past rows, for its memory. It keeps the forecasts from those that were not
// fitted, for the calibrator.
func (f *networkForecaster) warm() error {
	f.state.Warm = true
	clear(f.state.Earlier)
	if len(f.state.Past) == 0 {
		return nil
	}
	outputs, err := f.current.infer(f.state.Table, len(f.state.Past))
	if err != nil {
		return err
	}
	for row, past := range f.state.Past {
		for node, units := range past.Units {
			if f.current.fitted(past.Time) || len(units) == 0 {
				continue
			}
			forecast := market.Forecast{Raw: make([]market.Moments, len(units))}
			f.current.fill(&forecast, outputs, row, node, units)
			for _, m := range forecast.Raw {
				f.state.Earlier[node] = append(f.state.Earlier[node], m.Mean, m.Variance)
			}
		}
	}
	return nil
}

// forecastLast forecasts from the arrivals that were last remembered.
func (f *networkForecaster) forecastLast(arrivals []arrival) error {
	outputs, err := f.current.infer(f.state.Table, len(arrivals))
	if err != nil {
		return err
	}
	past := f.state.Past[len(f.state.Past)-len(arrivals):]
	for row, a := range arrivals {
		for _, bar := range a.bars {
			if bar.usable {
				f.forecastBar(bar, outputs, row, past[row].Units[f.nodes[bar.series]])
			}
		}
	}
	return nil
}

func (f *networkForecaster) forecastBar(bar arrivingBar, outputs networkOutputs, row int, units []float64) {
	node := f.nodes[bar.series]
	out := bar.out
	out.Checkpoint = f.state.Checkpoint
	out.Earlier = f.state.Earlier[node]
	f.state.Earlier[node] = nil
	out.RunIn = out.Time < int64(max(f.current.manifest.SeenUntil, f.setup.Settings.TrainUntil))
	f.current.fill(out, outputs, row, node, units)
	if !out.Usable() {
		return
	}
	if f.setup.Run.PartOf == "" { // Only a report shows these, and the runs of a sweep's trials have none.
		out.Bars = comingBars(bar.features, f.current.standardisedBars(outputs, row, bar.features))
	}
	if f.setup.Latent > 0 {
		out.Latent = outputs.of(row, node, network.LatentOutput)
	}
}
