package forecast

import (
	"context"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// keptWindow is the longest window that a promoted network finds whole. Beyond it, it sees empty rows at first.
const keptWindow = 512

// networks has a model for each name in package network.
func networks() (all []Model) {
	for _, name := range network.Names() {
		all = append(all, Model{
			Name:        name,
			ReadsInputs: true,
			Trained:     true,
			Resolve:     resolveNetwork,
			WarmUp:      featuresWarmUp,
			Open:        openNetwork,
		})
	}
	return all
}

func resolveNetwork(s *settings.Model) error {
	spec, err := network.Named(s.Name, s.Size, s.Horizons)
	s.Size = spec.Sizes
	s.Horizons = spec.Horizons
	return err
}

// pastBar is what turns the outputs for an earlier bar into a forecast.
type pastBar struct {
	Time       int64
	Volatility float64
}

// networkState is what a networkForecaster saves.
type networkState struct {
	// Table and Past are the last usable bars. A new checkpoint runs over them before it forecasts.
	Table network.Table
	Past  []pastBar
	// Checkpoint is the one in use. It is Warm once it has run over the past bars, and then has Memory.
	Checkpoint string
	Warm       bool
	Memory     []float32
}

// networkForecaster runs a checkpoint over one series.
type networkForecaster struct {
	setup Setup
	state networkState
	// current is the checkpoint in use, and prepared is nil or one that may soon replace it.
	current, prepared *loadedNetwork
}

func openNetwork(ctx context.Context, setup Setup) (Forecaster, error) {
	f := &networkForecaster{setup: setup, state: networkState{Checkpoint: setup.Settings.Checkpoint}}
	err := restore(setup.Saved, &f.state)
	if err != nil {
		return nil, err
	}
	f.current, err = loadNetwork(ctx, setup, f.state.Checkpoint)
	if err != nil {
		return nil, err
	}
	if f.state.Warm {
		if err := f.current.program.Write(backend.Memory, f.state.Memory); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

func (f *networkForecaster) Checkpoint() string { return f.state.Checkpoint }

func (f *networkForecaster) Device() string { return f.current.device.Name() }

func (f *networkForecaster) Prepare(ctx context.Context, id string) (err error) {
	if f.prepared != nil && f.prepared.manifest.ID == id {
		return nil
	}
	f.prepared.close()
	f.prepared, err = loadNetwork(ctx, f.setup, id)
	return err
}

func (f *networkForecaster) Switch(ctx context.Context, id string) error {
	if err := f.Prepare(ctx, id); err != nil {
		return err
	}
	f.current.close()
	f.current = f.prepared
	f.prepared = nil
	f.state.Checkpoint = id
	f.state.Warm = false
	return nil
}

func (f *networkForecaster) Save() (saved []byte, err error) {
	f.state.Memory, err = f.current.program.Read(backend.Memory)
	if err != nil {
		return nil, err
	}
	return save(&f.state)
}

func (f *networkForecaster) Close() {
	f.current.close()
	f.prepared.close()
}

// Forecast takes only rows of one kind in a call: those of the features' warm-up, which it passes over; those that the
// checkpoint was fitted to, which it only remembers; or later ones, which it forecasts.
func (f *networkForecaster) Forecast(
	_ context.Context, seen int64, rows []market.Features, out []market.Forecast,
) (taken int, err error) {
	rows = rows[:min(len(rows), deviceRows)]
	if seen < market.WarmUp {
		return min(len(rows), int(market.WarmUp-seen)), nil
	}
	defer f.forget()
	unfitted := slices.IndexFunc(rows, func(row market.Features) bool { return !f.current.fitted(row.Time) })
	if unfitted != 0 {
		if unfitted > 0 {
			rows = rows[:unfitted]
		}
		f.remember(rows)
		return len(rows), nil
	}
	if !f.state.Warm {
		out[0].Earlier, err = f.warm()
		if err != nil {
			return 0, err
		}
	}
	f.remember(rows)
	return len(rows), f.forecastLast(rows, out)
}

func (f *networkForecaster) remember(rows []market.Features) {
	for i := range rows {
		f.state.Table = f.state.Table.Append(&rows[i].Inputs)
		f.state.Past = append(f.state.Past, pastBar{rows[i].Time, rows[i].Volatility})
	}
}

// forget drops the bars that no checkpoint will need to warm up.
func (f *networkForecaster) forget() {
	f.state.Table = f.state.Table.Tail(market.EarlierBars + max(keptWindow, f.current.manifest.Network.History()))
	f.state.Past = f.state.Past[max(len(f.state.Past)-market.EarlierBars, 0):]
}

// warm runs a new checkpoint over the past bars, for its memory. It returns the forecasts from those
// that were not fitted, for the calibrator.
func (f *networkForecaster) warm() (earlier []float64, err error) {
	f.state.Warm = true
	past := f.state.Past
	if len(past) == 0 {
		return nil, nil
	}
	outputs, err := f.current.infer(f.state.Table, len(past))
	if err != nil {
		return nil, err
	}
	for i, bar := range past {
		if f.current.fitted(bar.Time) {
			continue
		}
		raw, _ := f.current.moments(outputs, i, bar.Volatility)
		for _, m := range raw {
			earlier = append(earlier, m.Mean, m.Variance)
		}
	}
	return earlier, nil
}

// forecastLast forecasts from the rows that were last remembered.
func (f *networkForecaster) forecastLast(rows []market.Features, out []market.Forecast) error {
	outputs, err := f.current.infer(f.state.Table, len(rows))
	if err != nil {
		return err
	}
	unseenFrom := int64(max(f.current.manifest.SeenUntil, f.setup.Settings.TrainUntil))
	for i := range rows {
		row, o := &rows[i], &out[i]
		o.Checkpoint = f.state.Checkpoint
		o.RunIn = row.Time < unseenFrom
		raw, made := f.current.moments(outputs, i, row.Volatility)
		copy(o.Raw[:], raw[:])
		o.Made = made
		if !o.Usable() {
			continue
		}
		o.Bars = comingBars(row, outputs.of(i, network.SeriesOutput))
		if f.setup.Latent > 0 {
			o.Latent = outputs.of(i, network.LatentOutput)
		}
	}
	return nil
}
