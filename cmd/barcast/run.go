package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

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
		Use: "run FILE... --out DIR", Short: "Run all six services in this process, on bars from files",
		Long: "Run all six services in this process, over an embedded bus, and write forecasts.csv, trades.csv, summary.json and report.html.\n" +
			"With the same --out, an interrupted run goes on and a finished one is left as it is.",
		Example: "  barcast run EURUSD_H1.csv --out out/gp\n  barcast run EURUSD_H1.csv --model ginar --train-until 2025-01-01 --out out/ginar\n" +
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
	host := &runner.Host{Log: slog.New(slog.DiscardHandler), Strict: true}
	if host.Device, err = deviceOpener(s.Device); err != nil {
		return err
	}
	if !r.Forecaster().IsNetwork() && (s.Device == "gpu" || s.Device == "opencl") {
		return fmt.Errorf("%s runs only on the CPU: leave out --device %s", r.Name, s.Device)
	}
	if err := checkOutput(s.Output, r); err != nil {
		return err
	}
	// A thread that waits for the disk holds its place for a while, and a small machine has none to spare. A network's kernels want one for each core.
	if !r.Forecaster().IsNetwork() && os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < leastThreads {
		runtime.GOMAXPROCS(leastThreads)
	}
	set, err := barfile.Open(ctx, files, barfile.Options{Reading: s.Reading, Span: s.Span, S3: s.S3Settings})
	if err != nil {
		return err
	}
	defer set.Close()

	return eachSeed(ctx, s.Output, r, stdout, func(output settings.Output, r recipe) (report.Summary, error) {
		s.Output = output
		return s.runOne(ctx, *host, set, r, stderr)
	})
}

func (s runSettings) runOne(ctx context.Context, host runner.Host, set *barfile.Set, r recipe, log io.Writer) (report.Summary, error) {
	w, err := openWorkspace(ctx, s.Out, identify(set, r, s))
	if err != nil {
		return report.Summary{}, err
	}
	defer w.unlock()
	summary, finished, err := w.finished(ctx)
	if err != nil || finished {
		return summary, err
	}
	host.Store = w.store()
	summary, err = s.work(ctx, w, &host, set, r, log)
	return summary, errors.Join(err, w.tidy(err))
}

func checkOutput(output settings.Output, r recipe) error {
	if output.WriteBars && !r.Forecaster().IsNetwork() {
		return fmt.Errorf("--write-bars needs a network: %s forecasts only returns", r.Name)
	}
	if output.Seeds > 1 && (!r.trains() || output.Out == "") {
		return errors.New("--seeds needs a network that trains, and --out")
	}
	return nil
}

// work runs the services, and beside them the same client steps as on a cluster. Only the upload is spared, since nothing else writes to this store.
func (s runSettings) work(ctx context.Context, w *workspace, host *runner.Host, set *barfile.Set, r recipe, log io.Writer) (summary report.Summary, err error) {
	var storing errgroup.Group
	var all []market.Series
	storing.Go(func() (err error) {
		for i := 0; i < len(set.Series) && err == nil; i++ {
			_, err = archive.Merge(ctx, host.Store, set.Series[i].Listing, set.Series[i].Batches())
			all = append(all, set.Series[i].Series)
		}
		return err
	})
	if host.Bus, err = bus.Embed(ctx, w.busPath(), ""); err != nil {
		return summary, cmp.Or(storing.Wait(), err)
	}
	host.Bus.Store = host.Store
	sys, run := system{host.Bus, host.Store, log}, bus.Run{Name: "local"}
	var tables report.Tables
	finished := errors.New("finished")
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(working, host, serviceNames) })
	group.Go(func() (err error) {
		if err := storing.Wait(); err != nil {
			return err
		}
		if run.Series, err = sys.histories(working, all, r.Span); err != nil {
			return err
		}
		if run, err = sys.startOrResume(working, run, r); err != nil {
			return err
		}
		if summary, tables, err = sys.tabulate(working, run, s.Output); err != nil {
			return err
		}
		return finished
	})
	err = group.Wait()
	var closing sync.WaitGroup // the server is slow to stop, and the results need only the store
	closing.Go(host.Bus.Close)
	defer closing.Wait()
	if !errors.Is(err, finished) {
		return summary, cmp.Or(context.Cause(host.Bus.Broken), err)
	}
	summary.Simulated, summary.Notes = s.simulated, readingNotes(set)
	return sys.write(ctx, run, s.Output, summary, tables)
}

// tabulate is replay that meanwhile writes the run's tables.
func (sys system) tabulate(ctx context.Context, run bus.Run, output settings.Output) (summary report.Summary, tables report.Tables, err error) {
	ended := make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if summary, err = sys.replay(ctx, run); err == nil {
			close(ended)
		}
		return err
	})
	group.Go(func() (err error) {
		tables, err = report.WriteTables(ctx, report.Source{Store: sys.store, Bus: sys.bus, Ended: ended}, run, output)
		return err
	})
	err = group.Wait()
	return summary, tables, err
}

// write puts the rest of a finished run's results beside its tables.
func (sys system) write(ctx context.Context, run bus.Run, output settings.Output, summary report.Summary, tables report.Tables) (report.Summary, error) {
	out := store.Directory(output.Out)
	c, err := sys.lastCheckpoint(ctx, &summary)
	if c != nil {
		err = c.Save(ctx, out, checkpointFolder)
	}
	if err == nil && run.Rollouts != "" {
		var data []byte
		if data, err = sys.store.Get(ctx, agent.Key(run.Rollouts)); err == nil {
			err = out.Put(ctx, rolloutsName, data)
		}
	}
	if err != nil {
		return summary, err
	}
	return tables.Write(ctx, output, summary)
}
