// Package kernels is the tensor engine. It knows nothing of markets.
//
// Read it in this order: graph (what a sample computes, and its gradient), plan (fusion, waves and
// memory), backend (what a device promises), then the devices cpu and opencl. cl is the OpenCL binding.
package kernels

import (
	"errors"
	"fmt"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/opencl"
)

// Open finds a device. "cpu" is the host, "gpu" the best OpenCL GPU, "opencl" the best OpenCL device
// of any kind, and "auto" the GPU if there is one and otherwise the host.
func Open(choice string) (backend.Device, error) {
	switch choice {
	case "cpu":
		return cpu.Best(), nil
	case "auto", "gpu", "opencl":
	default:
		return nil, fmt.Errorf("unknown device %q: use auto, cpu, gpu or opencl", choice)
	}
	switch devices := opencl.Devices(); {
	case len(devices) > 0 && (devices[0].Info.GPU || choice == "opencl"):
		return devices[0], nil
	case choice == "auto":
		return cpu.Best(), nil
	case len(devices) > 0:
		return nil, fmt.Errorf("device %s: no GPU found; OpenCL offers only %s", choice, devices[0].Info.Name)
	default:
		return nil, errors.New("device " + choice + ": no OpenCL device found; install the OpenCL driver of your GPU")
	}
}
