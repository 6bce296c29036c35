package inferencer

import (
	"context"
	"math"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

const (
	// keptWindow is the longest window that a promoted network finds whole. Beyond it, it sees empty rows at first.
	keptWindow = 512
	// stepRows is the most bars given to the device at a time.
	stepRows = market.EarlierBars
	// largeNetwork is the weights from which even one stream is worth a GPU.
	largeNetwork = 1 << 19
)

// past is what turns the outputs for an earlier bar into a forecast.
type past struct {
	Time       int64
	Volatility float64
}

type networkState struct {
	Bars int64
	// Table and Past are the last usable bars.
	Table network.Table
	Past  []past
	// Checkpoint is the one in use. It is Warm once it has run over the past bars, and then has Memory.
	Checkpoint string
	Warm       bool
	Memory     []float32
}

// forecaster runs a network over one series.
type forecaster struct {
	networkState
	promoter
	host *runner.Host
	run  bus.Run

	manifest checkpoint.Manifest
	program  backend.Program
	device   string
	streams  int
}

func networkMachine(ctx context.Context, h *runner.Host, run bus.Run, series market.Series) (machine[networkState], error) {
	f := &forecaster{host: h, run: run, networkState: networkState{Checkpoint: run.Settings.Checkpoint}}
	m := newMachine(run, series, &f.networkState)
	m.Archived, m.Step, m.Sync, m.Decide, m.Close = wire.Forecasts(run.Settings.Forecaster()), f.step, f.sync, f.decide, f.close
	m.Bulky = func(row *market.Forecast) bool { return row.Earlier != nil }
	m.Remind = func(notes string) error { return f.remind(ctx, notes) }
	m.Report = func(p *runner.Progress, count int64) error {
		return runner.Report(p, count, 0, Detail{f.device, f.Checkpoint, f.refusal})
	}
	return m, f.watch(ctx, run.Topic(bus.Forecasts, series).Key())
}

func (f *forecaster) close() {
	if f.program != nil {
		f.program.Close()
	}
}

func (f *forecaster) load(ctx context.Context, id string) (*checkpoint.Checkpoint, error) {
	c, err := checkpoint.Load(ctx, f.host.Store, checkpoint.Folder(id))
	if err != nil {
		return nil, err
	}
	return c, c.Fits(f.run.Model())
}

// open puts the state's checkpoint, and its memory, on the device.
func (f *forecaster) open(ctx context.Context) error {
	c, err := f.load(ctx, f.Checkpoint)
	if err != nil {
		return err
	}
	// With no memory, bars do not depend on each other and go side by side.
	if f.streams = stepRows; c.Network.Recurrent() {
		f.streams = 1
	}
	samples, weights := f.streams*len(f.run.Series), 0
	for _, parameter := range c.Network.Parameters() {
		weights += parameter.Size()
	}
	if weights >= largeNetwork {
		samples = math.MaxInt
	}
	device, err := f.host.Device(samples)
	if err != nil {
		return err
	}
	f.close()
	if f.program, err = device.Compile(c.Network.Inference(f.run.Latent > 0), backend.Config{Batch: f.streams}); err != nil {
		return err
	}
	f.manifest, f.device = c.Manifest, device.Name()
	if err := backend.SetWeights(f.program, c.Weights); err != nil || !f.Warm {
		return err
	}
	return f.program.Write(backend.Memory, f.Memory)
}

func (f *forecaster) sync() (err error) {
	f.forgetChanges()
	f.Memory, err = f.program.Read(backend.Memory)
	return err
}

func (f *forecaster) step(ctx context.Context, _ int, rows []market.Features, out []market.Forecast) (int, []market.Forecast, error) {
	rows = f.schedule(rows)
	until, err := f.applyChange(ctx)
	if err != nil {
		return 0, nil, err
	}
	// A call takes only rows of one kind: before the warm-up, before the checkpoint's validation span, or to be forecast.
	rows = rows[:min(int64(len(rows)), until-f.Bars, stepRows)]
	start := slices.IndexFunc(rows, func(row market.Features) bool { return row.Time >= int64(f.manifest.ValidFrom) })
	if f.Bars < market.WarmUp {
		rows = rows[:min(int64(len(rows)), market.WarmUp-f.Bars)]
	} else if start > 0 {
		rows = rows[:start]
	}
	out, added := passOn(rows, out)
	if f.Bars >= market.WarmUp {
		if start == 0 && !f.Warm {
			if added[0].Earlier, err = f.warm(); err != nil {
				return 0, nil, err
			}
		}
		f.remember(rows)
		if start == 0 {
			err = f.forecast(rows, added)
		}
		f.forget()
	}
	f.Bars += int64(len(rows))
	return len(rows), out, err
}

func (f *forecaster) remember(rows []market.Features) {
	for i := range rows {
		f.Table, f.Past = f.Table.Append(&rows[i].Inputs), append(f.Past, past{rows[i].Time, rows[i].Volatility})
	}
}

func (f *forecaster) forget() {
	f.Table = f.Table.Tail(market.EarlierBars + max(keptWindow, f.manifest.Network.History()))
	f.Past = f.Past[max(len(f.Past)-market.EarlierBars, 0):]
}

// infer runs the network over the last bars, and gives each one's outputs.
func (f *forecaster) infer(bars int, visit func(i int, output func(place int) []float32)) error {
	before := f.manifest.Network.History() - 1
	known := f.Table.Tail(before + bars)
	data := backend.Data{Rows: append(network.Table{}.Pad(before+bars-known.Rows()), known...), Stride: 1, Streams: bars}
	for i := range bars {
		data.Positions = append(data.Positions, int32(before+i))
	}
	if err := f.program.Load(data); err != nil {
		return err
	}
	outputs, err := f.program.Run(0, bars/data.Active(f.streams))
	layout := f.program.Plan().Outputs
	for i := 0; i < bars && err == nil; i++ {
		row := outputs[i*layout.Size:]
		visit(i, func(place int) []float32 { return layout.Slots[place].Of(row) })
	}
	return err
}

// moments turns the return head's outputs into log returns. They are not ok in a market that has stood still.
func (f *forecaster) moments(output func(int) []float32, volatility float64) (raw [market.MaxHorizons]market.Moments, ok bool) {
	mean, logStd := output(network.MeanOutput), output(network.LogStdOutput)
	if volatility == 0 || !checkpoint.Finite(mean) || !checkpoint.Finite(logStd) {
		return raw, false
	}
	for h, horizon := range f.manifest.Network.Horizons {
		unit := network.ReturnUnit(volatility, horizon)
		raw[h] = market.Moments{Mean: float64(mean[h]) * unit, Variance: math.Exp(2*float64(logStd[h])) * unit * unit}
	}
	return raw, true
}

// warm runs a new checkpoint over the past bars, for its memory. It returns the forecasts from those
// that were not fitted, for the calibrator.
func (f *forecaster) warm() (earlier []float64, err error) {
	f.Warm = true
	if len(f.Past) == 0 {
		return nil, nil
	}
	err = f.infer(len(f.Past), func(i int, output func(int) []float32) {
		if f.Past[i].Time >= int64(f.manifest.ValidFrom) {
			raw, _ := f.moments(output, f.Past[i].Volatility)
			for _, m := range raw {
				earlier = append(earlier, m.Mean, m.Variance)
			}
		}
	})
	return earlier, err
}

func (f *forecaster) forecast(rows []market.Features, out []market.Forecast) error {
	unseenFrom := int64(max(f.manifest.SeenUntil, f.run.Settings.TrainUntil))
	return f.infer(len(rows), func(i int, output func(int) []float32) {
		row, o := &rows[i], &out[i]
		o.Checkpoint, o.RunIn = f.Checkpoint, row.Time < unseenFrom
		if o.Raw, o.Made = f.moments(output, row.Volatility); o.Usable() {
			if o.Bars = comingBars(row, output(network.SeriesOutput)); f.run.Latent > 0 {
				o.Latent = output(network.LatentOutput)
			}
		}
	})
}

// comingBars turns standardised bar values into market.ComingValues. Each bar opens at the close before it.
func comingBars(row *market.Features, series []float32) (bars []float32) {
	open := row.Close
	for z := range slices.Chunk(series, market.BarValues) {
		var v [market.BarValues]float32
		for i := range v {
			if v[i] = z[i]*row.Std[i] + row.Mean[i]; row.Missing&(1<<i) != 0 && row.Std[i] == 0 {
				v[i] = float32(math.NaN()) // the feed has not had this value, so it has no units
			}
		}
		body, upper, lower, volume := v[0], v[1], v[2], v[3]
		at := func(move float32) float32 { return float32(open + float64(move)) }
		bars = append(bars, at(0), at(max(upper, body, 0)), at(min(lower, body, 0)), at(body), max(volume, 0)*market.VolumeUnit)
		bars, open = append(bars, v[4:]...), open+float64(body)
	}
	return bars
}
