package client

import (
	"context"
	"errors"

	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/store"
)

// seriesAtOnce is how many series are stored at a time. A short one spends most of that time waiting for the disk.
const seriesAtOnce = 4

// localRun is one run with all the services in this process, and its bus and its store inside --out.
type localRun struct {
	settings RunOptions
	services services.Local
	files    *barfile.Set
	spec     spec
	// threadsBefore is the value of GOMAXPROCS to go back to.
	threadsBefore int
}

func (l localRun) run(ctx context.Context) (report.Summary, error) {
	w, err := openWorkspace(l.settings.Out)
	if err != nil {
		return report.Summary{}, err
	}
	defer w.unlock()
	if err := w.claim(ctx, identify(l.files, l.spec, l.settings), l.files, l.settings.Force); err != nil {
		return report.Summary{}, err
	}
	summary, finished, err := w.finished(ctx)
	if err != nil || finished {
		return summary, err
	}
	summary, err = l.runIn(ctx, w)
	err = errors.Join(err, w.tidy(err))
	if err != nil || !l.spec.model.Trained { // Any other run is made again in moments.
		return summary, err
	}
	return summary, w.syncState(ctx)
}

func (l localRun) runIn(ctx context.Context, w *workspace) (report.Summary, error) {
	if err := w.stopSyncing(ctx); err != nil {
		return report.Summary{}, err
	}
	c := &Client{store: w.store(), Progress: l.settings.Progress}
	if err := l.prepare(ctx, c, w); err != nil {
		return report.Summary{}, err
	}
	var result replayed
	err := l.whileServing(ctx, c, func(ctx context.Context) (err error) {
		result, err = l.replay(ctx, c, w)
		return err
	})

	// The server is slow to stop, and the rest needs only the store.
	var closing fault.Group
	closing.Go(func() error {
		c.bus.Close()
		return nil
	})
	defer func() { _ = closing.Wait() }()
	if err != nil {
		return report.Summary{}, err
	}
	result.summary.Simulated = l.settings.Simulated
	result.summary.Notes = l.files.Notes()
	return c.write(ctx, l.settings.Output, result)
}

// prepare stores the bars while it starts the bus. They need no upload, since nothing else writes to this store.
func (l localRun) prepare(ctx context.Context, c *Client, w *workspace) error {
	var starting fault.Group
	starting.Go(func() (err error) {
		c.bus, err = w.embedBus(ctx)
		return err
	})
	storeErr := l.storeBars(ctx, c.store)
	if err := starting.Wait(); err != nil {
		return errors.Join(storeErr, err)
	}
	if storeErr != nil {
		c.bus.Close()
		return storeErr
	}
	c.bus.Store = c.store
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
			if err != nil {
				return err
			}
			return extra.OfSeries(s, series.Series).Add(ctx, series.Values)
		})
	}
	return group.Wait()
}

// whileServing runs the services for as long as a client's steps take.
func (l localRun) whileServing(ctx context.Context, c *Client, steps func(context.Context) error) error {
	errFinished := errors.New("finished")
	group, ctx := fault.WithContext(ctx)
	if err := l.spec.plugin.serve(ctx, c.bus); err != nil {
		return err
	}
	group.Go(func() error { return l.services.Serve(ctx, c.bus, c.store) })
	group.Go(func() error {
		if err := steps(ctx); err != nil {
			return err
		}
		return errFinished
	})
	err := group.Wait()
	switch {
	case errors.Is(err, errFinished):
		return nil
	case c.bus.Broken.Err() != nil:
		return context.Cause(c.bus.Broken)
	default:
		return err
	}
}

// replay takes the same steps as a client of a cluster, but writes the tables while the run goes on.
func (l localRun) replay(ctx context.Context, c *Client, w *workspace) (replayed, error) {
	histories, err := c.histories(ctx, seriesOf(l.files), l.spec.Span)
	if err != nil {
		return replayed{}, err
	}
	run, err := c.startOrResume(ctx, w, bus.Run{Name: "local", Series: histories}, l.spec)
	if err != nil {
		return replayed{}, err
	}
	if err := w.noteStarted(ctx, run); err != nil {
		return replayed{}, err
	}
	result := replayed{run: run}
	ended := make(chan struct{})
	group, ctx := fault.WithContext(ctx)
	group.Go(func() (err error) {
		result.summary, err = c.awaitEnd(ctx, run)
		if err != nil {
			return err
		}
		close(ended)
		return nil
	})
	group.Go(func() (err error) {
		source := report.Source{Store: c.store, Bus: c.bus, Ended: ended}
		result.tables, err = report.WriteTables(ctx, source, run, l.settings.Output)
		return err
	})
	err = group.Wait()
	return result, err
}
