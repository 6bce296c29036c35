package kernels_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/kernels/plan"
)

// allocatedBy is how many bytes the process allocates while a function runs.
func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestWhatWouldNotFitIsRefusedBeforeItIsAllocated(t *testing.T) {
	const side = 1 << 20
	g := graph.New(1)
	hugeTable := g.Table(side, side, func(_, _ int) float32 { return 1 })
	for name, c := range map[string]struct {
		source plan.Source
		batch  int
	}{
		"memory":  {recurrent(4096, true), 1 << 24},
		"weights": {only(graph.New(1).Parameter("w", graph.Init{}, side, side).Sum()), 1},
		"tables":  {only(hugeTable.Sum()), 1},
		"scratch": {only(graph.New(1).Noise(side, side).Sum()), 1},
	} {
		t.Run(name, func(t *testing.T) {
			EachDevice(t, func(t *testing.T, device backend.Device) {
				var err error
				bytes := allocatedBy(func() { _, err = device.Compile(c.source, backend.Config{Batch: c.batch}) })
				Fails(t, err, "GiB of memory, and there is room for")
				AtMost(t, "the bytes allocated", bytes, 1<<20)
			})
		})
	}
}

// The values here are broadcast, so they take no room, but the CPU would need a call for every few of them.
func TestAListOfCallsThatWouldNotFitIsRefused(t *testing.T) {
	g := graph.New(1)
	pairs := g.Noise(1<<20, 1, 2, 1).Mul(g.Noise(1, 1<<20, 1, 2))
	_, err := cpu.Best().Compile(only(pairs.Sum()), backend.Config{Batch: 1})
	if !memory.IsShortage(err) {
		t.Errorf("got %v, want a shortage of memory", err)
	}
}

func TestAStoppedProgramEndsAtOnce(t *testing.T) {
	EachDevice(t, func(t *testing.T, device backend.Device) {
		stop := make(chan struct{})
		p := Must(device.Compile(recurrent(12, true), backend.Config{Batch: 37, Optimiser: adam, Stop: stop}))(t)
		defer p.Close()
		Check(t, p.Load(oneRow))
		close(stop)
		if _, err := p.Run(0, 1000); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the program to be stopped", err)
		}
		// Weights that start at zero move at every step.
		AtMost(t, "the largest weight", slices.Max(Must(p.Read(backend.Weights))(t)), 2*adam.Rate)
	})
}

func TestAPanicInAWorkerReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	data := backend.Data{Rows: []float32{0}, Positions: make([]int32, 64), Stride: 1}
	p := start(t, cpu.Best(), recurrent(12, true), 64, data)
	for i := range data.Positions {
		data.Positions[i] = math.MaxInt32 // A caller must not do this to data that it has loaded.
	}
	defer func() { Contains(t, fmt.Sprint(recover()), "out of range") }()
	Must(p.Run(0, 1))(t)
}

// trained gives the weights after a few steps.
func trained(t *testing.T, device backend.Device, data backend.Data) []float32 {
	p := start(t, device, recurrent(12, true), 37, data)
	Must(p.Run(0, 5))(t)
	return Must(p.Read(backend.Weights))(t)
}

func TestASmallDevicesLimitsAreKept(t *testing.T) {
	want := trained(t, cpu.Best(), oneRow)
	small := OpenCL(t)
	small.Info.LargestGroup = 48
	small.Info.LocalMemory = 2 << 10
	Near(t, "the error with small work-groups", Distance(trained(t, small, oneRow), want)/Norm(want), 0, 1e-4)

	// A buffer holds the scratch of only a few work-groups.
	g := graph.New(1)
	noise := g.Noise(64, 1024)
	wide := only(noise.TimesT(noise).Mean())
	small = OpenCL(t)
	small.Info.LargestBuffer = 1 << 20
	outputs := func(device backend.Device) []float32 { return Must(start(t, device, wide, 37, oneRow).Run(0, 2))(t) }
	Equal(t, outputs(small), outputs(OpenCL(t)))

	small.Info.LargestBuffer = 1 << 10
	_, err := small.Compile(wide, backend.Config{Batch: 37})
	Fails(t, err, "the largest buffer of "+small.Info.Name)
}

func TestTheCPUTakesWhatADeviceCannot(t *testing.T) {
	large := backend.Data{Rows: make([]float32, 1<<20), Positions: []int32{0}}
	want := trained(t, cpu.Best(), large)
	for name, limit := range map[string]func(*opencl.Device){
		"a work-group": func(d *opencl.Device) { d.Info.LargestGroup = 1 },
		"the program":  func(d *opencl.Device) { d.Info.LargestBuffer = 1 << 10 },
		"the data set": func(d *opencl.Device) { d.Info.LargestBuffer = 1 << 20 },
	} {
		t.Run(name, func(t *testing.T) {
			small := OpenCL(t)
			limit(&small)
			device := kernels.WithFallback(small, cpu.Best())
			Equal(t, device.Name(), small.Name())
			Equal(t, trained(t, device, large), want)
			Equal(t, device.Name(), cpu.Best().Name()+", in place of "+small.Name())
		})
	}
}

func TestDevicesAreChosenByKindAndNumber(t *testing.T) {
	best := OpenCL(t)
	for _, choice := range []string{"opencl", "opencl:0"} {
		Equal(t, Must(kernels.Open(choice))(t).Name(), best.Name())
	}
	for _, choice := range []string{"gpu", "gpu:0"} {
		device, err := kernels.Open(choice)
		if best.Info.GPU {
			Equal(t, Must(device, err)(t).Name(), best.Name())
		} else {
			Fails(t, err, "no GPU found")
		}
	}
	_, err := kernels.Open("opencl:99")
	Fails(t, err, "the highest number is")
	for _, choice := range []string{"tpu", "gpu:", "gpu:-1", "gpu:x", "cpu:0", ""} {
		_, err := kernels.Open(choice)
		Fails(t, err, "unknown device")
	}
}
