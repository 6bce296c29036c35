package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// leastThreads is for small machines. A thread that waits for the disk holds its place for a while, and they have none
// to spare.
const leastThreads = 4

type runSettings struct {
	settings.Output
	settings.Reading
	settings.Compute
	settings.Run
	store.S3Settings

	simulated bool
}

func runCommand() *cobra.Command {
	var s runSettings
	return bind(&cobra.Command{
		Use:   "run FILE... --out DIR",
		Short: "Run all six services in this process, on bars from files",
		Long: "Run all six services in this process, over an embedded bus, " +
			"and write forecasts.csv, trades.csv, summary.json and report.html.\n" +
			"With the same --out, an interrupted run goes on and a finished one is left as it is.",
		Example: "  barcast run EURUSD_H1.csv --out out/gp\n" +
			"  barcast run EURUSD_H1.csv --model ginar --train-until 2025-01-01 --out out/ginar\n" +
			"  barcast run USDJPY_H1.csv --checkpoint out/ginar --out out/zero-shot",
		Args: needs("a file of bars"),
		RunE: func(c *cobra.Command, files []string) error {
			return s.run(c.Context(), files, c.OutOrStdout(), c.ErrOrStderr())
		},
	}, &s)
}

func (s runSettings) run(ctx context.Context, files []string, stdout, stderr io.Writer) error {
	if s.Out == "" {
		return errors.New("run needs --out DIR")
	}
	r, err := newRecipe(ctx, nil, s.Run, s.Reading)
	if err != nil {
		return err
	}
	openDevice, err := deviceOpener(s.Device)
	if err != nil {
		return err
	}
	isNetwork := forecast.Describe(r.Model, 0).Trained
	if !isNetwork && (s.Device == "gpu" || s.Device == "opencl") {
		return fmt.Errorf("%s runs only on the CPU: leave out --device %s", r.Name, s.Device)
	}
	if err := checkOutput(s.Output, r); err != nil {
		return err
	}
	// A network's kernels want one thread for each core.
	if !isNetwork && os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < leastThreads {
		runtime.GOMAXPROCS(leastThreads)
	}
	set, err := barfile.Open(ctx, files, barfile.Options{Reading: s.Reading, Span: s.Span, S3: s.S3Settings})
	if err != nil {
		return err
	}
	defer set.Close()

	return eachSeed(ctx, s.Output, r, stdout, func(output settings.Output, r recipe) (report.Summary, error) {
		s.Output = output
		local := localRun{settings: s, openDevice: openDevice, files: set, recipe: r, log: stderr}
		return local.run(ctx)
	})
}

func checkOutput(output settings.Output, r recipe) error {
	if output.WriteBars && !forecast.Describe(r.Model, 0).Trained {
		return fmt.Errorf("--write-bars needs a network: %s forecasts only returns", r.Name)
	}
	if output.Seeds > 1 && (!r.trains() || output.Out == "") {
		return errors.New("--seeds needs a network that trains, and --out")
	}
	return nil
}
