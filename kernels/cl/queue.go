package cl

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"
)

// Word is what buffers hold and what kernels take as plain arguments.
type Word interface{ ~float32 | ~int32 | ~uint32 }

// Queue runs commands in order on a device, and owns the objects made through it. After a failure
// every call does nothing, and Finish returns the error, so callers check once.
type Queue struct {
	device         Device
	context, queue uintptr
	owned          []object
	err            error
}

type object struct {
	release function
	handle  uintptr
}

// contexts holds one context for each device, for the life of the process: on a GPU it is costly.
var contexts = struct {
	sync.Mutex
	of map[uintptr]uintptr
}{of: map[uintptr]uintptr{}}

// Open makes a queue.
func (d Device) Open() *Queue {
	q := &Queue{device: d}
	q.context, q.err = d.context()
	q.queue = q.create(createCommandQueue, releaseCommandQueue, q.context, d.id, 0)
	return q
}

func (d Device) context() (context uintptr, err error) {
	contexts.Lock()
	defer contexts.Unlock()
	if contexts.of[d.id] == 0 {
		contexts.of[d.id], err = d.api.create(createContext, 0, 1, uintptr(unsafe.Pointer(&d.id)), 0, 0)
	}
	return contexts.of[d.id], err
}

//go:uintptrescapes
func (q *Queue) create(f, release function, args ...uintptr) (handle uintptr) {
	if q.err != nil {
		return 0
	}
	handle, q.err = q.device.api.create(f, args...)
	if q.err == nil {
		q.owned = append(q.owned, object{release, handle})
	}
	return handle
}

//go:uintptrescapes
func (q *Queue) call(f function, args ...uintptr) {
	if q.err == nil {
		q.err = q.device.api.call(f, args...)
	}
}

// Finish waits for the queued commands, and reports the queue's first failure.
func (q *Queue) Finish() error {
	q.call(finish, q.queue)
	return q.err
}

// Close releases the queue and all it made.
func (q *Queue) Close() {
	for _, o := range slices.Backward(q.owned) {
		_ = q.device.api.call(o.release, o.handle) // nothing can be done about a failed release
	}
	q.owned = nil
}

// Buffer is device memory.
type Buffer uintptr

// Allocate makes a buffer of the given number of words, with undefined contents.
func (q *Queue) Allocate(words int) Buffer {
	const readWrite = 1
	return Buffer(q.create(createBuffer, releaseMemObject, q.context, readWrite, uintptr(4*max(words, 1)), 0))
}

// Free releases a buffer before the queue is closed. The zero Buffer is ignored.
func (q *Queue) Free(b Buffer) {
	if i := slices.Index(q.owned, object{releaseMemObject, uintptr(b)}); i >= 0 {
		q.call(releaseMemObject, uintptr(b))
		q.owned = slices.Delete(q.owned, i, i+1)
	}
}

func transfer[T Word](q *Queue, f function, b Buffer, offset int, values []T) {
	const blocking = 1
	if len(values) > 0 {
		size := uintptr(4 * len(values))
		q.call(f, q.queue, uintptr(b), blocking, uintptr(4*offset), size, uintptr(unsafe.Pointer(&values[0])), 0, 0, 0)
	}
}

// Write copies values to a buffer, from some word on.
func Write[T Word](q *Queue, b Buffer, offset int, values []T) {
	transfer(q, enqueueWriteBuffer, b, offset, values)
}

// Read fills values from a buffer, from some word on.
func Read[T Word](q *Queue, b Buffer, offset int, values []T) {
	transfer(q, enqueueReadBuffer, b, offset, values)
}

// Upload makes a buffer that holds values.
func Upload[T Word](q *Queue, values []T) Buffer {
	b := q.Allocate(len(values))
	Write(q, b, 0, values)
	return b
}

// Program is built OpenCL C.
type Program uintptr

// Build compiles OpenCL C. A failure carries the build log.
func (q *Queue) Build(source, options string) Program {
	const buildLog = 0x1183
	sources := &[]*byte{cString(source)}[0]
	program := q.create(createProgramWithSource, releaseProgram, q.context, 1, uintptr(unsafe.Pointer(sources)), 0)
	q.call(buildProgram, program, 0, 0, uintptr(unsafe.Pointer(cString("-cl-std=CL1.2 -w "+options))), 0, 0)
	if q.err != nil && program != 0 {
		log := q.device.api.info(getProgramBuildInfo, program, q.device.id, buildLog)
		q.err = fmt.Errorf("%w: %s", q.err, text(log))
	}
	return Program(program)
}

// Kernel is a kernel function.
type Kernel uintptr

// Kernel finds one by name.
func (q *Queue) Kernel(p Program, name string) Kernel {
	return Kernel(q.create(createKernel, releaseKernel, uintptr(p), uintptr(unsafe.Pointer(cString(name)))))
}

// LargestGroup is the most threads in a work-group of one kernel. One that needs many registers may allow fewer than
// the device does. It is 0 after a failure.
func (q *Queue) LargestGroup(k Kernel) int {
	const kernelWorkGroupSize = 0x11b0
	if q.err != nil {
		return 0
	}
	return q.device.api.number(getKernelWorkGroupInfo, uintptr(k), q.device.id, kernelWorkGroupSize)
}

// Argument is a value for a kernel's parameter.
type Argument struct {
	bits uint64
	size uintptr
}

// Argument passes the buffer.
func (b Buffer) Argument() Argument { return Argument{uint64(b), unsafe.Sizeof(b)} }

// Value passes a number.
func Value[T Word](value T) Argument { return Argument{uint64(*(*uint32)(unsafe.Pointer(&value))), 4} }

// Launch queues a kernel over a number of work-groups.
func (q *Queue) Launch(k Kernel, groups, groupSize int, args ...Argument) {
	for i := range args {
		q.call(setKernelArg, uintptr(k), uintptr(i), args[i].size, uintptr(unsafe.Pointer(&args[i].bits)))
	}
	total := groups * groupSize
	q.call(enqueueNDRangeKernel, q.queue, uintptr(k), 1, 0,
		uintptr(unsafe.Pointer(&total)), uintptr(unsafe.Pointer(&groupSize)), 0, 0, 0)
}
