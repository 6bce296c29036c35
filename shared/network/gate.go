package network

import (
	"strings"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/network/predictors"
)

const (
	// gatedMoves is how many weighted sums of the recent moves a gate chooses among.
	gatedMoves = 8
	// gateGain multiplies a gate's outputs, so that it learns ahead of the perceptron beside it.
	gateGain = 1.4
	// gatesHead names the weights that read the conditions.
	gatesHead = "gates"
)

// gated is a regression on the recent moves whose coefficients follow the conditions: the clock, the volume and the
// ranges. Whether a move goes on or turns back depends on those. A perceptron can learn that too, but by then it has
// also learnt much noise. In a joint network the moves are first mixed over the direct path's graphs.
func (x sample) gated(s scope, latest tensor) tensor {
	moves := x.moves(latest)
	sums := moves.TimesT(s.in("moves").matrix(moves.Dim(1), gatedMoves))
	if x.spec.Joint() {
		for i := range x.spec.mixes() {
			layer := s.in("layers").at(i)
			heard := x.spec.edges(layer).Times(sums)
			sums = sums.Add(heard.TimesT(layer.in("moves").matrix(gatedMoves, gatedMoves)))
		}
	}
	rows := sums.Dim(0)
	gates := head(s.in(gatesHead), x.conditions(latest), len(x.spec.Horizons)*gatedMoves).Reshape(rows, -1, gatedMoves)
	return gates.Mul(sums.Reshape(rows, 1, gatedMoves)).Sum(2).Reshape(rows, -1).Scale(gateGain)
}

// CloseGates takes the gated regression out of the weights of one member.
func CloseGates(weights map[string]plan.Array) {
	for name, array := range weights {
		if strings.HasPrefix(name, string(Direction)+"."+gatesHead) {
			clear(array.Values)
		}
	}
}

// moves are the inputs that would change sign if prices were turned upside down, and the outside inputs, which may.
func (x sample) moves(latest tensor) tensor {
	parts := []tensor{latest.Slice(1, 0, predictors.SignedChannels)}
	for back := 1; back < directBars; back++ {
		parts = append(parts, x.bars(back).Slice(1, 0, predictors.SignedChannels))
	}
	parts = append(parts, x.between(predictors.StateColumn, predictors.ConditionColumn))
	if len(x.spec.Extra) > 0 {
		parts = append(parts, x.between(predictors.ExtraColumn, x.spec.predictorLayout().SeasonColumn()))
	}
	return graph.Join(1, parts...)
}

// conditions are the latest inputs that would not, and the outside inputs again. Each node of a joint network also has
// the mean of those that all the nodes' bars give, which says how busy the whole market is.
func (x sample) conditions(latest tensor) tensor {
	unsigned := latest.Slice(1, predictors.SignedChannels, predictors.Channels-predictors.SignedChannels)
	own := graph.Join(1, unsigned, x.between(predictors.ConditionColumn, x.spec.predictorLayout().SeasonColumn()))
	if !x.spec.Joint() {
		return own
	}
	ofBars := own.Slice(1, 0, unsigned.Dim(1)+predictors.ClockColumn-predictors.ConditionColumn)
	return graph.Join(1, own, ofBars.Mean(0).Expand(ofBars.Shape...))
}
