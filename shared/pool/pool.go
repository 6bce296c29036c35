// Package pool lets thousands of series share a few buffers. A buffer for each would take gigabytes, and a new one for
// each message would keep the garbage collector busy.
package pool

import (
	"math/bits"
	"reflect"
	"sync"
)

// sizeBits is how many leading bits of a buffer's capacity may be set. So at most an eighth of it is wasted.
const sizeBits = 4

// A class is the buffers of one type and capacity.
type class struct {
	element  reflect.Type
	capacity int
}

// pools holds a *sync.Pool for each class.
var pools sync.Map

func poolOf[T any](capacity int) *sync.Pool {
	key := class{reflect.TypeFor[T](), capacity}
	found, known := pools.Load(key)
	if !known {
		found, _ = pools.LoadOrStore(key, new(sync.Pool))
	}
	return found.(*sync.Pool)
}

func roundUp(count int) int {
	step := 1 << max(bits.Len(uint(count))-sizeBits, 0)
	return (count + step - 1) / step * step
}

// Get gives an empty slice with room for a count of values, which are all zero.
func Get[T any](count int) []T {
	capacity := roundUp(count)
	if buffer, found := poolOf[T](capacity).Get().(*[]T); found {
		return *buffer
	}
	return make([]T, 0, capacity)
}

// Put takes a slice's whole array, which nobody may use afterwards. The slice need not have come from Get.
func Put[T any](buffer []T) {
	capacity := cap(buffer)
	if capacity == 0 || capacity != roundUp(capacity) {
		return
	}
	clear(buffer[:capacity])
	empty := buffer[:0]
	poolOf[T](capacity).Put(&empty)
}

// Grow is slices.Grow for a slice whose array is the caller's alone. If that is too small, it goes to the pool.
func Grow[T any](buffer []T, count int) []T {
	if len(buffer)+count <= cap(buffer) {
		return buffer
	}
	grown := append(Get[T](max(len(buffer)+count, 2*len(buffer))), buffer...)
	Put(buffer)
	return grown
}
