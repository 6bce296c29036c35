// Package kerneltest runs tests on every back end of the machine.
package kerneltest

import (
	"math"
	"os"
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
		t.Run("OpenCL", func(t *testing.T) {
			if os.Getenv("CI") != "" {
				t.Fatal("no OpenCL device")
			}
			t.Skip("install an OpenCL driver, such as PoCL")
		})
	}
}

// Must stops the test at an error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Check stops the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Norm is the Euclidean length.
func Norm(values []float32) float64 { return Distance(values, make([]float32, len(values))) }

// Distance is the Euclidean distance. It is infinite where a value is NaN or the lengths differ.
func Distance(a, b []float32) float64 {
	sum := 0.0
	for i := range min(len(a), len(b)) {
		sum += math.Pow(float64(a[i])-float64(b[i]), 2)
	}
	if len(a) != len(b) || math.IsNaN(sum) {
		return math.Inf(1)
	}
	return math.Sqrt(sum)
}
