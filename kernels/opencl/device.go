// Package opencl runs plans on OpenCL devices: one work-group takes a sample through its whole pass, but for the
// products that are batched, which have launches of their own.
//
// tune.go fits a plan to a device, and strategy.go chooses what to batch. The emit files write OpenCL C for each stage,
// launches.go and assemble.go join that into programs around the .cl files, and build.go has the driver build
// them. program.go and run.go launch them, and cohort.go lets programs share launches.
package opencl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/memory"
)

// Path is a kind of kernel. Each uses more of a device than the one before, and a device that has one has all before
// it.
type Path uint8

const (
	// Portable kernels are plain OpenCL C 1.2.
	Portable Path = iota
	// Shuffles adds NVIDIA's warp shuffles and fast functions, through inline PTX.
	Shuffles
	// TensorCores adds products in bfloat16 and asynchronous copies, which NVIDIA's GPUs have from Ampere on.
	TensorCores
)

func (p Path) String() string {
	switch p {
	case TensorCores:
		return "tensor cores"
	case Shuffles:
		return "no tensor cores"
	default:
		return "portable kernels"
	}
}

// Device is an OpenCL device.
type Device struct {
	Info cl.Device
	// Path gives the kind of kernel that the device runs. Unless it is replaced, that is the best that passes a probe.
	Path func() Path

	strategy Strategy
	room     *memory.Room
}

// Devices lists the OpenCL devices, the best first.
var Devices = sync.OnceValue(func() []Device {
	var devices []Device
	for _, info := range cl.Devices() {
		devices = append(devices, newDevice(info))
	}
	slices.SortStableFunc(devices, func(a, b Device) int { return compare(a.Info, b.Info) })
	return devices
})

func newDevice(info cl.Device) Device {
	name := fmt.Sprintf("nine tenths of the %s of %s", memory.Format(info.Memory), info.Name)
	return Device{
		Info: info,
		Path: sync.OnceValue(func() Path { return bestPath(info) }),
		room: &memory.Room{Size: info.Memory / 10 * 9, Name: name},
	}
}

// compare puts discrete GPUs first, then integrated ones, then the rest. Memory only decides within a class, since an
// integrated GPU reports the host's as its own.
func compare(a, b cl.Device) int {
	class := func(d cl.Device) int {
		switch {
		case d.GPU && !d.SharesHostMemory:
			return 0
		case d.GPU:
			return 1
		default:
			return 2
		}
	}
	return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(b.Memory, a.Memory))
}

// On is the device held to one kind of kernel, which it must have.
func (d Device) On(path Path) Device {
	d.Path = func() Path { return path }
	return d
}

// Name implements backend.Device. It says so where the kernels are not the fastest kind.
func (d Device) Name() string {
	if d.Path() == TensorCores {
		return d.Info.Name + " (OpenCL)"
	}
	return fmt.Sprintf("%s (OpenCL, %s)", d.Info.Name, d.Path())
}

// SideBySide implements backend.Device. More would not train faster, and would keep the first results waiting.
func (d Device) SideBySide() int {
	if !d.Info.GPU {
		return 1
	}
	return min(max(d.Info.Units/2, 1), 32)
}

func isNVIDIA(info cl.Device) bool { return strings.Contains(info.Vendor, "NVIDIA") }

// take claims memory on the device. That of a processor or an integrated GPU is also the host's.
func (d Device) take(claim *memory.Claim, bytes int) error {
	if err := claim.Take(d.room, bytes); err != nil {
		return err
	}
	if d.Info.SharesHostMemory {
		return claim.Take(memory.Host(), bytes)
	}
	return nil
}

// reserve claims buffers of some numbers of words, in place of all that the claim held.
func (d Device) reserve(claim *memory.Claim, buffers ...int) error {
	claim.Release()
	total := 0
	for _, words := range buffers {
		total += words
	}
	err := d.take(claim, 4*total)
	if err == nil && 4*slices.Max(buffers) > d.Info.LargestBuffer {
		name := "the largest buffer of " + d.Info.Name
		err = &memory.Shortage{Need: 4 * slices.Max(buffers), Room: d.Info.LargestBuffer, Name: name}
	}
	if err != nil {
		claim.Release()
	}
	return err
}
