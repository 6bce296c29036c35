package network

import "github.com/barcast/barcast/kernels/graph"

// ginar is interpolation attention and adaptive graph convolution in a recurrent cell. The graph's
// nodes are the series of a joint network, and otherwise the embedding's channels. A node's features are its history,
// mapped to the width.
var ginar = encoder{
	named: map[string]Spec{
		"ginar":       {Sizes: Sizes{"history": 3, "nodes": 8, "width": 8, "cells": 4}, Horizons: []int{1, 7, 15}},
		"ginar-large": {Sizes: Sizes{"history": 48, "nodes": 32, "width": 32, "cells": 4}, Horizons: []int{1, 7, 15}},
		"ginar-tiny":  {Sizes: Sizes{"history": 5, "nodes": 7, "width": 6, "cells": 2}, Horizons: []int{1, 2, 3}},
	},
	build:          buildGinAR,
	buildJoint:     buildJointGinAR,
	headPerHorizon: true,
	coupling:       Joint,
	published:      PublishedAgent{Discount: 0.2},
}

func buildGinAR(s scope, batch Batch, size Sizes) tensor {
	bars := embedBars(s.in("embed"), batch, size["nodes"])
	return ginarCells(s, linear(s.in("compress"), bars.T(), size["width"]).Tanh(), size)
}

func buildJointGinAR(s scope, bars tensor, size Sizes) tensor {
	nodes := bars.Dim(1)
	x := linear(s.in("compress"), bars.Permute(1, 0, 2).Reshape(nodes, -1), size["width"])
	return ginarCells(s, x.Add(s.table("nodes", x.Shape...)).Tanh(), size)
}

// ginarCells takes a row for each node.
func ginarCells(s scope, x tensor, size Sizes) tensor {
	shared := adjacency(s.in("graph"), x)
	var levels []tensor
	for i := range size["cells"] {
		x = ginarCell(s.in("cells").at(i), x, shared)
		levels = append(levels, x)
	}
	return swiGLU(s.in("merge"), graph.Join(1, levels...), size["width"])
}

func ginarCell(s scope, x, shared tensor) tensor {
	x = interpolate(s.in("interpolate"), x)
	// A gate above 1 would let the context grow without bound over a long stream.
	gate := func(name string) tensor { return gelu(convolve(s.in(name), x, shared)).AtMost(1) }
	memory := s.memory(x.Shape...)
	context := blend(gate("forget"), memory, convolve(s.in("candidate"), x, shared))
	memory.Remember(context)
	return blend(gate("reset"), context.ELU(), x)
}

// interpolate completes each node from the others, so a missing one is rebuilt. Without the leaky
// ReLU a node's own term cancels in the softmax and every node comes out the same.
func interpolate(s scope, x tensor) tensor {
	width := x.Dim(1)
	h := x.TimesT(s.in("project").matrix(width, width))
	own, other := h.TimesT(s.in("attend").matrix(width, 2)).Halves()
	nodes := s.table("nodes", x.Shape...)
	score := leaky(own.Add(other.T())).Add(nodes.TimesT(nodes))
	return x.Add(leaky(score.Softmax().Times(h)))
}

// adjacency is a graph made from the data and from learned node embeddings.
func adjacency(s scope, x tensor) tensor {
	nodes := x.Dim(0)
	width := x.Dim(1)
	fromData := swiGLU(s.in("from_data"), x, width)
	fromNodes := swiGLU(s.in("from_nodes"), s.table("nodes", nodes, width), width)
	e := linear(s.in("mix"), graph.Join(1, fromData, fromNodes), width)
	selfLoops := s.Table(nodes, nodes, identity)
	return gelu(e.TimesT(e).Scale(inverseRoot(width))).Softmax().Add(selfLoops)
}

func identity(row, column int) float32 {
	if row == column {
		return 1
	}
	return 0
}

// convolve is the adaptive graph convolution, over the shared graph and one of its own.
func convolve(s scope, x, shared tensor) tensor {
	over := func(name string, edges tensor) tensor { return swiGLU(s.in(name), edges.Times(x), x.Dim(1)) }
	return over("shared", shared).Add(over("adaptive", adjacency(s.in("graph"), x))).Standardise()
}
