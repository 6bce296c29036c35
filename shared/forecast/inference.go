package forecast

import (
	"context"
	"math"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
)

const (
	// deviceRows is the most bars given to the device at a time.
	deviceRows = market.EarlierBars
	// largeNetwork is the weights from which even one stream is worth a GPU.
	largeNetwork = 1 << 19
)

// A loadedNetwork is a checkpoint's forward pass on a device.
type loadedNetwork struct {
	manifest checkpoint.Manifest
	device   backend.Device
	program  backend.Program
	// streams is how many bars it works on side by side. A network with a memory takes them one after another.
	streams int
}

func loadNetwork(ctx context.Context, setup Setup, id string) (*loadedNetwork, error) {
	c, err := checkpoint.Load(ctx, setup.Store, checkpoint.Folder(id))
	if err != nil {
		return nil, explainShortage(err, "use a smaller network")
	}
	s := setup.Settings
	if err := c.Fits(market.Model{Name: s.Name, Horizons: s.Horizons, Latent: setup.Latent}); err != nil {
		return nil, err
	}
	source := c.Network.Inference(setup.Latent > 0)
	n := &loadedNetwork{manifest: c.Manifest, streams: deviceRows}
	if c.Network.Recurrent() {
		n.streams = 1
	}
	samples := n.streams * setup.Series
	if source.Graph.Weights() >= largeNetwork {
		samples = math.MaxInt
	}
	n.device, err = setup.Device(samples)
	if err != nil {
		return nil, err
	}
	n.program, err = n.device.Compile(source, backend.Config{Batch: n.streams, Stop: ctx.Done()})
	if err != nil {
		return nil, explainShortage(err, "use a smaller network, or another --device")
	}
	if err := backend.SetWeights(n.program, c.Weights); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

// close may be called on nil.
func (n *loadedNetwork) close() {
	if n != nil {
		n.program.Close()
	}
}

// fitted reports whether the bar that opened at a time lies before the checkpoint's validation span.
func (n *loadedNetwork) fitted(opened int64) bool { return opened < int64(n.manifest.ValidFrom) }

// networkOutputs are a forward pass's results for some bars.
type networkOutputs struct {
	layout plan.Layout
	values []float32
}

// of gives one of a bar's outputs, by its place in network.Spec.Inference.
func (o networkOutputs) of(bar, place int) []float32 {
	return o.layout.Slots[place].Of(o.values[bar*o.layout.Size:])
}

// infer runs the network over the last bars of a table.
func (n *loadedNetwork) infer(table network.Table, bars int) (networkOutputs, error) {
	before := n.manifest.Network.History() - 1
	known := table.Tail(before + bars)
	rows := append(network.Table{}.Pad(before+bars-known.Rows()), known...)
	data := backend.Data{Rows: rows, Positions: make([]int32, bars), Stride: 1, Streams: bars}
	for i := range bars {
		data.Positions[i] = int32(before + i)
	}
	if err := n.program.Load(data); err != nil {
		return networkOutputs{}, err
	}
	values, err := n.program.Run(0, bars/data.Active(n.streams))
	return networkOutputs{n.program.Plan().Outputs, values}, err
}

// moments turns the return head's outputs into log returns. They are not ok in a market that has stood still.
func (n *loadedNetwork) moments(
	outputs networkOutputs, bar int, volatility float64,
) (raw [market.MaxHorizons]market.Moments, ok bool) {
	mean := outputs.of(bar, network.MeanOutput)
	logStd := outputs.of(bar, network.LogStdOutput)
	if volatility == 0 || !checkpoint.Finite(mean) || !checkpoint.Finite(logStd) {
		return raw, false
	}
	for h, horizon := range n.manifest.Network.Horizons {
		unit := network.ReturnUnit(volatility, horizon)
		raw[h] = market.Moments{Mean: float64(mean[h]) * unit, Variance: math.Exp(2*float64(logStd[h])) * unit * unit}
	}
	return raw, true
}

// comingBars turns standardised bar values into market.ComingValues. Each bar opens at the close before it.
func comingBars(row *market.Features, series []float32) (bars []float32) {
	open := row.Close
	for standardised := range slices.Chunk(series, market.BarValues) {
		var values [market.BarValues]float32
		for i := range values {
			values[i] = standardised[i]*row.Std[i] + row.Mean[i]
			if row.Missing&(1<<i) != 0 && row.Std[i] == 0 {
				values[i] = float32(math.NaN()) // The feed has not had this value, so it has no units.
			}
		}
		const body, upper, lower, volume, indicators = 0, 1, 2, 3, 4
		price := func(move float32) float32 { return float32(open + float64(move)) }
		high := price(max(values[upper], values[body], 0))
		low := price(min(values[lower], values[body], 0))
		bars = append(bars, price(0), high, low, price(values[body]), max(values[volume], 0)*market.VolumeUnit)
		bars = append(bars, values[indicators:]...)
		open += float64(values[body])
	}
	return bars
}
