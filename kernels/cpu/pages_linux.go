package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages spares a large array most of its page faults and address translations.
func preferHugePages(values []float32) {
	const hugePage = 2 << 20
	bytes := unsafe.Slice((*byte)(pointer(values)), 4*len(values))
	if skip := -int(uintptr(pointer(values))) & (hugePage - 1); len(bytes) >= skip+hugePage {
		_ = unix.Madvise(bytes[skip:], unix.MADV_HUGEPAGE) // it is only advice
	}
}
