package cl

import (
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Device is an OpenCL device.
type Device struct {
	Name, Vendor string
	GPU          bool
	// SharesHostMemory is set for a processor and for an integrated GPU, and not for a discrete one.
	SharesHostMemory bool
	// Memory, LargestBuffer and LocalMemory are in bytes.
	Memory, LargestBuffer, LocalMemory int
	// Units counts the multiprocessors.
	Units int
	// LargestGroup is the most threads in a work-group.
	LargestGroup int
	// Capability is an NVIDIA GPU's compute capability, such as 90 for 9.0, and otherwise 0.
	Capability int

	api *api
	id  uintptr
}

// Devices lists the devices of every platform. It is empty where OpenCL is not installed.
var Devices = sync.OnceValue(func() []Device {
	devices := fromLoader()
	if !slices.ContainsFunc(devices, func(d Device) bool { return d.GPU }) {
		devices = append(devices, fromDriver("libnvidia-opencl.so.1")...)
	}
	return devices
})

func fromLoader() []Device {
	lookup := openLibrary(loaderName())
	loader := &api{}
	for f, symbol := range symbols {
		loader[f] = lookup(symbol)
		if loader[f] == 0 {
			return nil
		}
	}
	var devices []Device
	for _, platform := range loader.list(getPlatformIDs) {
		devices = append(devices, loader.devices(platform)...)
	}
	return devices
}

// These are OpenCL's numbers for the types of device, and for what may be asked of one.
const (
	anyType = 0xffffffff
	gpuType = 4

	deviceType        = 0x1000
	maxComputeUnits   = 0x1002
	maxWorkGroupSize  = 0x1004
	maxMemAllocSize   = 0x1010
	globalMemSize     = 0x101f
	localMemSize      = 0x1023
	deviceName        = 0x102b
	deviceVendor      = 0x102c
	hostUnifiedMemory = 0x1035
	capabilityMajor   = 0x4000
	capabilityMinor   = 0x4001
)

// fromDriver does a loader's job for one driver, since containers often have the driver but
// neither the loader nor the file that registers the driver with it.
func fromDriver(name string) []Device {
	extension := openLibrary(name)("clGetExtensionFunctionAddress")
	if extension == 0 {
		return nil
	}
	platforms, _, _ := purego.SyscallN(extension, uintptr(unsafe.Pointer(cString("clIcdGetPlatformIDsKHR"))))
	if platforms == 0 {
		return nil
	}
	var devices []Device
	for _, platform := range (&api{getPlatformIDs: platforms}).list(getPlatformIDs) {
		dispatch := **(***api)(unsafe.Pointer(&platform)) // a platform starts with a pointer to its table
		devices = append(devices, dispatch.devices(platform)...)
	}
	return devices
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func text(value []byte) string { return strings.Trim(string(value), "\x00 \n") }

func (a *api) devices(platform uintptr) []Device {
	var devices []Device
	for _, id := range a.list(getDeviceIDs, platform, anyType) {
		number := func(query uintptr) int { return a.number(getDeviceInfo, id, query) }
		devices = append(devices, Device{
			Name:             text(a.info(getDeviceInfo, id, deviceName)),
			Vendor:           text(a.info(getDeviceInfo, id, deviceVendor)),
			GPU:              number(deviceType)&gpuType != 0,
			SharesHostMemory: number(hostUnifiedMemory) != 0,
			Memory:           number(globalMemSize),
			LargestBuffer:    number(maxMemAllocSize),
			LocalMemory:      number(localMemSize),
			Units:            number(maxComputeUnits),
			LargestGroup:     number(maxWorkGroupSize),
			Capability:       10*number(capabilityMajor) + number(capabilityMinor),
			api:              a,
			id:               id,
		})
	}
	return devices
}
