package heap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A collection takes time with the memory that it scans for pointers, but Go spaces collections by all that is live.
// That includes the cache of the built-in NATS server, which keeps whatever was read since the last collection. So a
// larger cache would make collections rarer, and they a larger cache, until it held all the messages of a replay.

const (
	// usualHeadroom keeps the collections of a small heap rare.
	usualHeadroom = 128 << 20
	// A heap of more than largeHeap, with its ballast, gives up some headroom. That holds the cache back where the
	// account reads a thousand series, and matters little where there is far more to scan.
	largeHeap = 640 << 20
	givenUp   = 96 << 20
	// leastPercent is for a huge heap with few pointers, whose sweeping also takes time.
	leastPercent = 4
)

// percentFor gives the collector's setting that leaves about as much headroom as there are bytes to scan. So collecting
// costs about the same for each byte of garbage, however large the heap is.
func percentFor(live, scanned uint64) int {
	headroom := max(scanned, usualHeadroom)
	if live > largeHeap {
		headroom -= givenUp
	}
	return max(int(100*headroom/live), leastPercent)
}

// followScans sets the headroom after each collection from now on.
func followScans() {
	afterCollection := func(struct{}) {
		setHeadroom()
		followScans()
	}
	// Nothing refers to this object, so the next collection finds it dead.
	runtime.AddCleanup(new(*byte), afterCollection, struct{}{})
}

func setHeadroom() {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/scan/stack:bytes"},
	}
	metrics.Read(samples)
	stacks := samples[2].Value.Uint64()
	debug.SetGCPercent(percentFor(samples[0].Value.Uint64()+stacks, samples[1].Value.Uint64()+stacks))
}
