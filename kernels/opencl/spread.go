package opencl

import "github.com/barcast/barcast/kernels/plan"

// A sample that is spread over many work-groups has warps to spare, so a wave lasts as long as its longest task. Its
// products then have small tiles, and ask for much of their depth at once. No sum changes its order for that.

const (
	// mostSpread bounds the work-groups of a sample. From wideSpread on, they have warps to spare.
	mostSpread, wideSpread = 64, 32
	// mostDealtWarps bounds those that a wave is cut up for, since every work-group copies its whole list of tasks.
	mostDealtWarps = 64
	// spreadSegmentSize is the segmentSize of a spread pass. Each of its segments costs a launch in every phase.
	spreadSegmentSize = 300 << 10
)

// A laneTile bounds what one lane takes of a product: its elements, and those of them that lie along a row. The loop
// over the depth is unrolled at least some times.
type laneTile struct{ elements, width, unrolled int }

func (w *writer) laneTile(t tuning) laneTile {
	if t.spread < wideSpread {
		return laneTile{elements: 16, width: 4, unrolled: 2}
	}
	const longDepth = 128
	tile := laneTile{elements: 4, width: 4, unrolled: 8}
	column, _ := w.only(plan.Column)
	_, depth := w.only(plan.Inner)
	if depth >= longDepth && column != missing && w.Operands[right].Strides[column] != 1 {
		tile.width = 1 // Each further column would be another line of the cache for every lane.
	}
	return tile
}

// dealtWarps is how many warps a wave is cut up for.
func (t tuning) dealtWarps() int { return max(t.warps, min(t.warps*t.spread/4, mostDealtWarps)) }

func (t tuning) segmentSize() int {
	if t.spread > 1 {
		return spreadSegmentSize
	}
	return segmentSize
}
