// Package heap sets up the memory of the barcast command. Most of its heap is messages that live for moments.
package heap

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no room. It gives the collector a fixed headroom, so that a small heap is
// collected seldom and a large one stays tight.
var ballast []byte

// Tune must be called before any work. It leaves the heap to a user who has set GOGC or GOMEMLIMIT.
func Tune() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(50)
	ballast = make([]byte, 128<<20)
}

// TuneForReplays trades the time of any one step for that of the whole, so it is not for a process with live bars.
func TuneForReplays() {
	if ballast == nil {
		return
	}
	useHugePages()
	followScans()
}

// TuneForSweeps is TuneForReplays for many trials at once. They keep every core making garbage, so they get as much
// headroom as is live.
func TuneForSweeps() {
	if ballast == nil {
		return
	}
	useHugePages()
	debug.SetGCPercent(100)
}
