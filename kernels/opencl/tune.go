package opencl

import (
	"fmt"
	"math/bits"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// tuning is how a plan is fitted to a device.
type tuning struct {
	path     Path
	strategy Strategy
	// The device has some multiprocessors, each with some bytes of local memory for the tensor cores' tiles.
	units, sharedMemory int
	// half keeps large values in bfloat16. With tensor cores, they are multiplied there.
	half bool
	// Each work-group has some warps, and takes every so many samples with its own scratch and gradient.
	warps, groups int
	// A launch of more work-groups may give each fewer warps, down to fewestWarps, so as to stay within residentWarps.
	fewestWarps, residentWarps int
	// spread is how many work-groups share a sample. If several do, each wave is a launch of its own.
	spread int
	// registers is the most that each thread may use.
	registers int
	// fastSize is how many values may be kept in local memory.
	fastSize int
	// updateThreads is the size of a work-group in update.cl.
	updateThreads int
	// halves is known once the plan is.
	halves halfLayout
}

const (
	// From a mean size of largeProduct, a wave outlasts a launch. Up to smallProduct, local memory is of use.
	largeProduct = 4096
	smallProduct = 256
	// registerFile is the registers of one multiprocessor.
	registerFile = 1 << 16
	// These bound a work-group, of the pass and of the optimiser, on a device that would allow more.
	mostWarps         = 16
	mostUpdateThreads = 256
	// A multiprocessor of an H100, an H200 or a B200 has the larger local memory. Others have at least the smaller.
	smallSharedMemory = 100 << 10
	largeSharedMemory = 228 << 10
)

// sharedMemory is the local memory of a multiprocessor with tensor cores. NVIDIA's driver reports 48 KiB for all, but
// lets a kernel declare more.
func sharedMemory(info cl.Device) int {
	if info.Capability == 90 || info.Capability == 100 {
		return largeSharedMemory
	}
	return smallSharedMemory
}

// options are for the compiler. They make NVIDIA's fast functions single instructions.
func (t tuning) options(registers int) string {
	if t.path == Portable {
		return ""
	}
	return fmt.Sprint("-cl-denorms-are-zero -cl-nv-maxrregcount=", registers)
}

// prelude is what every source of a program starts with.
func (t tuning) prelude() string { return t.pathDefinitions() + preludeSource + programSource }

// pathDefinitions select the parts of prelude.cl.
func (t tuning) pathDefinitions() string {
	switch t.path {
	case TensorCores:
		return "#define PTX\n#define TENSOR_CORES\n"
	case Shuffles:
		return "#define PTX\n"
	default:
		return ""
	}
}

// parts is plan.Options.Parts. Partial sums need shuffles, and a lane keeps each for at most 8 columns.
func (t tuning) parts(shape []int, product bool) int {
	size := graph.Count(shape)
	if t.path == Portable || product || shape[len(shape)-1] > 8*lanes || size < 1024 {
		return 0
	}
	return min(ceilDiv(size*t.warps, 1<<14), t.warps)
}

// meanProduct is the mean size of a product's result. It says how many warps a sample can keep busy.
func meanProduct(g *graph.Graph) int {
	products := g.Leaves(graph.Einsum)
	total := 0
	for _, product := range products {
		total += product.Size()
	}
	return total / max(len(products), 1)
}

// tune fits a plan to work-groups of at most some threads, which must be enough for one warp.
func (d Device) tune(source plan.Source, config backend.Config, threads int) tuning {
	t := tuning{
		path:          d.Path(),
		strategy:      d.strategyFor(source, config, threads),
		units:         d.Info.Units,
		sharedMemory:  sharedMemory(d.Info),
		half:          config.MixedPrecision,
		warps:         min(2, threads/lanes),
		groups:        config.Batch,
		spread:        1,
		registers:     128,
		fastSize:      min(2048, d.Info.LocalMemory/8),
		updateThreads: min(mostUpdateThreads, 1<<(bits.Len(uint(threads))-1)),
	}
	learns := source.Gradients != nil
	product := meanProduct(source.Graph)
	// A few streams through a large network would leave most of the device idle.
	if !learns && product > largeProduct && config.Batch <= backend.FewStreams {
		t.spread = min(max(d.Info.Units/config.Batch, 2), mostSpread)
		t.fastSize = 0
	}
	if !d.Info.GPU {
		t.fewestWarps = t.warps
		return t
	}
	if product <= smallProduct {
		t.registers = 64
	} else {
		t.fastSize = 0
	}
	t.fewestWarps = 4
	if product > largeProduct && t.spread == 1 {
		t.fewestWarps = 8
	}
	t.residentWarps = d.Info.Units * registerFile / (t.registers * lanes)
	t.warps = min(mostWarps, threads/lanes)
	// A forward pass keeps its warps, since the batch must not change its order of summation.
	if learns {
		t.warps = t.warpsFor(config.Batch)
	}
	if t.path == Portable {
		t.fewestWarps = t.warps // The size of its work-groups is fixed when they are built.
	}
	return t
}

// residentGroups is how many work-groups a GPU runs at once.
func (t tuning) residentGroups() int { return max(t.residentWarps/t.warps, 1) }

// warpsFor is the warps of each of some work-groups. Smaller groups wait less at barriers, so they are better as soon
// as there are enough to fill the device.
func (t tuning) warpsFor(groups int) int {
	warps := t.warps
	for warps > t.fewestWarps && groups > t.residentWarps/warps {
		warps /= 2
	}
	return warps
}

// strategyFor is the device's strategy, unless a program or the device itself rules out batched products.
func (d Device) strategyFor(source plan.Source, config backend.Config, threads int) Strategy {
	if threads < plainTile.threads() || d.Info.LocalMemory < plainTileBytes {
		return PerSample
	}
	// The cost depends on the batch, which must not change an exact forward pass.
	exactForward := source.Gradients == nil && !config.MixedPrecision
	if d.strategy == ByCost && (exactForward || !d.Info.GPU) {
		return PerSample
	}
	return d.strategy
}

// planOptions are the tuning's preferences.
func (t tuning) planOptions() plan.Options {
	options := plan.Options{
		Recompute: true, ReadInPlace: true, FastSize: t.fastSize, Half: t.half, Parts: t.parts, Joins: t.joins,
	}
	options.Overlap = t.spread > 1 && t.strategy == PerSample
	if t.strategy != PerSample {
		options.Saving = t.saving
		options.BatchingCost = batchingTime
	}
	return options
}

// fitGroups is how many samples a plan works on at once: enough to fill the device, or for batched products a few
// times that. Their scratch and gradients must fit in a buffer each, and leave a quarter of the device's room for the
// rest. Fewer groups only take more rounds.
func (d Device) fitGroups(p *plan.Plan, t tuning, batch int) int {
	groups := 16
	if d.Info.GPU {
		groups = t.residentGroups()
	}
	if p.Batched() && d.Info.GPU {
		groups *= 4
	}
	scratch := 4 * (p.Scratch + p.Fast) * stepsUnderWay(p)
	gradient := 4 * p.Gradient
	inOneBuffer := d.Info.LargestBuffer / max(scratch, gradient, 1)
	inRoom := d.room.Size / 4 * 3 / max(scratch+gradient, 1)
	groups = max(min(groups, batch, inOneBuffer, inRoom), 1)
	if p.Batched() {
		return ceilDiv(batch, ceilDiv(batch, groups)) // The rounds are even.
	}
	return groups
}
