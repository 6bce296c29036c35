package opencl

import (
	"fmt"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// tuning is how a plan is fitted to a device.
type tuning struct {
	ptx bool
	// half keeps large values in bfloat16, and with ptx multiplies them on tensor cores.
	half bool
	// Each work-group has some teams, and takes every so many samples with its own scratch and gradient.
	teams, groups int
	// spread is how many work-groups share a sample. If several do, each wave is a launch of its own.
	spread    int
	registers int // for each thread
	fastSize  int
}

// largeProduct is a mean size of products from which a wave outlasts a launch.
const largeProduct = 4096

// registerFile is the registers of one multiprocessor.
const registerFile = 1 << 16

// options make NVIDIA's fast functions single instructions.
func (t tuning) options() string {
	if !t.ptx {
		return ""
	}
	return fmt.Sprint("-cl-denorms-are-zero -cl-nv-maxrregcount=", t.registers)
}

// parts is plan.Options.Parts. Tallies need shuffles, and a lane keeps each for at most 8 columns.
func (t tuning) parts(shape []int, product bool) int {
	size := graph.Count(shape)
	if !t.ptx || product || shape[len(shape)-1] > 8*lanes || size < 1024 {
		return 0
	}
	return min(ceilDiv(size*t.teams, 1<<14), t.teams)
}

func (d Device) tune(source plan.Source, config backend.Config) tuning {
	learns := source.Gradients != nil
	t := tuning{ptx: d.PTX(), half: config.Rounded, teams: 2, spread: 1, groups: min(config.Batch, 16), registers: 128, fastSize: min(2048, d.Info.LocalMemory/8)}
	// The mean size of a product says how many teams a sample can keep busy, and whether local memory is of use.
	size, products := 0, source.Graph.Leaves(graph.Einsum)
	for _, product := range products {
		size += product.Size()
	}
	size /= max(len(products), 1)
	// A few streams through a large network would leave most of the device idle.
	if !learns && size > largeProduct && config.Batch <= 4 {
		t.spread, t.fastSize = min(max(d.Info.Units/config.Batch, 2), 32), 0
	}
	if !d.Info.GPU {
		return t
	}
	fewest := 4
	if size <= 256 {
		t.registers = 64
	} else if t.fastSize = 0; size > largeProduct {
		fewest = 8
	}
	// Smaller groups wait less at barriers, so they are better as soon as there are samples to fill the device.
	// A forward pass keeps its teams, since the batch must not change its order of summation.
	resident := d.Info.Units * registerFile / (t.registers * lanes)
	t.teams = min(16, max(d.Info.LargestGroup/lanes, 1))
	for learns && t.teams > fewest && config.Batch > resident/t.teams {
		t.teams /= 2
	}
	t.groups = min(config.Batch, resident/t.teams)
	return t
}
