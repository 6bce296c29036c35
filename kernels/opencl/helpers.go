package opencl

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/parallel"
)

// NVIDIA's driver builds one program at a time in a process, and caches what it builds for all processes. So
// "helpers", which are copies of this process, build later segments meanwhile. If one fails, only time is lost.

const (
	helperVariable = "BARCAST_OPENCL_HELPER"
	mostHelpers    = 7
	// cachedTime is more than it takes to find a program in the cache.
	cachedTime = 400 * time.Millisecond
)

// helpersAllowed is set once main has shown that a copy of this program would act as a helper.
var helpersAllowed atomic.Bool

// UseBuildHelpers lets this program start copies of itself to build kernels side by side, which is several times
// faster on NVIDIA's GPUs. Call it first in main, with standard input. If it returns true, the process was such a
// copy and has done its work, and main must return. Otherwise it has read nothing.
func UseBuildHelpers(stdin io.Reader) (wasHelper bool) {
	if os.Getenv(helperVariable) == "" {
		helpersAllowed.Store(true)
		return false
	}
	var request compileRequest
	if err := json.NewDecoder(stdin).Decode(&request); err == nil {
		request.build()
	}
	return true
}

// A compileRequest is what a helper reads from its input.
type compileRequest struct {
	Device  string
	Sources []source
}

// build fills the driver's cache.
func (r compileRequest) build() {
	found := slices.IndexFunc(Devices(), func(d Device) bool { return d.Info.Name == r.Device })
	if found < 0 {
		return
	}
	q := Devices()[found].Info.Open()
	defer q.Close()
	for _, source := range r.Sources {
		source.build(q)
	}
}

// send starts a helper, and waits for it.
func (r compileRequest) send() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	input, err := json.Marshal(r)
	if err != nil {
		return err
	}
	helper := exec.CommandContext(context.Background(), self)
	helper.Env = append(os.Environ(), helperVariable+"=1")
	helper.Stdin = bytes.NewReader(input)
	return helper.Run()
}

// buildAll builds every source. If the first is not in the cache, helpers take their share of the others.
func (d Device) buildAll(q *cl.Queue, sources []source) []cl.Program {
	programs := make([]cl.Program, len(sources))
	if helpersAllowed.Load() && isNVIDIA(d.Info) {
		d.buildWithHelpers(q, sources, programs)
	}
	for i, source := range sources {
		if programs[i] == 0 {
			programs[i] = source.build(q)
		}
	}
	return programs
}

// buildWithHelpers fills in this process's share of the programs, and leaves the rest in the cache.
func (d Device) buildWithHelpers(q *cl.Queue, sources []source, programs []cl.Program) {
	builders := min(len(sources), runtime.GOMAXPROCS(0), mostHelpers+1)
	firstBuilt := make(chan struct{})
	parallel.Do(builders, func(builder int) {
		if builder == 0 {
			func() {
				defer close(firstBuilt)
				programs[0] = sources[0].build(q)
			}()
			for i := builders; i < len(sources); i += builders {
				programs[i] = sources[i].build(q)
			}
			return
		}
		select {
		case <-firstBuilt:
			return
		case <-time.After(cachedTime):
		}
		request := compileRequest{Device: d.Info.Name}
		for i := builder; i < len(sources); i += builders {
			request.Sources = append(request.Sources, sources[i])
		}
		_ = request.send() // What a helper has not built, this process builds afterwards.
	})
}
