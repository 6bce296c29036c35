package heap

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/barcast/barcast/kernels/memory"
)

// mostHugeBytes bounds the part of the heap that lies in huge pages. It takes no memory until it is used.
const mostHugeBytes = 2 << 30

// useHugePages spares a replay most of its page faults. Many kernels give huge pages only on request, and Go makes
// none. So this marks a large block and frees it, and the heap then grows into that block. The first touch of each
// page can take milliseconds.
func useHugePages() {
	size := min(mostHugeBytes, memory.Host().Size/4)
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // A kernel that refuses gives small pages.
	runtime.GC()
}
