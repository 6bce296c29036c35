package network

import (
	"math"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/market"
)

// Batch is what a network sees of one sample. Windows run oldest first.
type Batch struct {
	// These have a row for each bar of the history. Valid is one column, which is 0 where the window reaches before
	// the first usable bar.
	ConcatDiff, Harmonics, Valid tensor

	// Only training has these. Noise has the shape of ConcatDiff. Masks gives a column and a row of random zeros
	// and ones.
	Noise tensor
	Masks func(rows, columns int) (a, b tensor)

	// Only a loss needs these. Future has the values of each coming bar, and Present is 0 where one is missing.
	// Returns is a row with the return at each horizon, in its unit.
	Future, Present, Returns tensor
}

// Heads are a network's results for one sample, under the published recipe.
type Heads struct {
	Latent tensor
	// Series is the coming bars' standardised values, nearest first.
	Series tensor
	// Mean and LogStd describe the return at each horizon. They start at zero, which is a random walk.
	Mean, LogStd tensor

	// allSeries has Series, and the other heads for the coming bars that only the loss uses.
	allSeries []tensor
}

// Forecast builds the encoder and its heads.
func (spec Spec) Forecast(g *graph.Graph, batch Batch) Heads {
	s := scope{Graph: g}
	e := encoders[spec.Encoder]
	latent := e.build(s.in("encoder"), batch, spec.Sizes)
	heads := Heads{Latent: latent}
	heads.Mean, heads.LogStd = spec.returnHead(s, latent)

	reaches := []int{spec.Reach()}
	if e.headPerHorizon {
		reaches = spec.Horizons
	}
	for i, reach := range reaches {
		heads.Series = seriesHead(s.in("series").at(i), latent, reach)
		heads.allSeries = append(heads.allSeries, heads.Series)
	}
	if e.masked && batch.Masks != nil {
		units, channels := batch.Masks(latent.Dim(0), latent.Dim(1))
		for i, mask := range []tensor{units, units.Complement(), channels, channels.Complement()} {
			masked := seriesHead(s.in("masked").at(i), latent.Mul(mask), spec.Reach())
			heads.allSeries = append(heads.allSeries, masked)
		}
	}
	return heads
}

// returnHead is one linear map of the whole latent. The log spread is kept between -3 and 3.
func (spec Spec) returnHead(s scope, latent tensor) (mean, logStd tensor) {
	s = s.in("returns")
	flat := latent.Reshape(1, -1)
	both := flat.TimesT(s.weights("weight", graph.Init{}, 2*len(spec.Horizons), flat.Size()))
	both = both.Scale(8 / math.Sqrt(float64(flat.Size())))
	mean, logStd = both.Add(s.weights("bias", graph.Init{}, 2*len(spec.Horizons))).Halves()
	return mean, logStd.Scale(1.0 / 3).Tanh().Scale(3)
}

func seriesHead(s scope, latent tensor, reach int) tensor {
	return linear(s.in("channels"), linear(s.in("time"), latent, reach).Softplus().T(), market.BarValues)
}

// ReturnLoss is the Gaussian negative log likelihood of the returns, less a constant.
func (h Heads) ReturnLoss(batch Batch) tensor {
	z := batch.Returns.Sub(h.Mean).Mul(h.LogStd.Scale(-1).Exp())
	return z.Square().Scale(0.5).Add(h.LogStd).Mean()
}

// Loss adds the squared error of the coming bars, without their missing values.
func (h Heads) Loss(batch Batch) tensor {
	loss := h.ReturnLoss(batch)
	for _, series := range h.allSeries {
		bars := series.Dim(0)
		misses := series.Sub(batch.Future.Slice(0, 0, bars)).Mul(batch.Present.Slice(0, 0, bars))
		loss = loss.Add(misses.Square().Mean().Scale(1 / float64(len(h.allSeries))))
	}
	return loss
}

// disturb adds what only training has. Each of a sample's input channels is dropped with the given
// probability, and stays a target.
func (batch *Batch) disturb(g *graph.Graph, dropInputs float64) {
	batch.Noise = g.Noise(batch.ConcatDiff.Shape...)
	batch.Masks = func(rows, columns int) (tensor, tensor) {
		return g.Noise(rows, 1).Step(), g.Noise(1, columns).Step()
	}
	if dropInputs > 0 {
		kept := keep(g, market.BarValues, dropInputs)
		batch.ConcatDiff = batch.ConcatDiff.Mul(graph.Join(0, kept, kept))
	}
}

// publishedInference gives the outputs of Inference.
func (spec Spec) publishedInference(g *graph.Graph) []plan.Output {
	heads := spec.Forecast(g, spec.past(g.Window))
	return []plan.Output{
		{Name: "mean", Value: heads.Mean}, {Name: "log_std", Value: heads.LogStd},
		{Name: "series", Value: heads.Series}, {Name: "latent", Value: heads.Latent},
	}
}

// Training is the program of a training step under the published recipe.
func (spec Spec) Training(dropInputs float64) plan.Source {
	g := graph.New(spec.RowWidth())
	batch := spec.window(g.Window)
	batch.disturb(g, dropInputs)
	return descent(spec.Forecast(g, batch).Loss(batch))
}

// The columns of a Table under the published recipe. Those read as vectors start on multiples of four.
const (
	concatDiffColumn = 0
	validColumn      = concatDiffColumn + 2*market.BarValues
	harmonicsColumn  = validColumn + 2
	presentColumn    = harmonicsColumn + market.Harmonics
	returnsColumn    = presentColumn + market.BarValues
)

// describePublished fills in a row of zeros.
func describePublished(inputs *market.Inputs, row []float32) {
	copy(row[concatDiffColumn:], inputs.ConcatDiff[:])
	copy(row[harmonicsColumn:], inputs.Harmonics[:])
	row[validColumn] = 1
	for i := range market.BarValues {
		if inputs.Missing&(1<<i) == 0 {
			row[presentColumn+i] = 1
		}
	}
}

// PublishedUnits are, for each horizon, the log return that a network of the published recipe calls 1.
func (spec Spec) PublishedUnits(volatility float64) []float64 {
	units := make([]float64, len(spec.Horizons))
	for h, horizon := range spec.Horizons {
		units[h] = volatility * math.Sqrt(float64(horizon))
	}
	return units
}

// A reader gives a block of a Table, as graph.Graph.Window does.
type reader func(firstRow, rows, firstColumn, columns int) tensor

// past is the part of a Batch that a forecast needs.
func (spec Spec) past(read reader) Batch {
	window := func(column, columns int) tensor { return read(1-spec.History(), spec.History(), column, columns) }
	return Batch{
		ConcatDiff: window(concatDiffColumn, 2*market.BarValues),
		Harmonics:  window(harmonicsColumn, market.Harmonics),
		Valid:      window(validColumn, 1),
	}
}

// window adds the part that a loss needs.
func (spec Spec) window(read reader) Batch {
	batch := spec.past(read)
	batch.Future = read(1, spec.Reach(), concatDiffColumn, market.BarValues)
	batch.Present = read(1, spec.Reach(), presentColumn, market.BarValues)
	batch.Returns = read(0, 1, returnsColumn, len(spec.Horizons))
	return batch
}
