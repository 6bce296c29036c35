package client

import (
	"context"
	"errors"

	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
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
}

func (l localRun) run(ctx context.Context) (report.Summary, error) {
	w, err := openWorkspace(ctx, l.settings.Out, identify(l.files, l.spec, l.settings))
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
	c := &Client{store: w.store(), Progress: l.settings.Progress}
	if err := l.prepare(ctx, c, w.busPath()); err != nil {
		return report.Summary{}, err
	}
	result, err := l.serveAndReplay(ctx, c)

	// The server is slow to stop, and the rest needs only the store.
	var closing fault.Group
	closing.Go(func() error {
		c.bus.Close()
		return nil
	})
	defer func() { _ = closing.Wait() }()
	if err != nil && c.bus.Broken.Err() != nil {
		return report.Summary{}, context.Cause(c.bus.Broken)
	}
	if err != nil {
		return report.Summary{}, err
	}
	result.summary.Simulated = l.settings.Simulated
	result.summary.Notes = l.files.Notes()
	return c.write(ctx, l.settings.Output, result)
}

// prepare stores the bars while it starts the bus. They need no upload, since nothing else writes to this store.
func (l localRun) prepare(ctx context.Context, c *Client, busFolder string) error {
	var starting fault.Group
	starting.Go(func() (err error) {
		c.bus, err = bus.Embed(ctx, busFolder, "")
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
			return err
		})
	}
	return group.Wait()
}

// serveAndReplay runs the services for as long as the client's steps take.
func (l localRun) serveAndReplay(ctx context.Context, c *Client) (replayed, error) {
	errFinished := errors.New("finished")
	var result replayed
	group, ctx := fault.WithContext(ctx)
	group.Go(func() error { return l.services.Serve(ctx, c.bus, c.store) })
	group.Go(func() (err error) {
		result, err = l.replay(ctx, c)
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
func (l localRun) replay(ctx context.Context, c *Client) (replayed, error) {
	var series []market.Series
	for _, read := range l.files.Series {
		series = append(series, read.Series)
	}
	histories, err := c.histories(ctx, series, l.spec.Span)
	if err != nil {
		return replayed{}, err
	}
	run, err := c.startOrResume(ctx, bus.Run{Name: "local", Series: histories}, l.spec)
	if err != nil {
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
