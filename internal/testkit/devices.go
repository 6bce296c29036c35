package testkit

import (
	"testing"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/cpu/simd"
	"github.com/barcast/barcast/kernels/opencl"
)

// EachDevice runs a test on each instruction set, and on each OpenCL device with each kind of kernel that it has.
func EachDevice(t *testing.T, test func(t *testing.T, device backend.Device)) {
	t.Helper()
	run := func(name string, device backend.Device) { t.Run(name, func(t *testing.T) { test(t, device) }) }
	for _, set := range simd.Supported() {
		run(set.String(), cpu.Device{Set: set})
	}
	for _, device := range opencl.Devices() {
		for path := range device.Path() + 1 {
			run("OpenCL with "+path.String(), device.On(path))
		}
	}
	if len(opencl.Devices()) == 0 {
		t.Run("OpenCL", func(t *testing.T) { OpenCL(t) })
	}
}

// OpenCL gives the best OpenCL device, for a test that needs one.
func OpenCL(t testing.TB) opencl.Device {
	t.Helper()
	if len(opencl.Devices()) == 0 {
		Lacks(t, "an OpenCL driver, such as PoCL")
	}
	return opencl.Devices()[0]
}
