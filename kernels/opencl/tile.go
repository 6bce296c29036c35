package opencl

import (
	"math/bits"
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

// A tile is the part of a batched product that a work-group takes at a time, and how it does so. tile.cl has the terms.
type tile struct {
	rows, columns, depth   int
	warpsDown, warpsAcross int
	// Local memory has some slots for panels, and may have all of the right factor's, which are then kept.
	slots, kept int
	// neighbours is how many work-groups should fit on a multiprocessor.
	neighbours int
}

func (t tile) threads() int { return t.warpsDown * t.warpsAcross * lanes }

func (t tile) registers() int { return min(registerFile/(t.neighbours*t.threads())/8*8, 255) }

// plainTile is for devices without tensor cores. It needs plainTileBytes of local memory.
var plainTile = tile{rows: 64, columns: 64, depth: 16, warpsDown: 2, warpsAcross: 2, slots: 1, neighbours: 4}

const plainTileBytes = 26 << 10

// newTile is a tile for tensor cores, with no slots yet.
func newTile(rows, columns, warpsAcross, neighbours int) tile {
	return tile{
		rows: rows, columns: columns, depth: 64, warpsDown: 2, warpsAcross: warpsAcross, neighbours: neighbours,
	}
}

// rowTiles are the choices for a plan.BatchRows product, the largest first. A large tile reads the least from the
// cache, whose bandwidth bounds these products.
func (t tuning) rowTiles() []tile {
	switch {
	case !t.usesTensorCores():
		return []tile{plainTile}
	case t.sharedMemory == largeSharedMemory:
		return []tile{newTile(128, 256, 4, 1), newTile(64, 256, 4, 1), newTile(64, 128, 2, 2)}
	default:
		return []tile{newTile(128, 128, 4, 1), newTile(64, 128, 2, 1)}
	}
}

// tileFor chooses the tile of a product that is batched in some way.
func (t tuning) tileFor(s *plan.Stage, way plan.Batching) tile {
	switch {
	case !t.usesTensorCores():
		return plainTile
	case way == plan.BatchDepth:
		return t.gradientTile(s.Count(plan.Row), s.Count(plan.Column))
	default:
		return t.rowTile(s)
	}
}

// rowTile is the largest tile of which there are enough for every multiprocessor, or else the smallest. Where the
// product's steps reduce its rows, a tile must have all the columns.
func (t tuning) rowTile(s *plan.Stage) (chosen tile) {
	columns := s.Count(plan.Column)
	for _, shape := range t.rowTiles() {
		if shape.columns < columns && slices.ContainsFunc(s.Steps, reduces) {
			break
		}
		chosen = t.fitRows(shape, s)
		down := ceilDiv(t.groups*s.Count(plan.Row), chosen.rows)
		if s.Count(plan.Outer)*down*ceilDiv(columns, chosen.columns) >= t.units {
			break
		}
	}
	return chosen
}

// tileSide is the least side that covers a length, up to a limit.
func tileSide(length, limit int) int { return min(max(1<<bits.Len(uint(length-1)), 32), limit) }

// fitRows narrows a tile to a product, and keeps the right factor in local memory if that leaves enough slots.
func (t tuning) fitRows(shape tile, s *plan.Stage) tile {
	const enoughSlots = 3
	shape.columns = tileSide(s.Count(plan.Column), shape.columns)
	shape.depth = tileSide(s.Count(plan.Inner), shape.depth)
	if shape.rows > 64 && shape.columns == 128 && slices.ContainsFunc(s.Steps, reduces) {
		shape.warpsDown *= 2 // More warps hide the waits of the reductions.
	}
	for shape.columns/shape.warpsAcross < 32 && shape.rows/shape.warpsDown > 16 {
		shape.warpsAcross /= 2
		shape.warpsDown *= 2
	}
	shape.warpsAcross = min(shape.warpsAcross, shape.columns/16)
	result := shape.rows * (shape.columns + 8)
	keeping := shape
	keeping.kept = ceilDiv(s.Count(plan.Inner), shape.depth)
	keeping.slots = t.slotsBeside(keeping, result)
	if keeping.slots >= enoughSlots {
		return keeping
	}
	shape.slots = t.slotsBeside(shape, result)
	return shape
}

func (t tuning) gradientTile(rows, columns int) tile {
	var shape tile
	switch {
	case min(rows, columns) <= 64:
		shape = newTile(64, 64, 2, 4)
	case columns%256 != 0:
		shape = newTile(128, 128, 2, 2)
	default:
		shape = newTile(128, 256, 4, 1)
	}
	if t.sharedMemory < largeSharedMemory {
		shape.neighbours = ceilDiv(shape.neighbours, 2)
	}
	shape.slots = t.slotsBeside(shape, 0)
	return shape
}

// slotsBeside is how many slots are of use to a tile, and fit in local memory beside some other bfloat16 values.
func (t tuning) slotsBeside(shape tile, others int) int {
	const mostSlots, reservedBytes = 4, 1 << 10
	room := (t.sharedMemory/shape.neighbours-reservedBytes)/2 - others - shape.kept*shape.columns*shape.depth
	slot := shape.rows * shape.depth
	if shape.kept == 0 {
		slot += shape.columns * shape.depth
	}
	return min(room/slot, mostSlots)
}
