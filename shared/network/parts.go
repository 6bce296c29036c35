package network

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/network/predictors"
)

// A Part is a piece of a network under the Quantiles recipe. The parts are trained in turn, each on top of those before
// it, which then stay as they are. So each stops at its own best step: direction is faint and is soon overfitted, and
// the spread is not.
type Part string

// The parts, in the order in which they are trained. Each one's name starts those of its weights.
const (
	// Interpolation rebuilds the returns of a joint network's missing nodes.
	Interpolation Part = "interpolation"
	// Direction and Spread are the direct path.
	Direction Part = "direction"
	Spread    Part = "spread"
	// Encoder corrects both.
	Encoder Part = "encoder"
)

const (
	// MostRowsPerSample consecutive bars go through the direct path together, which makes its products matrices.
	MostRowsPerSample = 16
	// missingRarity has about 4% of the nodes hidden while a joint network learns to forecast.
	missingRarity = 2.5
)

func (spec Spec) rebuilds() bool { return spec.Joint() && spec.hasEncoder() }

// Parts lists those of the network.
func (spec Spec) Parts() []Part {
	parts := []Part{Direction, Spread}
	if spec.rebuilds() {
		parts = slices.Insert(parts, 0, Interpolation)
	}
	if spec.hasEncoder() {
		parts = append(parts, Encoder)
	}
	return parts
}

// RowsPerSample is how many rows a sample of a part learns from: its own, and those just before it.
func (spec Spec) RowsPerSample(part Part) int {
	if part == Encoder || spec.Joint() {
		return 1
	}
	return MostRowsPerSample
}

// WeightDecay is AdamW's, for a part. What direction there is in real bars is faint, and fades within months. So a
// network that could fit much of it is held back far more than in its other parts, and most if it has a perceptron.
func (spec Spec) WeightDecay(part Part) float32 {
	switch {
	case part != Direction || !spec.hasHiddenLayers():
		return 0.1
	case spec.Joint():
		return 1
	default:
		return 2
	}
}

// PartTraining is the program of a step that trains one part of one member.
func (spec Spec) PartTraining(part Part, dropInputs float64) plan.Source {
	x := sample{spec: spec, Graph: graph.New(spec.RowWidth()), rows: spec.RowsPerSample(part)}
	x.dropChannels(dropInputs)
	if spec.Joint() && part != Interpolation {
		x.dropNodes(missingRarity)
	}
	return descent(x.meanOver(Fitted, x.partLoss(part, Fitted)))
}

// PartValidation is a forward pass whose one output is the loss of one part of one member. That of a forecast is 0 for
// the baseline, and below 0 for a better one.
func (spec Spec) PartValidation(part Part) plan.Source {
	x := sample{spec: spec, Graph: graph.New(spec.RowWidth()), rows: spec.RowsPerSample(part)}
	return scoring(x.meanOver(Validated, x.partLoss(part, Validated)))
}

// partLoss is a column of losses.
func (x sample) partLoss(part Part, span Span) tensor {
	learning := scope{Graph: x.Graph}
	frozen := scope{Graph: x.Graph, frozen: true}
	if part == Interpolation {
		x.dropNodes(0)
		misses := rebuild(learning.in(string(part)), x.bars(0)).Sub(x.columns(0, predictors.Return, 1))
		return misses.Square().Mul(x.shownNodes.Complement())
	}
	latest := x.latestBars(frozen)
	switch part {
	case Direction:
		return x.hideNodes(x.directionLoss(learning, x.direction(learning, latest), span))
	case Spread:
		return x.hideNodes(x.quantileLoss(correction{x.direction(frozen, latest), x.spread(learning, latest)}))
	default:
		encoded, _ := x.encoded(learning, latest)
		return x.hideNodes(x.wholeLoss(encoded.plus(correction{x.direction(frozen, latest), x.spread(frozen, latest)})))
	}
}

// Rebuilding is a forward pass of a joint network whose one output is each node's return, in its unit, as the others
// tell it.
func (spec Spec) Rebuilding() plan.Source {
	x := sample{spec: spec, Graph: graph.New(spec.RowWidth()), rows: 1}
	rebuilt := rebuild(scope{Graph: x.Graph, path: string(Interpolation)}, x.bars(0))
	return plan.Source{Graph: x.Graph, Outputs: []plan.Output{{Name: "returns", Value: rebuilt}}}
}

// membersScope starts the names of the weights of an ensemble's members, but for the first.
const membersScope = "members"

func memberPath(member int) string {
	if member == 0 {
		return ""
	}
	return fmt.Sprint(membersScope, ".", member)
}

// MemberWeight is the name in an ensemble of one member's weight.
func MemberWeight(member int, name string) string {
	return scope{path: memberPath(member)}.in(name).path
}

// MemberWeights picks those of one member's parts out of an ensemble's, under the names that they have alone.
func (spec Spec) MemberWeights(all map[string]plan.Array, member int) map[string]plan.Array {
	own := map[string]plan.Array{}
	for name, array := range all {
		name, found := strings.CutPrefix(name, MemberWeight(member, ""))
		inPart := func(part Part) bool { return strings.HasPrefix(name, string(part)) }
		if found && slices.ContainsFunc(spec.Parts(), inPart) {
			own[name] = array
		}
	}
	return own
}

// Pruned gives a network that makes the same forecasts with some weights. It leaves out an encoder whose head is zero,
// as that is where the encoder gained nothing on the validated bars. Its latent is then no use to an agent.
func (spec Spec) Pruned(weights map[string]plan.Array) Spec {
	if spec.Published() {
		return spec
	}
	for name, array := range weights {
		if strings.Contains(name, encoderHead) && slices.ContainsFunc(array.Values, isNotZero) {
			return spec
		}
	}
	spec.pruned = true
	return spec
}

func isNotZero(value float32) bool { return value != 0 }

// Graph gives, for each node of a joint network, the share of its attention that goes to each node when it forecasts
// the direction. It is the mean over the layers and the members. Any other network has none.
func (spec Spec) Graph(weights map[string]plan.Array) (shares [][]float32) {
	if !spec.Joint() {
		return nil
	}
	nodes := len(spec.Nodes)
	for range nodes {
		shares = append(shares, make([]float32, nodes))
	}
	graphs := spec.MemberCount() * spec.mixes()
	for i := range graphs {
		name := fmt.Sprintf("%s.layers.%d.edges", Direction, i%spec.mixes())
		scores := weights[MemberWeight(i/spec.mixes(), name)].Values
		for to := range shares {
			addSoftmax(shares[to], scores[to*nodes:][:nodes], 1/float64(graphs))
		}
	}
	return shares
}

func addSoftmax(sums, scores []float32, weight float64) {
	highest := slices.Max(scores)
	share := func(score float32) float64 { return math.Exp(edgeGain * float64(score-highest)) }
	total := 0.0
	for _, score := range scores {
		total += share(score)
	}
	for i, score := range scores {
		sums[i] += float32(weight * share(score) / total)
	}
}
