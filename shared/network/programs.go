package network

import (
	"math"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// Optimiser is AdamW with the networks' settings.
func Optimiser(rate float64) backend.AdamW {
	return backend.AdamW{Rate: float32(rate), Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-8, Decay: 0.01, Clip: 1}
}

// The places of Inference's outputs. Each but the latent has a row for each node.
const (
	// MeanOutput and LogStdOutput describe the return at each horizon, in its unit.
	MeanOutput = iota
	LogStdOutput
	// DetailOutput is the coming bars' standardised values under the published recipe. Otherwise it is the quantiles of
	// each horizon at the Levels.
	DetailOutput
	LatentOutput
)

// Inference is a forward pass that reads no later row. It gives the latent only if asked.
func (spec Spec) Inference(latent bool) plan.Source {
	g := graph.New(spec.RowWidth())
	var outputs []plan.Output
	if spec.Published() {
		outputs = spec.publishedInference(g)
	} else {
		outputs = spec.quantileInference(g)
	}
	if !latent {
		outputs = outputs[:LatentOutput]
	}
	return plan.Source{Graph: g, Outputs: outputs}
}

// Validation is a forward pass whose one output is the loss of the whole network's forecast of the returns.
func (spec Spec) Validation() plan.Source {
	g := graph.New(spec.RowWidth())
	if spec.Published() {
		batch := spec.window(g.Window)
		return scoring(spec.Forecast(g, batch).ReturnLoss(batch))
	}
	x := sample{spec: spec, Graph: g, rows: 1}
	whole, _ := x.ensemble()
	return scoring(x.meanOver(Validated, x.wholeLoss(whole)))
}

// scoring is a forward pass whose one output is a loss.
func scoring(loss tensor) plan.Source {
	return plan.Source{Graph: loss.Graph, Outputs: []plan.Output{{Name: "loss", Value: loss}}}
}

// descent is the program of a step down a loss, which is its one output.
func descent(loss tensor) plan.Source {
	source := scoring(loss)
	source.Gradients = graph.Gradients(loss)
	return source
}

// forecastFrom gives the mean and the log spread that go with a latent of Inference. They teach the network nothing.
func (spec Spec) forecastFrom(latent tensor) (mean, logStd tensor) {
	if spec.Published() {
		return spec.returnHead(scope{Graph: latent.Graph, frozen: true}, latent)
	}
	return latent.Reshape(1, -1).Slice(1, 0, 2*len(spec.Horizons)).Halves()
}

// keep draws some values that are each 0 with a probability, and otherwise 1.
func keep(g *graph.Graph, count int, dropped float64) tensor {
	quantile := math.Sqrt2 * math.Erfinv(2*dropped-1) // A normal draw lies below it with that probability.
	return g.Noise(count).Shift(-quantile).Step()
}
