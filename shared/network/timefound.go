package network

import (
	"errors"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/shared/network/predictors"
)

// timefound is patches at three resolutions, an encoder for each channel alone, and a decoder across channels.
var timefound = encoder{
	named: map[string]Spec{
		"timefound": {Horizons: []int{1, 7, 30}, Sizes: Sizes{
			"history": 120, "channels": 24, "segments": 8, "width": 32, "layers": 3, "heads": 4, "kv_heads": 2,
		}},
		"timefound-large": {Horizons: []int{1, 7, 30}, Sizes: Sizes{
			"history": 256, "channels": 32, "segments": 16, "width": 64, "layers": 3, "heads": 4, "kv_heads": 2,
		}},
		"timefound-3m": {Horizons: []int{1, 7, 30}, Sizes: Sizes{
			"history": 256, "channels": 32, "segments": 16, "width": 128, "layers": 4, "heads": 4, "kv_heads": 2,
		}},
		"timefound-14m": {Horizons: []int{1, 7, 30}, Sizes: Sizes{
			"history": 512, "channels": 24, "segments": 16, "width": 256, "layers": 6, "heads": 8, "kv_heads": 2,
		}},
		"timefound-70m": {Horizons: []int{1, 7, 30}, Sizes: Sizes{
			"history": 512, "channels": 24, "segments": 16, "width": 512, "layers": 8, "heads": 8, "kv_heads": 2,
		}},
		"timefound-tiny": {Horizons: []int{1, 2, 3}, Sizes: Sizes{
			"history": 12, "channels": 17, "segments": 4, "width": 12, "layers": 2, "heads": 4, "kv_heads": 2,
		}},
	},
	build:      buildTimeFound,
	buildJoint: buildJointTimeFound,
	check:      checkTimeFound,
	coupling:   Frozen,
	published:  PublishedAgent{Director: true, Discount: 0.2},
}

func checkTimeFound(size Sizes) error {
	if size["segments"]%4 != 0 || size["history"]%size["segments"] != 0 {
		return errors.New("segments must be a multiple of 4, and history a multiple of segments")
	}
	if size["width"]%size["heads"] != 0 || size["heads"]%size["kv_heads"] != 0 {
		return errors.New("width must be a multiple of heads, and heads a multiple of kv_heads")
	}
	return nil
}

func buildTimeFound(s scope, batch Batch, size Sizes) tensor {
	valid := batch.Valid.T()
	return encodeSeries(s, embedBars(s.in("embed"), batch, size["channels"]).T().Mul(valid), valid, size)
}

// buildJointTimeFound makes one channel of each series.
func buildJointTimeFound(s scope, bars tensor, size Sizes) tensor {
	byNode := func(column tensor) tensor { return column.Reshape(bars.Dim(0), -1).T() }
	valid := byNode(bars.Slice(2, predictors.Present, 1))
	return encodeSeries(s, byNode(linear(s.in("embed"), bars, 1).Tanh()).Mul(valid), valid, size)
}

// encodeSeries takes a row for each channel. valid has a row for each too, or one for all.
func encodeSeries(s scope, series, valid tensor, size Sizes) tensor {
	channels := series.Dim(0)
	segments := size["segments"]
	width := size["width"]
	key := width / size["heads"]

	// Segments are laid out as fours of pairs of two, so that a coarser patch broadcasts over its segments.
	tokens := s.table("position", segments, width).Reshape(-1, 2, 2, width)
	for i, finer := range [][2]int{{2, 2}, {2, 1}, {1, 1}} {
		patches := projectPatches(s.in("scales").at(i), series, valid, segments>>i, width)
		tokens = tokens.Add(patches.Reshape(channels, -1, finer[0], finer[1], width))
	}
	tokens = tokens.Reshape(channels, segments, width)

	// Keys and values are made once, and read by every layer of the encoder.
	k, v := linear(s.in("key_value"), tokens, 2*size["kv_heads"]*key).Halves()
	k = k.Reshape(channels, segments, -1, key)
	v = v.Reshape(channels, segments, -1, key)
	context := tokens
	for i := range size["layers"] {
		context = encodeChannels(s.in("encoder").at(i), context, k, v)
	}

	// Each channel's newest token asks; all tokens of all channels answer.
	x := tokens.Slice(1, segments-1, 1).Reshape(channels, width)
	for i := range size["layers"] {
		x = crossLayer(s.in("decoder").at(i), x, context.Reshape(-1, width), size["heads"], key)
	}
	return x
}

// projectPatches is a residual perceptron over each patch of a channel and its mask.
func projectPatches(s scope, series, valid tensor, count, width int) tensor {
	values := series.Reshape(series.Dim(0), count, -1)
	patches := graph.Join(2, values, valid.Reshape(valid.Dim(0), count, -1).Expand(values.Shape...))
	return perceptron(s.in("deep"), patches, width, width, tensor.Softplus).Add(linear(s.in("skip"), patches, width))
}

// encodeChannels is attention among the segments of each channel. Head h reads key-value pair h mod pairs.
func encodeChannels(s scope, x, k, v tensor) tensor {
	width := x.Dim(2)
	pairs := k.Dim(2)
	key := k.Dim(3)
	q := linear(s.in("query"), x, width).Reshape(x.Dim(0), -1, pairs, key)
	weights := graph.Product("cqpd,ctpd->cpqt", q, k).Scale(inverseRoot(key)).Softmax()
	attended := graph.Product("cpqt,ctpd->cqpd", weights, v).Reshape(x.Shape...)
	x = x.Add(linear(s.in("out"), attended, width)).Standardise()
	return x.Add(perceptron(s.in("feed"), x, 4*width, width, leaky)).Standardise()
}
