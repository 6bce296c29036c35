// Package opencl runs plans on OpenCL devices: one work-group takes a sample through its whole pass.
package opencl

import (
	_ "embed"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

//go:embed probe.cl
var probeSource string

// Device is an OpenCL device.
type Device struct {
	Info cl.Device
	// PTX reports whether shuffles and tensor cores work through inline PTX.
	PTX func() bool
}

// Devices lists the OpenCL devices, GPUs first and the one with the most memory before the others.
var Devices = sync.OnceValue(func() []Device {
	var gpus, others []Device
	for _, info := range cl.Devices() {
		d := Device{info, sync.OnceValue(func() bool { return probe(info) })}
		if info.GPU {
			gpus = append(gpus, d)
		} else {
			others = append(others, d)
		}
	}
	slices.SortStableFunc(gpus, func(a, b Device) int { return b.Info.Memory - a.Info.Memory })
	return append(gpus, others...)
})

// Name implements backend.Device.
func (d Device) Name() string { return d.Info.Name + " (OpenCL)" }

// probe builds a kernel with inline PTX and compares its result with the exact one.
func probe(info cl.Device) bool {
	if !strings.Contains(info.Vendor, "NVIDIA") {
		return false
	}
	a, b, want, got := make([]float32, 16*16), make([]float32, 8*16), make([]float32, 16*8), make([]float32, 16*8)
	for i := range a {
		a[i], b[i/2] = float32(i*7%13), float32(i*5%11)
	}
	for i := range want {
		for k := range 16 {
			want[i] += a[i/8*16+k] * b[i%8*16+k]
		}
	}
	q := info.Open()
	defer q.Close()
	kernel, product := q.Build("#define PTX\n"+preludeSource+probeSource, "probe")[0], q.Allocate(len(got))
	q.Launch(kernel, 1, lanes, cl.Upload(q, a).Argument(), cl.Upload(q, b).Argument(), product.Argument())
	cl.Read(q, product, got)
	return q.Finish() == nil && slices.Equal(got, want)
}

// tuning is how a plan is fitted to a device.
type tuning struct {
	ptx      bool
	half     bool // large values are kept in bfloat16, and with ptx multiplied on tensor cores
	teams    int  // in a work-group
	groups   int  // each takes every so many samples, with its own scratch and gradient
	fastSize int
}

func (d Device) tune(source plan.Source, config backend.Config) tuning {
	t := tuning{ptx: d.PTX(), teams: 2, groups: min(config.Batch, 16), fastSize: min(4096, d.Info.LocalMemory/8)}
	learns := source.Gradients != nil
	t.half = learns && config.Rounded
	if !d.Info.GPU {
		return t
	}
	elements, products := 0, source.Graph.Leaves(graph.Einsum)
	for _, product := range products {
		elements += product.Size()
	}
	// A forward pass is tuned without regard to the batch, which must not change its order of summation.
	switch large := elements > 256*len(products); {
	case large:
		t.teams, t.groups = 16, d.Info.Units
	case learns && config.Batch > 256:
		t.teams, t.groups = 4, 8*d.Info.Units
	default:
		t.teams, t.groups = 8, 8*d.Info.Units
	}
	t.teams, t.groups = min(t.teams, max(d.Info.LargestGroup/lanes, 1)), min(t.groups, config.Batch)
	for name, v := range map[string]*int{"X_TEAMS": &t.teams, "X_GROUPS": &t.groups, "X_FAST": &t.fastSize} {
		if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
			*v = n
		}
	}
	return t
}
