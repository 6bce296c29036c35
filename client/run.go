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
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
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
// With the same folder, an interrupted run goes on and a finished one is left as it is. One whose files have
// only gained later bars goes on with those.
func Run(ctx context.Context, files []string, s RunOptions) (Results, error) {
	if s.Out == "" {
		return Results{}, errors.New("run needs --out DIR")
	}
	if err := refuseOwnInputs(s.Output, append(namedFiles(s.Run), files...)...); err != nil {
		return Results{}, err
	}
	l, err := openLocal(ctx, nil, files, s)
	if err != nil {
		return Results{}, err
	}
	defer l.close()
	results, err := eachSeed(ctx, s.Output, l.spec, func(output settings.Output, r spec) (report.Summary, error) {
		seeded := l
		seeded.settings.Output = output
		seeded.spec = r
		return seeded.run(ctx)
	})
	if err != nil {
		return results, err
	}
	return results, discardBesideSeeds(s.Output, l.spec)
}

// openLocal checks the settings of a run in this process, and only then reads its files. A checkpoint that is no folder
// is looked for in a store, if one is given. Close the result when done.
func openLocal(ctx context.Context, from store.Store, files []string, s RunOptions) (l localRun, err error) {
	l.settings = s
	if s.Progress == nil {
		l.settings.Progress = io.Discard
	}
	// A plug-in's program takes a while to start. Unless a network may want more columns, the files are read meanwhile.
	reading := barfile.Options{Reading: s.Reading, Span: s.Span, S3: s.S3Settings}
	var early *earlyRead
	if s.Plugin != "" && s.Checkpoint == "" && len(s.Columns) == 0 {
		early = readEarly(ctx, files, reading)
	}
	plugin, err := findPlugin(ctx, nil, &s.Run, l.settings.Progress)
	defer func() {
		if err != nil {
			plugin.close()
			early.discard()
		}
	}()
	if err != nil {
		return l, err
	}
	l.spec, err = resolveForFolder(ctx, from, s)
	if err != nil {
		return l, err
	}
	l.spec.plugin = plugin
	l.services, err = services.NewLocal(s.Device)
	if err != nil {
		return l, err
	}
	if !l.spec.model.Trained && s.Device != "auto" && s.Device != "cpu" {
		return l, fmt.Errorf("%s runs only on the CPU: leave out --device %s", l.spec.Name, s.Device)
	}
	if err := checkOutput(s.Output, l.spec); err != nil {
		return l, err
	}
	l.threadsBefore = runtime.GOMAXPROCS(0)
	// A network's kernels want one thread for each core.
	if !l.spec.model.Trained && os.Getenv("GOMAXPROCS") == "" && l.threadsBefore < leastThreads {
		runtime.GOMAXPROCS(leastThreads)
	}
	if early != nil {
		l.files, err = early.wait()
	} else {
		reading.Inputs = l.spec.Columns
		l.files, err = barfile.Open(ctx, files, reading)
	}
	if err != nil {
		l.restoreThreads()
	}
	return l, err
}

// An earlyRead is some files that are being read in the background.
type earlyRead struct {
	reading fault.Group
	set     *barfile.Set
}

func readEarly(ctx context.Context, files []string, options barfile.Options) *earlyRead {
	e := &earlyRead{}
	e.reading.Go(func() (err error) {
		e.set, err = barfile.Open(ctx, files, options)
		return err
	})
	return e
}

func (e *earlyRead) wait() (*barfile.Set, error) {
	err := e.reading.Wait()
	return e.set, err
}

// discard frees what was read, if anything was.
func (e *earlyRead) discard() {
	if e == nil {
		return
	}
	if set, err := e.wait(); err == nil {
		set.Close()
	}
}

func (l localRun) close() {
	l.files.Close()
	l.spec.plugin.close()
	l.restoreThreads()
}

func (l localRun) restoreThreads() {
	if runtime.GOMAXPROCS(0) != l.threadsBefore {
		runtime.GOMAXPROCS(l.threadsBefore)
	}
}
