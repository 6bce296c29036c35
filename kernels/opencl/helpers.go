package opencl

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/barcast/barcast/kernels/cl"
)

// NVIDIA's driver builds one program at a time in a process, and caches what it builds for all processes. So
// "helpers", which are copies of this process, build later legs meanwhile. If one fails, only time is lost.

const (
	helperVariable = "BARCAST_OPENCL_HELPER"
	mostHelpers    = 7
	// cachedTime is more than it takes to find a program in the cache.
	cachedTime = 400 * time.Millisecond
)

// An errand is what a helper reads from its input.
type errand struct {
	Device, Options string
	Sources         []string
}

func init() {
	if os.Getenv(helperVariable) == "" {
		return
	}
	var e errand
	if json.NewDecoder(os.Stdin).Decode(&e) == nil {
		if i := slices.IndexFunc(Devices(), func(d Device) bool { return d.Info.Name == e.Device }); i >= 0 {
			q := Devices()[i].Info.Open()
			for _, source := range e.Sources {
				q.Build(source, e.Options)
			}
		}
	}
	os.Exit(0)
}

// run waits for a helper to do the errand.
func (e errand) run() {
	self, err := os.Executable()
	input, _ := json.Marshal(e) // strings always can be
	if err == nil {
		helper := exec.CommandContext(context.Background(), self)
		helper.Env, helper.Stdin = append(os.Environ(), helperVariable+"=1"), bytes.NewReader(input)
		_ = helper.Run()
	}
}

// buildAll builds every source. If the first is not in the cache, helpers take their share of the others.
func (d Device) buildAll(q *cl.Queue, sources []string, options string) []cl.Program {
	builders := min(len(sources), runtime.GOMAXPROCS(0), mostHelpers+1)
	if !d.PTX() {
		builders = 1
	}
	shares, done := make([][]string, builders), make(chan struct{}, builders)
	for i, source := range sources {
		shares[i%builders] = append(shares[i%builders], source)
	}
	help := time.AfterFunc(cachedTime, func() {
		for _, share := range shares[1:] {
			go func() {
				errand{d.Info.Name, options, share}.run()
				done <- struct{}{}
			}()
		}
	})
	programs := make([]cl.Program, len(sources))
	programs[0] = q.Build(sources[0], options)
	if !help.Stop() {
		for i := builders; i < len(sources); i += builders {
			programs[i] = q.Build(sources[i], options)
		}
		for range shares[1:] {
			<-done
		}
	}
	for i, source := range sources {
		if programs[i] == 0 {
			programs[i] = q.Build(source, options)
		}
	}
	return programs
}
