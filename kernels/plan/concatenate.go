package plan

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
)

// A concatenation is a buffer, into which its parts are stored. That should cost as few reads and writes as it can.

// concatenate has each part stored, the latest first.
func (f *fusion) concatenate(t *graph.Tensor) {
	axis := t.Axes[0]
	var sinks []sink
	start := 0
	for _, part := range t.Inputs {
		sinks = append(sinks, f.regrouped(sink{part, f.buffer(t), start * t.Strides[axis], t.Strides}))
		start += part.Shape[axis]
	}
	slices.SortStableFunc(sinks, func(a, b sink) int { return f.level[b.value] - f.level[a.value] })
	var latest *group
	for _, s := range sinks {
		if latest != nil && f.readsAnyway(latest, s.value) {
			latest.sinks = append(latest.sinks, s)
			continue
		}
		writer := f.addSink(s)
		if writer.level > f.level[t] {
			f.level[t] = writer.level
			latest = writer
		}
		if writer == f.home[s.value] && f.readsInPlace(s) {
			f.parts[s.value] = s
		}
	}
}

// readsAnyway reports whether a group has all of a view in hand, for work of its own.
func (f *fusion) readsAnyway(g *group, view *graph.Tensor) bool {
	reads := func(member *graph.Tensor) bool { return slices.Contains(member.Inputs, view) }
	return view.Base != view && slices.Equal(g.shape, view.Shape) && g.byRows() && slices.ContainsFunc(g.members, reads)
}

// readsInPlace reports whether a part of a concatenation is as good as a buffer of the value's own.
func (f *fusion) readsInPlace(s sink) bool {
	return f.ReadInPlace && !s.buffer.fixed && s.buffer.half == newBuffer(s.value, f.Half).half
}

// A span is some axes of a tensor that are evenly spaced both in a buffer of its own and in a sink.
type span struct{ size, ownStride, stride int }

// spans are the sink's, the outermost first.
func (s sink) spans() []span {
	spans := []span{{size: 1, ownStride: 1, stride: 1}}
	for axis, size := range slices.Backward(s.value.Shape) {
		outer := &spans[0]
		if size == 1 || s.strides[axis] == outer.size*outer.stride {
			outer.size *= size
		} else {
			spans = slices.Insert(spans, 0, span{size, s.value.Strides[axis], s.strides[axis]})
		}
	}
	return spans
}

// locate finds in the sink what lies at some offset and strides in a buffer of the value's own. It fails if an axis
// crosses the end of a span.
func (s sink) locate(ownOffset int, axes []Axis, ownStrides []int) (offset int, strides []int, ok bool) {
	offset = s.offset
	strides = make([]int, len(axes))
	left := slices.Clone(ownStrides)
	for _, sp := range s.spans() {
		last := ownOffset / sp.ownStride
		offset += last * sp.stride
		ownOffset %= sp.ownStride
		for axis := range axes {
			steps := left[axis] / sp.ownStride
			left[axis] %= sp.ownStride
			strides[axis] += steps * sp.stride
			last += steps * (axes[axis].Size - 1)
		}
		if last >= sp.size {
			return 0, nil, false
		}
	}
	return offset, strides, true
}
