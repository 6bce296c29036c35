package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func headroom() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

// awaitHeadroom allows for the setting's being a whole percentage, and for its coming a moment after a collection.
func awaitHeadroom(t *testing.T, want uint64) {
	t.Helper()
	for range 500 {
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
		if got := headroom(); got > want*9/10 && got < want*11/10 {
			return
		}
	}
	t.Fatalf("the headroom is %d, want about %d", headroom(), want)
}

func TestOnlyMemoryWithPointersEarnsHeadroom(t *testing.T) {
	const size = 192 << 20
	followScans()
	plain := make([]byte, 2*size)
	awaitHeadroom(t, usualHeadroom)
	pointers := make([]*byte, size/8)
	awaitHeadroom(t, size)
	more := make([]byte, 2*size)
	awaitHeadroom(t, size-givenUp)
	runtime.KeepAlive(more)
	runtime.KeepAlive(plain)
	runtime.KeepAlive(pointers)
}
