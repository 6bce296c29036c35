package network

import (
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/shared/network/predictors"
)

// A sample reads a Table under the Quantiles recipe. Its tensors have a row for each bar that is forecast from: for
// each node of a joint network, and otherwise for each of some consecutive bars that end at the sample's position.
type sample struct {
	*graph.Graph
	spec Spec
	rows int
	// In training these may be set. They are 0 for each node and each channel that is hidden, and otherwise 1.
	shownNodes, shownChannels tensor
}

// columns gives some columns, as they were some rows earlier.
func (x sample) columns(back, first, count int) tensor {
	if !x.spec.Joint() {
		return x.Window(1-x.rows-back, x.rows, first, count)
	}
	return x.Window(-back, 1, 0, x.RowWidth).Reshape(len(x.spec.Nodes), -1).Slice(1, first, count)
}

// hideNodes zeroes the hidden nodes, which lie along the last axis but one.
func (x sample) hideNodes(values tensor) tensor {
	if x.shownNodes == nil {
		return values
	}
	return values.Mul(x.shownNodes)
}

// hide zeroes all that is hidden of some bars' channels.
func (x sample) hide(bars tensor) tensor {
	if x.shownChannels != nil {
		bars = bars.Mul(x.shownChannels)
	}
	return x.hideNodes(bars)
}

// dropChannels hides each channel with a probability, but never the mark that a bar is present.
func (x *sample) dropChannels(chance float64) {
	if chance > 0 {
		x.shownChannels = graph.Join(0, keep(x.Graph, predictors.Present, chance), x.Literal(1).Expand(1))
	}
}

// dropNodes hides a share of the nodes that differs from sample to sample. With a rarity of 0 every share is as likely
// as any other.
func (x *sample) dropNodes(rarity float64) {
	x.shownNodes = x.Noise(len(x.spec.Nodes), 1).Add(x.Noise(1, 1)).Shift(rarity).Step()
}

// bars gives the channels of the bars some rows earlier.
func (x sample) bars(back int) tensor { return x.hide(x.columns(back, 0, predictors.Channels)) }

// latestBars is bars(0), with the return of each missing node rebuilt where the network does that.
func (x sample) latestBars(member scope) tensor {
	bars := x.bars(0)
	if !x.spec.rebuilds() {
		return bars
	}
	missing := bars.Slice(1, predictors.Present, 1).Complement()
	rebuilt := rebuild(member.in(string(Interpolation)), bars).Mul(missing)
	return graph.Join(1, bars.Slice(1, predictors.Return, 1).Add(rebuilt), bars.Slice(1, 1, predictors.Channels-1))
}

// inputs is what the direct path reads: the latest bars, those before them, and the other columns before an end.
func (x sample) inputs(latest tensor, end int) tensor {
	parts := []tensor{latest}
	for back := 1; back < directBars; back++ {
		parts = append(parts, x.bars(back))
	}
	return graph.Join(1, append(parts, x.between(predictors.StateColumn, end))...)
}

// between gives the latest bars' columns from the first to just before an end.
func (x sample) between(first, end int) tensor { return x.hideNodes(x.columns(0, first, end-first)) }

// encode runs the encoder. It needs a sample of one row.
func (x sample) encode(s scope, latest tensor) tensor {
	e := encoders[x.spec.Encoder]
	history := x.spec.Sizes["history"]
	if x.spec.Joint() {
		bars := latest.Reshape(1, -1, predictors.Channels)
		if history > 1 {
			earlier := x.Window(1-history, history-1, 0, x.RowWidth).Reshape(history-1, len(x.spec.Nodes), -1)
			bars = graph.Join(0, x.hide(earlier.Slice(2, 0, predictors.Channels)), bars)
		}
		return e.buildJoint(s, bars, x.spec.Sizes)
	}
	window := func(first, count int) tensor { return x.Window(1-history, history, first, count) }
	batch := Batch{
		ConcatDiff: x.hide(window(0, predictors.Channels)),
		Harmonics:  window(predictors.ClockColumn, predictors.Waves),
		Valid:      window(predictors.Present, 1),
	}
	if len(x.spec.Extra) > 0 {
		batch.ConcatDiff = graph.Join(1, batch.ConcatDiff, window(predictors.ExtraColumn, len(x.spec.Extra)))
	}
	return e.build(s, batch, x.spec.Sizes)
}

// returns are those that followed, at each horizon.
func (x sample) returns() tensor { return x.columns(0, x.spec.returnsColumn(), len(x.spec.Horizons)) }

// inSpan is a column that is 1 for each sample of a span, and otherwise 0.
func (x sample) inSpan(span Span) tensor { return x.columns(0, x.spec.spanColumn(span), 1) }

// meanOver averages a column of losses, in which only the samples of a span count.
func (x sample) meanOver(span Span, losses tensor) tensor { return losses.Mul(x.inSpan(span)).Mean() }
