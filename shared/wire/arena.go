package wire

import (
	"sync"
	"unsafe"
)

// Arena is an Arrow allocator for work that ends at once, such as coding one message. It frees nothing
// until it is released, and is then used again, which spares the collector most of a replay's garbage.
type Arena struct {
	mutex sync.Mutex
	space []byte
	// used may pass the end of the space. What does not fit comes from the heap, and the space grows for the next use.
	used int
}

var arenas = sync.Pool{New: func() any { return new(Arena) }}

// NewArena gives an empty arena.
func NewArena() *Arena {
	a := arenas.Get().(*Arena)
	if a.used > len(a.space) {
		a.space = make([]byte, a.used+a.used/4)
	}
	a.used = 0
	return a
}

// Release ends the life of all that the arena has handed out.
func (a *Arena) Release() { arenas.Put(a) }

// Allocate implements memory.Allocator.
func (a *Arena) Allocate(size int) []byte {
	bytes := a.take(size)
	clear(bytes)
	return bytes
}

// take gives bytes as they were left.
func (a *Arena) take(size int) []byte {
	const alignment = 64
	a.mutex.Lock()
	start := a.used
	a.used += (size + alignment - 1) / alignment * alignment
	a.mutex.Unlock()
	if start+size > len(a.space) {
		return make([]byte, size, max(size, alignment))
	}
	return a.space[start : start+size : start+size]
}

// Reallocate implements memory.Allocator.
func (a *Arena) Reallocate(size int, old []byte) []byte {
	if size <= len(old) {
		return old[:size]
	}
	bytes := a.Allocate(size)
	copy(bytes, old)
	return bytes
}

// Free implements memory.Allocator.
func (*Arena) Free([]byte) {}

// allocate gives numbers that are yet to be set.
func allocate[N number](a *Arena, count int) []N {
	bytes := a.take(count * int(unsafe.Sizeof(N(0))))
	return unsafe.Slice((*N)(unsafe.Pointer(unsafe.SliceData(bytes))), count)
}
