// Package cl is a thin binding of OpenCL 1.2. It finds the library at run time and needs no cgo.
package cl

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A function is named by its place in the dispatch table that every OpenCL driver has.
type function int

const (
	getPlatformIDs          function = 0
	getDeviceIDs            function = 2
	getDeviceInfo           function = 3
	createContext           function = 4
	createCommandQueue      function = 9
	releaseCommandQueue     function = 11
	createBuffer            function = 14
	releaseMemObject        function = 18
	createProgramWithSource function = 26
	releaseProgram          function = 29
	buildProgram            function = 30
	getProgramBuildInfo     function = 33
	createKernel            function = 34
	releaseKernel           function = 37
	setKernelArg            function = 38
	getKernelWorkGroupInfo  function = 40
	finish                  function = 47
	enqueueReadBuffer       function = 48
	enqueueWriteBuffer      function = 49
	enqueueNDRangeKernel    function = 59
	functions                        = 60
)

var symbols = map[function]string{
	getPlatformIDs:          "clGetPlatformIDs",
	getDeviceIDs:            "clGetDeviceIDs",
	getDeviceInfo:           "clGetDeviceInfo",
	createContext:           "clCreateContext",
	createCommandQueue:      "clCreateCommandQueue",
	releaseCommandQueue:     "clReleaseCommandQueue",
	createBuffer:            "clCreateBuffer",
	releaseMemObject:        "clReleaseMemObject",
	createProgramWithSource: "clCreateProgramWithSource",
	releaseProgram:          "clReleaseProgram",
	buildProgram:            "clBuildProgram",
	getProgramBuildInfo:     "clGetProgramBuildInfo",
	createKernel:            "clCreateKernel",
	releaseKernel:           "clReleaseKernel",
	setKernelArg:            "clSetKernelArg",
	getKernelWorkGroupInfo:  "clGetKernelWorkGroupInfo",
	finish:                  "clFinish",
	enqueueReadBuffer:       "clEnqueueReadBuffer",
	enqueueWriteBuffer:      "clEnqueueWriteBuffer",
	enqueueNDRangeKernel:    "clEnqueueNDRangeKernel",
}

var statusNames = map[int32]string{
	-2:  "the device is not available",
	-4:  "out of device memory",
	-5:  "out of device resources",
	-6:  "out of host memory",
	-11: "the build failed",
	-54: "the work-group is too large",
	-61: "the buffer is too large",
}

func check(f function, status int32) error {
	if status == 0 {
		return nil
	}
	if name, ok := statusNames[status]; ok {
		return fmt.Errorf("OpenCL: %s: %s", symbols[f], name)
	}
	return fmt.Errorf("OpenCL: %s: error %d", symbols[f], status)
}

// api holds the address of each function.
type api [functions]uintptr

// call is for functions that return a status.
//
//go:uintptrescapes
func (a *api) call(f function, args ...uintptr) error {
	status, _, _ := purego.SyscallN(a[f], args...)
	return check(f, int32(status))
}

// create is for functions that return an object, and a status through a last argument.
//
//go:uintptrescapes
func (a *api) create(f function, args ...uintptr) (uintptr, error) {
	status := new(int32)
	object := a.withStatus(f, args, uintptr(unsafe.Pointer(status)))
	return object, check(f, *status)
}

//go:uintptrescapes
func (a *api) withStatus(f function, args []uintptr, status uintptr) uintptr {
	object, _, _ := purego.SyscallN(a[f], append(args, status)...)
	return object
}

// list is for functions that end in (room, objects, count). A failure reads as an empty list.
func (a *api) list(f function, args ...uintptr) []uintptr {
	var objects [64]uintptr
	var count uint32
	err := a.fill(f, args, uintptr(len(objects)), uintptr(unsafe.Pointer(&objects)), uintptr(unsafe.Pointer(&count)))
	if err != nil {
		return nil
	}
	return objects[:min(int(count), len(objects))]
}

// number is info for a value that is an unsigned number of up to 64 bits. A failure reads as 0.
func (a *api) number(f function, args ...uintptr) int {
	return int(binary.NativeEndian.Uint64(append(a.info(f, args...), make([]byte, 8)...)))
}

// info is for functions that end in (room, value, size). A failure reads as no bytes.
func (a *api) info(f function, args ...uintptr) []byte {
	var size uintptr
	if a.fill(f, args, 0, 0, uintptr(unsafe.Pointer(&size))) != nil || size == 0 {
		return nil
	}
	value := make([]byte, size)
	if a.fill(f, args, size, uintptr(unsafe.Pointer(&value[0])), 0) != nil {
		return nil
	}
	return value
}

//go:uintptrescapes
func (a *api) fill(f function, args []uintptr, room, value, size uintptr) error {
	return a.call(f, append(args, room, value, size)...)
}
