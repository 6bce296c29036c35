package testkit

import (
	"testing"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/cpu/simd"
	"github.com/barcast/barcast/kernels/opencl"
)

// EachDevice runs a test on each instruction set and each OpenCL device, there with and without PTX.
func EachDevice(t *testing.T, test func(t *testing.T, device backend.Device)) {
	t.Helper()
	run := func(name string, device backend.Device) { t.Run(name, func(t *testing.T) { test(t, device) }) }
	for _, set := range simd.Supported() {
		run(set.String(), cpu.Device{Set: set})
	}
	for _, device := range opencl.Devices() {
		if device.PTX() {
			run("PTX", device)
		}
		run("OpenCL", opencl.Device{Info: device.Info, PTX: func() bool { return false }})
	}
	if len(opencl.Devices()) == 0 {
		t.Run("OpenCL", func(t *testing.T) { Lacks(t, "an OpenCL driver, such as PoCL") })
	}
}
