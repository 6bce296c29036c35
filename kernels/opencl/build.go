package opencl

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/barcast/barcast/kernels/cl"
)

// keptBuilds bounds the builds that a process remembers.
const keptBuilds = 32

// A build is the programs of one plan. They are released once nothing refers to it.
type build struct {
	device   cl.Device
	sum      [sha256.Size]byte
	programs func() ([]cl.Program, error)
}

// builds are the latest in use, oldest first.
var builds struct {
	sync.Mutex
	latest []*build
}

// buildOnce gives all who ask for the same sources the same build, since even finding one in the driver's cache
// takes longer than many steps. One that fails is forgotten.
func (d Device) buildOnce(sources []string, options string) *build {
	hash := sha256.New()
	_, _ = fmt.Fprint(hash, options, sources) // a hash takes all
	b := &build{device: d.Info, sum: [sha256.Size]byte(hash.Sum(nil))}
	b.programs = sync.OnceValues(func() ([]cl.Program, error) {
		q := d.Info.Open()
		runtime.AddCleanup(b, (*cl.Queue).Close, q)
		programs, err := d.buildAll(q, sources, options), q.Finish()
		if err != nil {
			builds.Lock()
			defer builds.Unlock()
			builds.latest = slices.DeleteFunc(builds.latest, func(other *build) bool { return other == b })
		}
		return programs, err
	})

	builds.Lock()
	defer builds.Unlock()
	found := b
	if i := slices.IndexFunc(builds.latest, func(other *build) bool { return other.device == b.device && other.sum == b.sum }); i >= 0 {
		found = builds.latest[i]
		builds.latest = slices.Delete(builds.latest, i, i+1)
	} else if len(builds.latest) == keptBuilds {
		builds.latest = slices.Delete(builds.latest, 0, 1)
	}
	builds.latest = append(builds.latest, found)
	return found
}
