package heap

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/barcast/barcast/kernels/memory"
)

// mostHugeBytes is about the heap of a replay of one series. A larger heap gains little by huge pages, and takes more
// memory with them.
const mostHugeBytes = 384 << 20

// useHugePages spares a replay most of its page faults. Many kernels give huge pages only on request, and Go makes
// none. So this marks a large block and frees it, and the heap then grows into that block. The first touch of each
// page can take milliseconds.
func useHugePages() {
	size := min(mostHugeBytes, memory.Host().Size/4)
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // A kernel that refuses gives small pages.
	runtime.GC()
}
