package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
)

// leastThreads is for small machines. A thread that waits for the disk holds its place for a while, and they have none
// to spare.
const leastThreads = 4

// RunOptions are the settings of a run in this process.
type RunOptions struct {
	settings.Output
	settings.Reading
	settings.Compute
	settings.Run
	settings.S3Settings
	// Simulated marks the results as those of a market that is not real.
	Simulated bool
	// Progress, if set, is told how the work is going.
	Progress io.Writer
}

// Run takes some files of bars through all the services in this process, and writes the results into the options' Out.
// With the same folder, an interrupted run goes on and a finished one is left as it is.
func Run(ctx context.Context, files []string, s RunOptions) (Results, error) {
	if s.Out == "" {
		return Results{}, errors.New("run needs --out DIR")
	}
	if s.Progress == nil {
		s.Progress = io.Discard
	}
	r, err := resolveSpec(ctx, nil, s.Run, s.Reading)
	if err != nil {
		return Results{}, err
	}
	local, err := services.NewLocal(s.Device)
	if err != nil {
		return Results{}, err
	}
	if !r.model.Trained && s.Device != "auto" && s.Device != "cpu" {
		return Results{}, fmt.Errorf("%s runs only on the CPU: leave out --device %s", r.Name, s.Device)
	}
	if err := checkOutput(s.Output, r); err != nil {
		return Results{}, err
	}
	// A network's kernels want one thread for each core.
	if !r.model.Trained && os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < leastThreads {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(leastThreads))
	}
	set, err := barfile.Open(ctx, files, barfile.Options{Reading: s.Reading, Span: s.Span, S3: s.S3Settings})
	if err != nil {
		return Results{}, err
	}
	defer set.Close()
	return eachSeed(ctx, s.Output, r, func(output settings.Output, r spec) (report.Summary, error) {
		s.Output = output
		return localRun{settings: s, services: local, files: set, spec: r}.run(ctx)
	})
}
