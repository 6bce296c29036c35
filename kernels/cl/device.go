package cl

import (
	"encoding/binary"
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
	// Memory, LargestBuffer and LocalMemory are in bytes.
	Memory, LargestBuffer, LocalMemory int
	// Units counts the multiprocessors.
	Units, LargestGroup int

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
	lookup, loader := openLibrary(loaderName), &api{}
	for f, symbol := range symbols {
		if loader[f] = lookup(symbol); loader[f] == 0 {
			return nil
		}
	}
	var devices []Device
	for _, platform := range loader.list(getPlatformIDs) {
		devices = append(devices, loader.devices(platform)...)
	}
	return devices
}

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
	const (
		anyType, gpuType, units                         = 0xffffffff, 4, 0x1002
		deviceType, largestGroup, largestBuffer         = 0x1000, 0x1004, 0x1010
		memorySize, localSize, deviceName, deviceVendor = 0x101f, 0x1023, 0x102b, 0x102c
	)
	var devices []Device
	for _, id := range a.list(getDeviceIDs, platform, anyType) {
		number := func(query uintptr) int {
			return int(binary.NativeEndian.Uint64(append(a.info(getDeviceInfo, id, query), make([]byte, 8)...)))
		}
		devices = append(devices, Device{
			Name: text(a.info(getDeviceInfo, id, deviceName)), Vendor: text(a.info(getDeviceInfo, id, deviceVendor)),
			GPU: number(deviceType)&gpuType != 0, Memory: number(memorySize), LargestBuffer: number(largestBuffer),
			LocalMemory: number(localSize), LargestGroup: number(largestGroup), Units: number(units), api: a, id: id,
		})
	}
	return devices
}
