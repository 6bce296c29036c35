// Package testkit is what tests of every layer share: stopping at an error, and running on each back end.
package testkit

import (
	"flag"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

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

// Lacks skips a test that needs something this machine does not have. Under CI it fails.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("this test needs " + what)
	}
	t.Skip("this test needs " + what)
}

// Equal fails the test unless two values are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.2000s\nwant %.2000s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// Near fails the test unless a number is within a tolerance of another.
func Near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, tolerance)
	}
}

// Fails fails the test unless there is an error that says something.
func Fails(t testing.TB, err error, saying string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), saying) {
		t.Errorf("got error %v, want one that says %q", err, saying)
	}
}

// Property checks a property on the same cases every time, unless -rapid.seed asks for others.
func Property(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		Check(t, seed.Set("1"))
	}
	rapid.Check(t, holds)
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
