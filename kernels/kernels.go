// Package kernels is the tensor engine. It knows nothing of markets.
//
// Read it in this order: graph (what a sample computes, and its gradient), plan (fusion, waves and
// memory), backend (what a device promises), then the devices cpu and opencl. cl is the OpenCL binding, memory refuses
// what would not fit, and parallel shares work among goroutines.
package kernels

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/opencl"
)

// Choices are the kinds of device that Open takes.
var Choices = []string{"auto", "cpu", "gpu", "opencl"}

// Open finds a device. "cpu" is the host, "gpu" the best OpenCL GPU, and "opencl" the best OpenCL device of any kind.
// "gpu:N" and "opencl:N" take the one at place N of opencl.Devices. "auto" is the best GPU, with the host in its place
// where there is none or where it cannot run a program.
func Open(choice string) (backend.Device, error) {
	switch choice {
	case "cpu":
		return cpu.Best(), nil
	case "auto":
		if gpus := onlyGPUs(opencl.Devices()); len(gpus) > 0 {
			return WithFallback(gpus[0], cpu.Best()), nil
		}
		return cpu.Best(), nil
	}
	kind, number, numbered := strings.Cut(choice, ":")
	place, err := strconv.ParseUint(number, 10, 16)
	if kind != "gpu" && kind != "opencl" || numbered && err != nil {
		return nil, fmt.Errorf("unknown device %q: use auto, cpu, gpu, gpu:N, opencl or opencl:N", choice)
	}
	device, err := choose(opencl.Devices(), kind == "gpu", int(place))
	if err != nil {
		return nil, fmt.Errorf("device %s: %w", choice, err)
	}
	return device, nil
}

func onlyGPUs(devices []opencl.Device) []opencl.Device {
	return slices.DeleteFunc(slices.Clone(devices), func(d opencl.Device) bool { return !d.Info.GPU })
}

func choose(devices []opencl.Device, needsGPU bool, place int) (backend.Device, error) {
	if len(devices) == 0 {
		return nil, errors.New("no OpenCL device found; install the OpenCL driver of your GPU")
	}
	candidates := devices
	if needsGPU {
		candidates = onlyGPUs(devices)
	}
	if len(candidates) == 0 {
		return nil, fmt.Errorf("no GPU found; OpenCL offers only %s", devices[0].Info.Name)
	}
	if place >= len(candidates) {
		return nil, fmt.Errorf("the highest number is %d; `barcast devices` lists them", len(candidates)-1)
	}
	return candidates[place], nil
}
