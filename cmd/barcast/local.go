package main

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// seriesAtOnce is how many series are stored at a time. A short one spends most of that time waiting for the disk.
const seriesAtOnce = 4

// localRun is one run with all the services in this process, and its bus and its store inside --out.
type localRun struct {
	settings   runSettings
	openDevice openDevice
	files      *barfile.Set
	recipe     recipe
	log        io.Writer
}

// replayed is a run that has ended, and whose tables are written.
type replayed struct {
	run     bus.Run
	summary report.Summary
	tables  report.Tables
}

func (l localRun) run(ctx context.Context) (report.Summary, error) {
	w, err := openWorkspace(ctx, l.settings.Out, identify(l.files, l.recipe, l.settings))
	if err != nil {
		return report.Summary{}, err
	}
	defer w.unlock()
	summary, finished, err := w.finished(ctx)
	if err != nil || finished {
		return summary, err
	}
	summary, err = l.runIn(ctx, w)
	return summary, errors.Join(err, w.tidy(err))
}

func (l localRun) runIn(ctx context.Context, w *workspace) (report.Summary, error) {
	sys := system{store: w.store(), log: l.log}
	if err := l.prepare(ctx, &sys, w.busPath()); err != nil {
		return report.Summary{}, err
	}
	result, err := l.serveAndReplay(ctx, sys)

	// The server is slow to stop, and the rest needs only the store.
	var closing fault.Group
	closing.Go(func() error {
		sys.bus.Close()
		return nil
	})
	defer func() { _ = closing.Wait() }()
	if err != nil && sys.bus.Broken.Err() != nil {
		return report.Summary{}, context.Cause(sys.bus.Broken)
	}
	if err != nil {
		return report.Summary{}, err
	}
	result.summary.Simulated = l.settings.simulated
	result.summary.Notes = readingNotes(l.files)
	return sys.write(ctx, l.settings.Output, result)
}

// prepare stores the bars while it starts the bus. They need no upload, since nothing else writes to this store.
func (l localRun) prepare(ctx context.Context, sys *system, busFolder string) error {
	var starting fault.Group
	starting.Go(func() (err error) {
		sys.bus, err = bus.Embed(ctx, busFolder, "")
		return err
	})
	storeErr := l.storeBars(ctx, sys.store)
	if err := starting.Wait(); err != nil {
		return errors.Join(storeErr, err)
	}
	if storeErr != nil {
		sys.bus.Close()
		return storeErr
	}
	sys.bus.Store = sys.store
	return nil
}

func (l localRun) storeBars(ctx context.Context, s store.Store) error {
	group, ctx := fault.WithContext(ctx)
	group.SetLimit(seriesAtOnce)
	for _, series := range l.files.Series {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			_, err := archive.Merge(ctx, s, series.Listing, series.Batches())
			return err
		})
	}
	return group.Wait()
}

// serveAndReplay runs the services for as long as the client's steps take.
func (l localRun) serveAndReplay(ctx context.Context, sys system) (replayed, error) {
	host := &runner.Host{Bus: sys.bus, Store: sys.store, Log: slog.New(slog.DiscardHandler), Strict: true}
	errFinished := errors.New("finished")
	var result replayed
	group, ctx := fault.WithContext(ctx)
	group.Go(func() error { return serve(ctx, environment{host: host, openDevice: l.openDevice}, serviceNames) })
	group.Go(func() (err error) {
		result, err = l.replay(ctx, sys)
		if err != nil {
			return err
		}
		return errFinished
	})
	if err := group.Wait(); !errors.Is(err, errFinished) {
		return replayed{}, err
	}
	return result, nil
}

// replay takes the same steps as a client of a cluster, but writes the tables while the run goes on.
func (l localRun) replay(ctx context.Context, sys system) (replayed, error) {
	var series []market.Series
	for _, read := range l.files.Series {
		series = append(series, read.Series)
	}
	histories, err := sys.histories(ctx, series, l.recipe.Span)
	if err != nil {
		return replayed{}, err
	}
	run, err := sys.startOrResume(ctx, bus.Run{Name: "local", Series: histories}, l.recipe)
	if err != nil {
		return replayed{}, err
	}
	result := replayed{run: run}
	ended := make(chan struct{})
	group, ctx := fault.WithContext(ctx)
	group.Go(func() (err error) {
		result.summary, err = sys.replay(ctx, run)
		if err != nil {
			return err
		}
		close(ended)
		return nil
	})
	group.Go(func() (err error) {
		source := report.Source{Store: sys.store, Bus: sys.bus, Ended: ended}
		result.tables, err = report.WriteTables(ctx, source, run, l.settings.Output)
		return err
	})
	err = group.Wait()
	return result, err
}

// write puts the rest of a finished run's results beside its tables.
func (sys system) write(ctx context.Context, output settings.Output, result replayed) (report.Summary, error) {
	out := store.Directory(output.Out)
	last, err := sys.lastCheckpoint(ctx, &result.summary)
	if err != nil {
		return report.Summary{}, err
	}
	if last != nil {
		if err := last.Save(ctx, out, checkpointFolder); err != nil {
			return report.Summary{}, err
		}
	}
	if result.run.Rollouts != "" {
		rollouts, err := sys.store.Get(ctx, agent.Key(result.run.Rollouts))
		if err != nil {
			return report.Summary{}, err
		}
		if err := out.Put(ctx, rolloutsName, rollouts); err != nil {
			return report.Summary{}, err
		}
	}
	return result.tables.Write(ctx, output, result.summary)
}
