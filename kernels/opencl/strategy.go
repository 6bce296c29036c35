package opencl

import (
	"math"

	"github.com/barcast/barcast/kernels/plan"
)

// Strategy says which products are batched: worked out once for all the samples of a batch.
type Strategy uint8

const (
	// ByCost batches each product for which that is estimated to be faster.
	ByCost Strategy = iota
	// PerSample batches none.
	PerSample
	// WholeBatch batches all that can be.
	WholeBatch
)

// With is the device held to a strategy.
func (d Device) With(strategy Strategy) Device {
	d.strategy = strategy
	return d
}

func (t tuning) usesTensorCores() bool { return t.path == TensorCores && t.half }

// joins is plan.Options.Joins. A row must lie within a work-group's tile, or within the block of one warp.
func (t tuning) joins(product *plan.Stage) bool {
	columns := product.Count(plan.Column)
	if product.Batching == plan.BatchRows {
		return columns <= t.rowTiles()[0].columns
	}
	w := writer{Stage: *product}
	return t.usesTensorCores() && w.suitsTensorCores() && columns <= widestBlock
}

// The estimates are in microseconds, and were fitted to an H100.
const (
	// A multiprocessor moves this many bytes in one.
	bytesPerUnit = 25e3
	// It does this many multiplications, by single warps and by tiles, without tensor cores and with them.
	plainWarpRate, plainTileRate   = 40e3, 50e3
	tensorWarpRate, tensorTileRate = 400e3, 1300e3
	// A product over the rows of all samples needs a launch, and cuts that of the samples' own stages in two,
	// which costs more where they do not all fit on the device at once. The gradients come last and share their
	// launches, so each adds little to the batchingTime that any plan pays once.
	rowsTime, gradientTime, batchingTime = 18, 1, 20
)

// saving is plan.Options.Saving. A product takes as long as the slower of its multiplications and its traffic.
func (t tuning) saving(s *plan.Stage, way plan.Batching) float64 {
	if t.strategy == WholeBatch {
		return math.Inf(1)
	}
	warpRate, tileRate := plainWarpRate, plainTileRate
	if t.usesTensorCores() {
		warpRate, tileRate = tensorWarpRate, tensorTileRate
	}
	outers := s.Count(plan.Outer)
	rows := s.Count(plan.Row)
	columns := s.Count(plan.Column)
	depth := s.Count(plan.Inner)
	shape := t.tileFor(s, way)

	// These are for one sample. Tiles also multiply what lies beyond the edges that the samples do not fill.
	padded := outers * rows * roundUp(columns, shape.columns) * roundUp(depth, shape.depth)
	values := outers * rows * (depth + columns)
	ownGradient := 0.0
	fixed := float64(rowsTime * ceilDiv(t.groups, t.residentGroups()))
	if way == plan.BatchDepth {
		padded = outers * roundUp(rows, shape.rows) * roundUp(columns, shape.columns) * depth
		values = outers * depth * (rows + columns)
		ownGradient = float64(2*4*outers*rows*columns) / bytesPerUnit // It is written, and read again.
		fixed = gradientTime
	}
	traffic := float64(elementBytes(t.half)*values) / bytesPerUnit
	alone := max(float64(outers*rows*columns*depth)/warpRate, traffic) + ownGradient
	together := max(float64(padded)/tileRate, traffic)

	// Samples that work alone cannot use more multiprocessors than there are samples.
	samplesPerUnit := float64(t.groups) / float64(t.units)
	return alone*max(samplesPerUnit, 1) - together*samplesPerUnit - fixed
}

func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }
