package forecast

import (
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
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
	// coming forecasts the coming bars, unless the network is of the published recipe and does so itself.
	coming  network.Coming
	device  backend.Device
	program *sharedProgram
}

func loadNetwork(ctx context.Context, setup Setup, id string) (*loadedNetwork, error) {
	c, err := checkpoint.Load(ctx, setup.Store, checkpoint.Folder(id))
	if err != nil {
		return nil, explainShortage(err, "use a smaller network")
	}
	if err := c.Serves(setup.Settings, setup.Latent); err != nil {
		return nil, err
	}
	spec := c.Network
	if setup.Latent == 0 {
		spec = spec.Pruned(c.Weights)
	}
	source := spec.Inference(setup.Latent > 0)
	key := programKey{checkpoint: id, latent: setup.Latent > 0, streams: deviceRows}
	series := max(setup.Series, 1)
	if spec.Joint() {
		series = 1
	}
	samples := series * deviceRows
	if memories := source.Graph.Leaves(graph.Memory); len(memories) > 0 {
		samples = series
		key.streams = min(series, mostStreams(memories))
		key.run = setup.Run.Name
	}
	if source.Graph.Weights() >= largeNetwork {
		samples = math.MaxInt
	}
	n := &loadedNetwork{manifest: c.Manifest, coming: spec.Coming(c.Weights)}
	n.device, err = setup.Device(samples)
	if err != nil {
		return nil, err
	}
	key.device = n.device.Name()
	n.program, err = shareProgram(ctx, key, func(stop <-chan struct{}) (backend.Program, error) {
		return n.compile(source, c, backend.Config{Batch: key.streams, Stop: stop})
	})
	if err != nil {
		return nil, err
	}
	return n, nil
}

// mostStreams is how many series a network with some memories takes side by side. A large memory is costly to move in
// and out of the streams, and its network keeps a device busy with few.
func mostStreams(memories []*graph.Tensor) int {
	const largeMemory, manyStreams = 1 << 16, 256
	size := 0
	for _, memory := range memories {
		size += memory.Size()
	}
	if size >= largeMemory {
		return min(runtime.GOMAXPROCS(0), backend.FewStreams)
	}
	return manyStreams
}

func (n *loadedNetwork) compile(
	source plan.Source, c *checkpoint.Checkpoint, config backend.Config,
) (backend.Program, error) {
	program, err := n.device.Compile(source, config)
	if err != nil {
		return nil, explainShortage(err, "use a smaller network, or another --device")
	}
	if err := backend.SetWeights(program, c.Weights); err != nil {
		program.Close()
		return nil, err
	}
	return program, nil
}

// close may be called on nil.
func (n *loadedNetwork) close() {
	if n != nil {
		n.program.close()
	}
}

// fitted reports whether the bar that opened at a time lies before the checkpoint's validation span.
func (n *loadedNetwork) fitted(opened int64) bool { return opened < int64(n.manifest.ValidFrom) }

// networkOutputs are a forward pass's results for some rows.
type networkOutputs struct {
	layout plan.Layout
	nodes  int
	values []float32
}

// of gives one of a node's outputs at a row, by its place in network.Spec.Inference.
func (o networkOutputs) of(row, node, place int) []float32 {
	all := o.layout.Slots[place].Of(o.values[row*o.layout.Size:])
	size := len(all) / o.nodes
	return all[node*size:][:size]
}

// infer runs the network over the last rows of a table.
func (n *loadedNetwork) infer(table network.Table, bars int) (networkOutputs, error) {
	spec := n.manifest.Network
	before := spec.History() - 1
	known := spec.Tail(table, before+bars)
	rows := append(spec.Pad(nil, before+bars-spec.Rows(known)), known...)
	values, err := n.program.run(rows, bars)
	return networkOutputs{n.program.plan().Outputs, spec.NodeCount(), values}, err
}

// fill turns a node's outputs into a forecast of log returns. It makes none in a market that has stood still.
func (n *loadedNetwork) fill(out *market.Forecast, outputs networkOutputs, row, node int, units []float64) {
	mean := outputs.of(row, node, network.MeanOutput)
	logStd := outputs.of(row, node, network.LogStdOutput)
	out.Made = units[0] > 0 && checkpoint.Finite(mean) && checkpoint.Finite(logStd)
	if !out.Made {
		return
	}
	if n.manifest.Network.Published() {
		for h, unit := range units {
			out.Raw[h].Variance = math.Exp(2*float64(logStd[h])) * unit * unit
		}
	} else {
		quantiles := outputs.of(row, node, network.DetailOutput)
		for i := range quantiles {
			quantiles[i] *= float32(units[i/len(network.Levels)])
		}
		out.SetQuantiles(network.Levels, quantiles)
	}
	for h, unit := range units {
		out.Raw[h].Mean = float64(mean[h]) * unit
	}
}

// standardisedBars is the network's forecast of the values of the bars after one.
func (n *loadedNetwork) standardisedBars(outputs networkOutputs, row int, features *market.Features) []float32 {
	if n.manifest.Network.Published() {
		return outputs.of(row, 0, network.DetailOutput)
	}
	return n.coming.After(&features.Inputs)
}

// comingBars turns standardised bar values into market.ComingValues. Each bar opens at the close before it.
func comingBars(row *market.Features, series []float32) (bars []float32) {
	bars = make([]float32, 0, len(series)/market.BarValues*len(market.ComingValues))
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
