package opencl

import (
	"fmt"
	"math/bits"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// tuning is how a plan is fitted to a device.
type tuning struct {
	path Path
	// half keeps large values in bfloat16. With tensor cores, they are multiplied there.
	half bool
	// Each work-group has some warps, and takes every so many samples with its own scratch and gradient.
	warps, groups int
	// spread is how many work-groups share a sample. If several do, each wave is a launch of its own.
	spread int
	// registers is the most that each thread may use.
	registers int
	// fastSize is how many values may be kept in local memory.
	fastSize int
	// updateThreads is the size of a work-group in update.cl.
	updateThreads int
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
)

// options are for the compiler. They make NVIDIA's fast functions single instructions.
func (t tuning) options() string {
	if t.path == Portable {
		return ""
	}
	return fmt.Sprint("-cl-denorms-are-zero -cl-nv-maxrregcount=", t.registers)
}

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
		half:          config.MixedPrecision,
		warps:         min(2, threads/lanes),
		groups:        min(config.Batch, 16),
		spread:        1,
		registers:     128,
		fastSize:      min(2048, d.Info.LocalMemory/8),
		updateThreads: min(mostUpdateThreads, 1<<(bits.Len(uint(threads))-1)),
	}
	learns := source.Gradients != nil
	product := meanProduct(source.Graph)
	// A few streams through a large network would leave most of the device idle.
	if !learns && product > largeProduct && config.Batch <= 4 {
		t.spread = min(max(d.Info.Units/config.Batch, 2), 32)
		t.fastSize = 0
	}
	if !d.Info.GPU {
		return t
	}
	if product <= smallProduct {
		t.registers = 64
	} else {
		t.fastSize = 0
	}
	fewestWarps := 4
	if product > largeProduct {
		fewestWarps = 8
	}
	// Smaller groups wait less at barriers, so they are better as soon as there are samples to fill the device.
	// A forward pass keeps its warps, since the batch must not change its order of summation.
	residentWarps := d.Info.Units * registerFile / (t.registers * lanes)
	t.warps = min(mostWarps, threads/lanes)
	for learns && t.warps > fewestWarps && config.Batch > residentWarps/t.warps {
		t.warps /= 2
	}
	t.groups = min(config.Batch, residentWarps/t.warps)
	return t
}

// fitGroups lowers the number of work-groups until their scratch and gradients fit in a buffer each, and leave a
// quarter of the device's room for the rest. Fewer groups only take more samples each.
func (d Device) fitGroups(p *plan.Plan, groups int) int {
	scratch := 4 * (p.Scratch + p.Fast)
	gradient := 4 * p.Learned
	inOneBuffer := d.Info.LargestBuffer / max(scratch, gradient, 1)
	inRoom := d.room.Size / 4 * 3 / max(scratch+gradient, 1)
	return max(min(groups, inOneBuffer, inRoom), 1)
}
