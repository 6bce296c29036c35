package network

import (
	"errors"
	"fmt"

	"github.com/barcast/barcast/kernels/graph"
)

// raft is spiking feature and context streams, correlation with past features, and a refining GRU.
// Its tensors are [units, channels].
var raft = encoder{
	named: map[string]Spec{
		"raft": {Horizons: []int{1, 7, 24}, Sizes: Sizes{
			"history": 12, "channels": 64, "blocks": 3,
			"units1": 128, "channels1": 32, "units2": 64, "channels2": 64, "units3": 32, "channels3": 128,
			"groups": 8, "group_size": 16, "depth": 120, "levels": 4, "iterations": 1,
		}},
		"raft-tiny": {Horizons: []int{1, 2, 3}, Sizes: Sizes{
			"history": 4, "channels": 6, "blocks": 2,
			"units1": 7, "channels1": 5, "units2": 5, "channels2": 6,
			"groups": 2, "group_size": 3, "depth": 5, "levels": 3, "iterations": 2,
		}},
	},
	build:     buildRAFT,
	check:     checkRAFT,
	masked:    true,
	coupling:  HeadsOnly,
	published: PublishedAgent{Discount: 0.5},
}

func checkRAFT(size Sizes) error {
	if size["levels"] > 16 {
		return errors.New("levels must be at most 16")
	}
	for i := range size["blocks"] {
		if units, channels := size.block(i); units == 0 || channels == 0 {
			return fmt.Errorf("block %d needs units%[1]d and channels%[1]d", i+1)
		}
	}
	return nil
}

func buildRAFT(s scope, batch Batch, size Sizes) tensor {
	x := embedBars(s.in("embed"), batch, size["channels"])
	features, context := x, x
	block := resNeXt{groups: size["groups"], inner: size["groups"] * size["group_size"]}
	for i := range size["blocks"] {
		block.units, block.channels = size.block(i)
		features = block.apply(s.in("features").at(i), features)
		context = block.apply(s.in("context").at(i), context)
	}
	correlation := correlate(s.in("correlate"), features, size["depth"], size["levels"])
	correlation = block.apply(s.in("select"), correlation)
	regime := gru2D(s.in("regime"), context, block.channels, 1)
	delta := gru2D(s.in("refine"), graph.Join(1, features, regime, correlation), block.channels, size["iterations"])
	// The starting state is a fact: no gradient reaches it this way.
	return spike(s.in("spike"), block.residual(s.in("residual"), x.Detach()).Add(delta))
}

func (size Sizes) block(i int) (units, channels int) {
	return size[fmt.Sprint("units", i+1)], size[fmt.Sprint("channels", i+1)]
}

// spike is a layer norm, then a leaky integrate-and-fire unit that emits -1, 0 or 1. Its gradient is
// that of potential - sign(potential) * threshold.
func spike(s scope, x tensor) tensor {
	learned := func(name string, start float64) tensor { return s.weights(name, graph.Init{Constant: start}, x.Dim(1)) }
	x = x.Standardise().Mul(learned("norm.weight", 1)).Add(learned("norm.bias", 0))
	memory := s.memory(x.Shape...)
	potential := blend(learned("leak", 1).Sigmoid(), x, memory)
	threshold := learned("threshold", -1).Softplus()
	negated := potential.Scale(-1)
	fired := potential.Sub(threshold).Step().Sub(negated.Sub(threshold).Step())
	memory.Remember(potential.Sub(fired.Mul(threshold)))
	return fired.WithGradientOf(potential.Add(threshold.Mul(negated.Step().Sub(potential.Step()))))
}

// resNeXt is a block that maps any [units, channels] to its own.
type resNeXt struct{ units, channels, groups, inner int }

func (b resNeXt) apply(s scope, x tensor) tensor {
	byUnit := b.bottleneck(s.in("by_unit"), x, b.units, b.channels)
	byChannel := b.bottleneck(s.in("by_channel"), x.T(), b.channels, b.units).T()
	return spike(s.in("spike"), byUnit.Add(byChannel).Add(b.residual(s.in("residual"), x)))
}

func (b resNeXt) bottleneck(s scope, x tensor, rows, columns int) tensor {
	along := s.in("along_rows")
	x = spikingLayer(along.at(0), x, b.inner, 1)
	x = spikingLayer(along.at(1), x, b.inner, b.groups)
	x = spikingLayer(along.at(2), x, columns, 1)
	if x.Dim(0) == rows {
		return x
	}
	return spikingLayer(s.in("across_rows"), x.T(), rows, 1).T()
}

func spikingLayer(s scope, x tensor, out, groups int) tensor {
	if groups == 1 {
		return spike(s.in("spike"), linear(s.in("project"), x, out).Softplus())
	}
	return spike(s.in("spike"), groupedLinear(s.in("project"), x, out, groups).Softplus())
}

// residual is one linear map along each axis.
func (b resNeXt) residual(s scope, x tensor) tensor {
	return linearDown(s.in("units"), linear(s.in("channels"), x, b.channels), b.units)
}

// gru runs along an axis of a matrix.
func gru(s scope, x, h tensor, axis int) tensor {
	layer := linear
	if axis == 0 {
		layer = linearDown
	}
	size := h.Dim(axis)
	gates := layer(s.in("gates"), graph.Join(axis, x, h), 2*size).Sigmoid()
	update := gates.Slice(axis, 0, size)
	reset := gates.Slice(axis, size, size)
	candidate := layer(s.in("candidate"), graph.Join(axis, x, reset.Mul(h)), size).Tanh()
	return blend(update, candidate, h)
}

// gru2D is a GRU along units, then one along channels, some number of times a bar.
func gru2D(s scope, x tensor, channels, iterations int) tensor {
	projected := linear(s.in("project"), x, channels)
	memory := s.memory(x.Dim(0), channels)
	h := memory
	for range iterations {
		h = gru(s.in("channels"), x, gru(s.in("units"), projected, h, 0), 1)
	}
	memory.Remember(h)
	return spike(s.in("spike"), h)
}

// correlate sets each unit against its own last frames. Level l averages lags k to k + 2^l - 1,
// with zeros past the end.
func correlate(s scope, x tensor, depth, levels int) tensor {
	frames := s.History(s.path, x, depth)
	pyramid := s.Table(depth, levels*depth, func(lag, column int) float32 {
		span := 1 << (column / depth)
		offset := lag - column%depth
		if offset < 0 || offset >= span {
			return 0
		}
		return 1 / float32(span)
	})
	return graph.Product("duc,uc->ud", frames, x).Scale(inverseRoot(x.Dim(1))).Times(pyramid)
}
