package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/store"
)

const (
	// StateFolder is inside --out. It holds the embedded bus, the store, and the identity of the run.
	StateFolder  = ".barcast"
	identityName = "run.json"
)

// workspace is a run's --out.
type workspace struct {
	out, state string
	unlock     func()
}

func openWorkspace(ctx context.Context, out string, id identity) (*workspace, error) {
	state := filepath.Join(out, StateFolder)
	unlock, err := store.Directory(state).Lock()
	if err != nil {
		return nil, err
	}
	w := &workspace{out: out, state: state, unlock: unlock}
	if err := w.claim(ctx, id); err != nil {
		unlock()
		return nil, err
	}
	return w, nil
}

// claim gives an unused folder an identity, and refuses one that has another.
func (w *workspace) claim(ctx context.Context, id identity) error {
	state := store.Directory(w.state)
	earlier, err := store.GetJSON[storedIdentity](ctx, state, identityName)
	if errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(refuseResults(w.out), w.clear()); err != nil {
			return err
		}
		return store.PutJSON(ctx, state, identityName, id)
	}
	if err != nil {
		return err
	}
	difference, err := id.difference(earlier)
	if difference != "" {
		return fmt.Errorf("%s holds a run with %s: choose another --out, or remove that one", w.out, difference)
	}
	return err
}

// startOrResume is start for a workspace, whose identity has been checked. A run that is already on the bus goes on as
// it was stored, even if an earlier release stored it without some of today's settings.
func (c *Client) startOrResume(ctx context.Context, run bus.Run, r spec) (bus.Run, error) {
	earlier, revision, err := c.bus.Runs.Get(ctx, run.Name)
	if err != nil {
		return earlier, err
	}
	if revision != 0 {
		return c.awaitStart(ctx, earlier)
	}
	return c.start(ctx, run, r)
}

// refuseResults keeps a run from writing over earlier results.
func refuseResults(out string) error {
	names := []string{
		report.SummaryName, report.PageName, report.ForecastsName, report.TradesName, report.ComingBarsName,
		CheckpointFolder, RolloutsName,
	}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(out, name)); err == nil {
			return fmt.Errorf("%s already holds %s, which this run would overwrite: choose another --out", out, name)
		}
	}
	return nil
}

func (w *workspace) busPath() string { return filepath.Join(w.state, "bus") }

func (w *workspace) store() store.Directory { return store.Directory(filepath.Join(w.state, "store")) }

func (w *workspace) clear() error {
	return errors.Join(os.RemoveAll(w.busPath()), os.RemoveAll(string(w.store())))
}

// finished gives the summary of a run whose results are all there.
func (w *workspace) finished(ctx context.Context) (report.Summary, bool, error) {
	summary, err := w.results(ctx)
	if !errors.Is(err, fs.ErrNotExist) {
		return summary, err == nil, err
	}
	// Snapshots mean nothing without their bus, which a finished run has dropped.
	if _, err := os.Stat(w.busPath()); errors.Is(err, fs.ErrNotExist) {
		return summary, false, w.clear()
	}
	return summary, false, nil
}

// results gives the summary, or an error that matches fs.ErrNotExist if that or another of the results is missing.
func (w *workspace) results(ctx context.Context) (report.Summary, error) {
	for _, name := range []string{report.ForecastsName, report.TradesName, report.PageName} {
		if _, err := os.Stat(filepath.Join(w.out, name)); err != nil {
			return report.Summary{}, err
		}
	}
	return store.GetJSON[report.Summary](ctx, store.Directory(w.out), report.SummaryName)
}

// tidy drops the bus of a run that has finished. A run that can never finish is forgotten, so that
// the folder can be used with better settings. Any other is kept, to go on with.
func (w *workspace) tidy(outcome error) error {
	if fault.IsPermanent(outcome) {
		return errors.Join(os.Remove(filepath.Join(w.state, identityName)), w.clear())
	}
	if outcome != nil {
		return nil
	}
	leftovers, _ := fs.Glob(os.DirFS(w.out), "*.????????"+store.PartialSuffix) // The pattern is valid.
	err := os.RemoveAll(w.busPath())
	for _, name := range leftovers {
		err = errors.Join(err, os.Remove(filepath.Join(w.out, name)))
	}
	return err
}
