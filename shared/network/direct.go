package network

import (
	"strings"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/shared/network/predictors"
)

// linearModel is the direct path alone, with no hidden layer. It is the rival of the others.
var linearModel = encoder{
	named:     map[string]Spec{"linear": {Sizes: Sizes{}, Horizons: []int{1, 7, 24}}},
	published: PublishedAgent{Discount: 0.5},
}

// These name the sizes of the direct path's hidden layers.
const (
	directWidth  = "direct_width"
	directLayers = "direct_layers"
)

const (
	// directBars is how many bars the direct path reads.
	directBars = 8
	// linearMixWidth is how many linear functions of its inputs a node of a joint linear model shows to the others.
	linearMixWidth = 8
	// edgeGain multiplies the scores of a graph's edges, so that they learn as fast as the other weights.
	edgeGain = 8
	// barred is a score that leaves no weight after a softmax.
	barred = -30
)

func directSizes(name string) Sizes {
	if strings.HasSuffix(name, "-tiny") {
		return Sizes{directWidth: 8, directLayers: 1}
	}
	return Sizes{directWidth: 48, directLayers: 2}
}

func (spec Spec) hasHiddenLayers() bool { return !spec.Published() && spec.hasEncoder() }

// mixes counts the layers in which a joint network's nodes hear of each other.
func (spec Spec) mixes() int { return max(spec.Sizes[directLayers], 1) }

// edges is a layer's learned graph: the share of each node's attention that goes to each node.
func (spec Spec) edges(layer scope) tensor {
	return layer.weights("edges", graph.Init{}, len(spec.Nodes), len(spec.Nodes)).Scale(edgeGain).Softmax()
}

// skip is the direct path's linear map of each row's own inputs.
func skip(s scope, inputs tensor, outputs int) tensor { return head(s.in("skip"), inputs, outputs) }

// direct maps each row of inputs to some outputs, which start at zero. It is a linear map beside a residual perceptron.
// In a joint network the rows are the nodes, and each layer first mixes them over a learned graph.
func (spec Spec) direct(s scope, inputs tensor, outputs int) tensor {
	result := skip(s, inputs, outputs)
	width := linearMixWidth
	if spec.hasHiddenLayers() {
		width = spec.Sizes[directWidth]
	} else if !spec.Joint() {
		return result
	}
	h := linear(s.in("embed"), inputs, width)
	if spec.Joint() {
		h = h.Add(s.weights("nodes", graph.Init{Normal: 0.05}, h.Shape...))
	}
	for i := range spec.mixes() {
		layer := s.in("layers").at(i)
		if spec.Joint() {
			h = h.Add(linear(layer.in("mix"), spec.edges(layer).Times(h), width))
		}
		if spec.hasHiddenLayers() {
			h = h.Add(perceptron(layer.in("feed"), h, 2*width, width, gelu))
		}
	}
	return result.Add(head(s.in("out"), h, outputs))
}

// rebuild is interpolation attention across series. It gives each node's return as the other nodes' bars tell it.
//
// Each head takes a weighted mean of the nodes that are present, and a node follows each head with a gain of its own.
// What that misses at the nodes that are present then corrects their neighbours.
func rebuild(s scope, bars tensor) tensor {
	const heads, hidden = 4, 16
	nodes := bars.Dim(0)
	present := bars.Slice(1, predictors.Present, 1)
	returns := bars.Slice(1, predictors.Return, 1)

	unheard := s.Table(nodes, nodes, identity).Add(present.T().Complement()).Scale(barred)
	salience := linear(s.in("salience"), bars, heads).T().Reshape(heads, 1, nodes).Scale(0.1)
	score := s.weights("edges", graph.Init{Normal: 0.04}, heads, nodes, nodes).Scale(edgeGain)
	heard := graph.Product("hij,jc->ihc", score.Add(salience).Add(unheard).Softmax(), bars)

	means := heard.Slice(2, predictors.Return, 1).Reshape(nodes, heads)
	context := graph.Join(1, heard.Reshape(nodes, -1), present.Mean().Expand(nodes, 1))
	context = gelu(linear(s.in("context"), context, hidden).Add(s.table("nodes", nodes, hidden)))
	gains := s.weights("gains", graph.Init{Constant: 1.0 / heads}, nodes, heads).Add(head(s.in("out"), context, heads))
	guess := means.Mul(gains).Sum(1)

	misses := returns.Sub(guess).Mul(present)
	return guess.Add(s.weights("neighbours", graph.Init{}, nodes, nodes).Times(misses))
}
