package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/store"
)

const (
	// StateFolder is inside --out. It holds the embedded bus, the store, and the identity of the run.
	StateFolder  = ".barcast"
	identityName = "run.json"
	storeName    = "store"
)

// workspace is a run's --out.
type workspace struct {
	out, state string
	unlock     func()
	// grown says that the run goes on from a shorter one, and unsynced that its state does not wait for the disk.
	grown, unsynced bool
}

// openWorkspace locks a folder. Claim it next.
func openWorkspace(out string) (*workspace, error) {
	state := filepath.Join(out, StateFolder)
	unlock, err := store.Directory(state).Lock()
	if err != nil {
		return nil, err
	}
	w := &workspace{out: out, state: state, unlock: unlock}
	if err := w.undoMove(); err != nil {
		unlock()
		return nil, err
	}
	return w, nil
}

// claim gives the folder the identity of a run on some files. It refuses one that has another run, unless that is
// to be replaced by force, or the files have only grown.
func (w *workspace) claim(ctx context.Context, id identity, files *barfile.Set, force bool) error {
	earlier, err := store.GetJSON[storedIdentity](ctx, store.Directory(w.state), identityName)
	if errors.Is(err, fs.ErrNotExist) && !force {
		if err := errors.Join(refuseResults(w.out), w.clear()); err != nil {
			return err
		}
		return store.PutJSON(ctx, store.Directory(w.state), identityName, id)
	}
	if err != nil && !force {
		return err
	}
	otherSettings, err := id.otherSettings(earlier)
	if err != nil {
		return err
	}
	sameBars := slices.Equal(id.Bars, earlier.Bars)
	isSame := sameBars && otherSettings == ""
	isFinished := exists(filepath.Join(w.out, report.SummaryName))
	// A plug-in may have changed, so none of its earlier answers are used, whether or not their run has finished.
	force = force || isSame && id.hasPlugin
	switch {
	case isSame && (!force || !isFinished):
		w.grown = earlier.Grown
		if id.hasPlugin {
			return w.keepOnlyTrainings(ctx)
		}
		return nil
	case force:
		if _, err := w.setAside(); err != nil {
			return err
		}
		return store.PutJSON(ctx, store.Directory(w.state), identityName, id)
	case otherSettings != "":
		return w.refusal(otherSettings)
	case id.Settings.Sweep != "":
		return w.refusal("other bars, other files or an earlier start of its plug-in")
	default:
		return w.claimGrown(ctx, id, files, earlier)
	}
}

func (w *workspace) claimGrown(ctx context.Context, id identity, files *barfile.Set, earlier storedIdentity) error {
	grown, err := hasGrown(files, earlier)
	if err != nil {
		return err
	}
	if !grown {
		return w.refusal("other bars")
	}
	moved, err := w.setAside()
	if err != nil {
		return err
	}
	id.Grown = moved || earlier.Grown
	w.grown = id.Grown
	return store.PutJSON(ctx, store.Directory(w.state), identityName, id)
}

func (w *workspace) refusal(difference string) error {
	return fmt.Errorf("%s holds a run with %s: choose another --out, or add --force to replace it", w.out, difference)
}

// startOrResume is start for a workspace, whose identity has been checked. A run that is already on the bus goes on as
// it was stored, even if an earlier release stored it without some of today's settings.
func (c *Client) startOrResume(ctx context.Context, w *workspace, run bus.Run, r spec) (bus.Run, error) {
	earlier, revision, err := c.bus.Runs.Get(ctx, run.Name)
	if err != nil {
		return earlier, err
	}
	if revision != 0 {
		return c.awaitStart(ctx, earlier)
	}
	shorter, err := w.shorter(ctx)
	if err != nil {
		return run, err
	}
	if shorter != nil {
		return c.startGrown(ctx, run, r, shorter)
	}
	return c.start(ctx, run, r)
}

func (w *workspace) busPath() string { return filepath.Join(w.state, "bus") }

func (w *workspace) embedBus(ctx context.Context) (*bus.Bus, error) {
	if w.unsynced {
		return bus.EmbedUnsynced(ctx, w.busPath())
	}
	return bus.Embed(ctx, w.busPath(), "")
}

func (w *workspace) store() store.Store {
	files := store.Directory(filepath.Join(w.state, storeName))
	if w.unsynced {
		return privateStore{store.Unsynced{Directory: files}}
	}
	return files
}

func (w *workspace) clear() error {
	return errors.Join(
		os.RemoveAll(w.busPath()),
		os.RemoveAll(filepath.Join(w.state, storeName)),
		os.RemoveAll(filepath.Join(w.state, startedName)),
	)
}

// keepOnlyTrainings is clear for all but those.
func (w *workspace) keepOnlyTrainings(ctx context.Context) error {
	files := store.Directory(filepath.Join(w.state, storeName))
	keys, err := files.List(ctx, ".")
	if err != nil {
		return err
	}
	for _, key := range keys {
		if isOfTraining(key) {
			continue
		}
		if err := files.Delete(ctx, key); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(w.busPath()), os.RemoveAll(filepath.Join(w.state, startedName)))
}

// finished gives the summary of a run whose results are all there.
func (w *workspace) finished(ctx context.Context) (report.Summary, bool, error) {
	summary, err := w.results(ctx)
	if !errors.Is(err, fs.ErrNotExist) {
		return summary, err == nil, err
	}
	// Snapshots mean nothing without their bus, which a finished run has dropped.
	if _, err := os.Stat(w.busPath()); errors.Is(err, fs.ErrNotExist) {
		return summary, false, w.keepOnlyTrainings(ctx)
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
	if fault.IsPermanent(outcome) && exists(w.replacedPath()) {
		return w.putBack()
	}
	if fault.IsPermanent(outcome) {
		return errors.Join(os.Remove(filepath.Join(w.state, identityName)), w.clear())
	}
	if outcome != nil {
		return nil
	}
	leftovers, _ := fs.Glob(os.DirFS(w.out), "*.????????"+store.PartialSuffix) // The pattern is valid.
	err := errors.Join(os.RemoveAll(w.busPath()), os.RemoveAll(w.replacedPath()))
	for _, name := range leftovers {
		err = errors.Join(err, os.Remove(filepath.Join(w.out, name)))
	}
	return err
}
