package opencl

import (
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

// A training step moves far more than the cache holds. So weights, memories and what the forward pass has left for the
// backward one all come from the device's memory, and a short wave spends most of its time waiting for them. An earlier
// wave therefore asks the cache to fetch them.

const (
	// aheadWords is how many words may be on their way to the cache, or waiting there, for all the samples together.
	aheadWords = 3 << 20
	// A step whose scratches have no more words than cacheWords stays in the cache.
	cacheWords = 8 << 20
	// What was touched up to warmWaves ago is still there.
	warmWaves = 3
)

// A stretch is some words of a region, as in pass.cl.
type stretch struct {
	region, start, words int32
	_                    int32
}

// A footprint is the stretches that some stages read and write.
type footprint struct{ read, written []stretch }

// footprint has those of the stage's operands that fill at least half of their stretch.
func (w *writer) footprint() (f footprint) {
	for i, o := range w.Operands {
		elements := 1
		last := o.Offset
		for axis, stride := range o.Strides {
			last += (w.Axes[axis].Size - 1) * stride
			if stride != 0 {
				elements *= w.Axes[axis].Size
			}
		}
		if 2*elements <= last-o.Offset {
			continue
		}
		perQuad := 16 / elementBytes(o.Half)
		first := o.Offset / perQuad
		s := stretch{region: int32(o.Region), start: int32(4 * first), words: int32(4 * (last/perQuad + 1 - first))}
		if w.Writes(i) {
			f.written = append(f.written, s)
		} else {
			f.read = append(f.read, s)
		}
	}
	return f
}

// prefetches reports whether a plan's waves should. Those of a network with a Fast region are too short to gain.
func (t tuning) prefetches(p *plan.Plan) bool {
	return t.path != Portable && p.Learns && p.Fast == 0 && t.groups*p.Scratch > cacheWords
}

// planPrefetches gives the stretches that each wave asks for as it ends. The next wave runs while they arrive, unless
// it would push them out of the cache again.
func (t tuning) planPrefetches(waves [][]function) [][]stretch {
	room := aheadWords / min(t.groups, t.residentGroups())
	asked := make([][]stretch, len(waves))
	touched := map[stretch]int{}
	traffic := make([]int, len(waves))
	for wave, functions := range waves {
		var cold []stretch
		for _, f := range functions {
			for _, s := range f.read {
				if last, found := touched[s]; !found || wave-last > warmWaves {
					cold = append(cold, s)
				}
				touched[s] = wave
			}
			for _, s := range slices.Concat(f.read, f.written) {
				touched[s] = wave
				if plan.Region(s.region) != plan.Weights {
					traffic[wave] += int(s.words)
				}
			}
		}
		asker := wave - 1
		if asker < 0 || waves[asker] == nil {
			continue // Batched products come before this wave, and would push it all out.
		}
		if asker > 0 && waves[asker-1] != nil && traffic[asker] <= room {
			asker--
		}
		asked[asker] = append(asked[asker], smallest(cold, room)...)
	}
	return asked
}

// smallest is as many of some stretches as fit in a sample's room in the cache. Weights, which all share, take none.
func smallest(stretches []stretch, room int) (chosen []stretch) {
	slices.SortStableFunc(stretches, func(a, b stretch) int { return int(a.words - b.words) })
	for _, s := range stretches {
		switch plan.Region(s.region) {
		case plan.Weights:
			if int(s.words) <= aheadWords/8 {
				chosen = append(chosen, s)
			}
		case plan.Scratch, plan.Memory, plan.Frames:
			room -= int(s.words)
			if room >= 0 {
				chosen = append(chosen, s)
			}
		default:
		}
	}
	return chosen
}
