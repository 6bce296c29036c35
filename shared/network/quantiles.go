package network

import (
	"math"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/network/predictors"
)

// Levels are those of a network's quantiles. They include the edges of both bands.
var Levels = []float64{0.005, 0.02275, 0.15865, 0.3085, 0.5, 0.6915, 0.84135, 0.97725, 0.995}

// baselineQuantiles are where an untrained network puts the Levels, in units. They have the usual heavy tails.
var baselineQuantiles = [...]float32{-3.4, -2.2, -0.92, -0.43, 0, 0.43, 0.92, 2.2, 3.4}

const (
	// gaps counts the distances between neighbouring quantiles. Each horizon has a correction to them all, and then one
	// to each.
	gaps          = len(baselineQuantiles) - 1
	spreadOutputs = 1 + gaps
	// An output of 1 moves the centre by centreGain units at a horizon of one bar, and the log of every gap by
	// spreadGain. Each gap's own output counts gapShare of that.
	centreGain = 0.3
	spreadGain = 0.3
	gapShare   = 0.5
	// mostLogCorrection bounds the log of the factor on a gap.
	mostLogCorrection = 3
	// huberUnits is the error beyond which the loss of the centre grows only in proportion.
	huberUnits = 0.5
	// unsharedWeight is that of unsharedLoss in the loss of a joint network's direction.
	unsharedWeight = 0.75
)

// A correction is the outputs that turn the baseline into a forecast. Zeros change nothing. Each has a row for each
// bar; centre has a column for each horizon, and spread has spreadOutputs for each.
type correction struct{ centre, spread tensor }

func (c correction) plus(other correction) correction {
	return correction{c.centre.Add(other.centre), c.spread.Add(other.spread)}
}

// byHorizon is a row with a value for each horizon.
func (x sample) byHorizon(value func(bars float64) float64) tensor {
	horizons := x.spec.Horizons
	return x.Table(1, len(horizons), func(_, h int) float32 { return float32(value(float64(horizons[h]))) })
}

// centre is the median of each horizon's return. What is known of the next few bars is a smaller part of a longer one.
func (x sample) centre(outputs tensor) tensor {
	return outputs.Mul(x.byHorizon(func(bars float64) float64 { return centreGain / math.Sqrt(bars) }))
}

// logFactors are those of the gaps, as [bar, horizon, gap].
func (x sample) logFactors(outputs tensor) tensor {
	outputs = outputs.Reshape(outputs.Dim(0), -1, spreadOutputs)
	sum := outputs.Slice(2, 1, gaps).Scale(gapShare).Add(outputs.Slice(2, 0, 1))
	return sum.Scale(spreadGain / mostLogCorrection).Tanh().Scale(mostLogCorrection)
}

// quantiles are [bar, horizon, level]. They are the centre plus or minus sums of positive gaps, so they never cross.
func (x sample) quantiles(c correction) tensor {
	const middle = gaps / 2
	reach := x.Table(gaps, len(Levels), func(gap, level int) float32 {
		width := baselineQuantiles[gap+1] - baselineQuantiles[gap]
		switch {
		case gap >= middle && level > gap:
			return width
		case gap < middle && level <= gap:
			return -width
		default:
			return 0
		}
	})
	offsets := graph.Product("bhg,gl->bhl", x.logFactors(c.spread).Exp(), reach)
	return offsets.Add(x.centre(c.centre).Reshape(offsets.Dim(0), -1, 1))
}

// huber is a column of the Huber losses of some misses. Longer horizons count for far less, since their outcomes
// overlap and are soon memorised.
func (x sample) huber(misses tensor) tensor {
	size := misses.Abs()
	losses := size.Square().Sub(size.Shift(-huberUnits).ReLU().Square()).Scale(0.5)
	first := float64(x.spec.Horizons[0])
	weights := x.byHorizon(func(bars float64) float64 { return (first / bars) * (first / bars) })
	return losses.Mul(weights).Sum(1)
}

// centreLoss is a column of Huber losses, less the baseline's.
func (x sample) centreLoss(outputs tensor) tensor {
	returns := x.returns()
	return x.huber(returns.Sub(x.centre(outputs))).Sub(x.huber(returns))
}

// unsharedLoss is centreLoss for a joint network, of what is left of each node's miss after a regression on the other
// nodes' misses. Where series move together, most of a miss is noise that they share. Without it, the same bars teach
// far more of how the series move against each other. Only training uses that regression, and learns it as it goes.
func (x sample) unsharedLoss(s scope, outputs tensor, span Span) tensor {
	nodes := len(x.spec.Nodes)
	others := s.Table(nodes, nodes, identity).Complement()
	// The gain has the regression settle in about as many steps, however many nodes there are.
	regression := s.weights("shared_misses", graph.Init{}, nodes, nodes).Mul(others).Scale(20 * inverseRoot(nodes))
	counted := x.hideNodes(x.inSpan(span))
	loss := func(misses tensor) tensor {
		misses = misses.Mul(counted)
		return x.huber(misses.Sub(regression.Times(misses)))
	}
	returns := x.returns()
	return loss(returns.Sub(x.centre(outputs))).Sub(loss(returns).Detach())
}

// directionLoss is what the direction learns from, in a span.
func (x sample) directionLoss(member scope, outputs tensor, span Span) tensor {
	whole := x.centreLoss(outputs)
	if !x.spec.Joint() {
		return whole
	}
	unshared := x.unsharedLoss(member.in(string(Direction)), outputs, span)
	return whole.Scale(1 - unsharedWeight).Add(unshared.Scale(unsharedWeight))
}

// quantileLoss is a column of pinball losses, less the baseline's. The tails are weighted up, since their losses are
// small, and longer horizons a little down.
func (x sample) quantileLoss(c correction) tensor {
	byLevel := func(value func(level int) float32) tensor {
		return x.Table(1, len(Levels), func(_, level int) float32 { return value(level) })
	}
	levels := byLevel(func(i int) float32 { return float32(Levels[i]) })
	weights := byLevel(func(i int) float32 { return float32(0.5 / math.Sqrt(Levels[i]*(1-Levels[i]))) })
	returns := x.returns()
	returns = returns.Reshape(returns.Dim(0), -1, 1)
	pinball := func(quantiles tensor) tensor {
		excess := quantiles.Sub(returns)
		return excess.ReLU().Sub(excess.Mul(levels))
	}
	baseline := pinball(byLevel(func(i int) float32 { return baselineQuantiles[i] }))
	byHorizon := x.byHorizon(func(bars float64) float64 { return math.Pow(bars, -0.25) }).Reshape(-1, 1)
	losses := pinball(x.quantiles(c)).Sub(baseline).Mul(weights.Mul(byHorizon))
	return losses.Reshape(returns.Dim(0), -1).Mean(1)
}

func (x sample) wholeLoss(c correction) tensor { return x.centreLoss(c.centre).Add(x.quantileLoss(c)) }

// direction is the direct path's correction of the centre. It is not told the date, which it could only memorise.
func (x sample) direction(member scope, latest tensor) tensor {
	s := member.in(string(Direction))
	inputs := x.inputs(latest, x.spec.predictorLayout().SeasonColumn())
	horizons := len(x.spec.Horizons)
	switch {
	case !x.spec.hasHiddenLayers():
		return x.spec.direct(s, inputs, horizons)
	case x.spec.Joint():
		// The gated regression alone mixes the nodes. A perceptron would be most of the work, and add no skill.
		return skip(s, inputs, horizons).Add(x.gated(s, latest))
	default:
		return x.spec.direct(s, inputs, horizons).Add(x.gated(s, latest))
	}
}

// spread is the direct path's correction of the gaps.
func (x sample) spread(member scope, latest tensor) tensor {
	inputs := x.inputs(latest, x.spec.predictorLayout().Width())
	return x.spec.direct(member.in(string(Spread)), inputs, spreadOutputs*len(x.spec.Horizons))
}

// encoderHead names the weights that read the encoder's latent.
const encoderHead = "encoder_head"

// encoded is the encoder's correction, and its latent.
func (x sample) encoded(member scope, latest tensor) (c correction, latent tensor) {
	latent = x.encode(member.in(string(Encoder)), latest)
	flat := latent.Reshape(x.spec.NodeCount(), -1)
	horizons := len(x.spec.Horizons)
	outputs := head(member.in(encoderHead), flat.Scale(inverseRoot(flat.Dim(1))), (1+spreadOutputs)*horizons)
	return correction{outputs.Slice(1, 0, horizons), outputs.Slice(1, horizons, spreadOutputs*horizons)}, latent
}

// ensemble is the mean correction of the members, and the first one's latent, which is nil if no encoder has run.
func (x sample) ensemble() (mean correction, latent tensor) {
	mean = correction{x.Literal(0), x.Literal(0)}
	for i := x.spec.MemberCount() - 1; i >= 0; i-- {
		member := scope{Graph: x.Graph, path: memberPath(i)}
		latest := x.latestBars(member)
		mean = mean.plus(correction{x.direction(member, latest), x.spread(member, latest)})
		if x.spec.hasEncoder() && !x.spec.pruned {
			var encoded correction
			encoded, latent = x.encoded(member, latest)
			mean = mean.plus(encoded)
		}
	}
	share := 1 / float64(x.spec.MemberCount())
	return correction{mean.centre.Scale(share), mean.spread.Scale(share)}, latent
}

// quantileInference gives the outputs of Inference. Its latent starts with rows that hold the mean and the log spread,
// since those do not follow from the encoder's alone.
func (spec Spec) quantileInference(g *graph.Graph) []plan.Output {
	x := sample{spec: spec, Graph: g, rows: 1}
	whole, encoded := x.ensemble()
	mean := x.centre(whole.centre)
	logStd := x.logFactors(whole.spread).Mean(2).Reshape(mean.Shape...)

	width := predictors.Channels
	if encoded != nil {
		width = encoded.Dim(1)
	}
	latent := graph.Join(1, mean, logStd).Reshape(1, -1)
	if rest := latent.Size() % width; rest > 0 {
		latent = graph.Join(1, latent, g.Literal(0).Expand(1, width-rest))
	}
	latent = latent.Reshape(-1, width)
	if encoded != nil {
		latent = graph.Join(0, latent, encoded)
	}
	return []plan.Output{
		{Name: "mean", Value: mean}, {Name: "log_std", Value: logStd},
		{Name: "quantiles", Value: x.quantiles(whole)}, {Name: "latent", Value: latent},
	}
}
