package cl

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"
)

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

// Make allocates a buffer for some values. Their type must have no pointers.
func Make[T comparable](q *Queue, count int) Buffer {
	var value T
	return q.Allocate(count * int(unsafe.Sizeof(value)) / 4)
}

func transfer[T comparable](q *Queue, f function, b Buffer, offset int, values []T) {
	const blocking = 1
	if len(values) > 0 {
		size := unsafe.Sizeof(values[0])
		q.call(f, q.queue, uintptr(b), blocking, uintptr(offset)*size, uintptr(len(values))*size,
			uintptr(unsafe.Pointer(&values[0])), 0, 0, 0)
	}
}

// Write copies values to a buffer, from the place of some value on.
func Write[T comparable](q *Queue, b Buffer, offset int, values []T) {
	transfer(q, enqueueWriteBuffer, b, offset, values)
}

// Read fills values from a buffer, from the place of some value on.
func Read[T comparable](q *Queue, b Buffer, offset int, values []T) {
	transfer(q, enqueueReadBuffer, b, offset, values)
}

// Words is some structures of 32-bit fields as they lie in memory.
func Words[T comparable](values []T) []int32 {
	var value T
	return unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(value))/4)
}

// Upload makes a buffer that holds values.
func Upload[T comparable](q *Queue, values []T) Buffer {
	b := Make[T](q, len(values))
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
	value unsafe.Pointer
	size  uintptr
}

// Argument passes the buffer. The zero Buffer is a null pointer.
func (b Buffer) Argument() Argument { return Value(b) }

// Value passes a number or a structure, which must have the size and layout of the parameter.
func Value[T comparable](value T) Argument {
	return Argument{unsafe.Pointer(&value), unsafe.Sizeof(value)}
}

// SetArguments sets a kernel's first arguments for its next launches.
func (q *Queue) SetArguments(k Kernel, args ...Argument) {
	for i, arg := range args {
		q.call(setKernelArg, uintptr(k), uintptr(i), arg.size, uintptr(arg.value))
	}
}

// Launch queues a kernel over a number of work-groups. It keeps any later arguments from its last launch.
func (q *Queue) Launch(k Kernel, groups, groupSize int, args ...Argument) {
	q.LaunchRows(k, 1, groups, groupSize, args...)
}

// LaunchRows is Launch with some rows of those work-groups, along a second dimension.
func (q *Queue) LaunchRows(k Kernel, rows, groups, groupSize int, args ...Argument) {
	q.SetArguments(k, args...)
	total := [2]int{groups * groupSize, rows}
	group := [2]int{groupSize, 1}
	q.call(enqueueNDRangeKernel, q.queue, uintptr(k), 2, 0,
		uintptr(unsafe.Pointer(&total)), uintptr(unsafe.Pointer(&group)), 0, 0, 0)
}
