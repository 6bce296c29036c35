package memory

import (
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
)

// Host is the room of this process: three quarters of the machine's memory, or of a lower limit that the process runs
// under. The rest is left for the bus, the garbage collector and all else that takes no claim.
var Host = sync.OnceValue(func() *Room {
	return hostRoom(
		limit{"this machine's", memlimit.FromSystem},
		limit{"this container's limit of", memlimit.FromCgroup},
		limit{"this process's ulimit of", addressSpace},
	)
})

// A limit is one bound on the memory of a process. Reading it fails where it is not set.
type limit struct {
	name string
	read func() (uint64, error)
}

func hostRoom(limits ...limit) *Room {
	room := &Room{Size: math.MaxInt / 2, Name: "all that can be addressed", free: available}
	for _, l := range limits {
		bytes, err := l.read()
		if err != nil {
			continue
		}
		if size := bytes / 4 * 3; size < uint64(room.Size) {
			room.Size = int(size)
			room.Name = "three quarters of " + l.name + " " + Format(int(bytes))
		}
	}
	return room
}

// addressSpace is what `ulimit -v` has set, on Linux.
func addressSpace() (uint64, error) {
	self, err := procfs.Self()
	if err != nil {
		return 0, err
	}
	limits, err := self.Limits()
	return limits.AddressSpace, err
}

// available is what Linux could give a process without swapping. Other systems set no such bound here.
func available() int {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return math.MaxInt
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return math.MaxInt
	}
	return int(*info.MemAvailableBytes)
}
