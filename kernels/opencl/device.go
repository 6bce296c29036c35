// Package opencl runs plans on OpenCL devices: one work-group takes a sample through its whole pass.
package opencl

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/barcast/barcast/kernels/cl"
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
	kernel, product := q.Kernel(q.Build("#define PTX\n"+preludeSource+probeSource, tuning{ptx: true, registers: 128}.options()), "probe"), q.Allocate(len(got))
	q.Launch(kernel, 1, lanes, cl.Upload(q, a).Argument(), cl.Upload(q, b).Argument(), product.Argument())
	cl.Read(q, product, 0, got)
	return q.Finish() == nil && slices.Equal(got, want)
}
