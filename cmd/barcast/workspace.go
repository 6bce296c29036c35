package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

const (
	// stateFolder, inside --out, holds the embedded bus, the store, and the identity of the run.
	stateFolder  = ".barcast"
	identityName = "run.json"
)

// identity is all that decides a run's results.
type identity struct {
	Format   int      `json:"format"`
	Bars     []string `json:"bars"`
	Settings struct {
		settings.Run
		settings.Compute
		WriteBars bool `json:"write_bars"`
		// Trials counts the seeds too.
		Trials int `json:"trials"`
	} `json:"settings"`
}

func identify(set *barfile.Set, r recipe, s runSettings) identity {
	id := identity{Format: store.Format}
	id.Settings.Run, id.Settings.Compute, id.Settings.WriteBars = r.Run, s.Compute, s.WriteBars
	id.Settings.Trials = s.Trials * s.Seeds
	for _, series := range set.Series {
		id.Bars = append(id.Bars, fmt.Sprint(series.Series, " ", series.Zone, " ", series.SHA256))
	}
	return id
}

// difference names something in which two runs differ, or is empty.
func (id identity) difference(other identity) (string, error) {
	if !slices.Equal(id.Bars, other.Bars) {
		return "other bars", nil
	}
	var values [2]map[string]json.RawMessage
	for i, side := range []identity{id, other} {
		data, err := json.Marshal(side.Settings)
		if err := errors.Join(err, json.Unmarshal(data, &values[i])); err != nil {
			return "", err
		}
	}
	for _, key := range append([]string{"model", "preset"}, slices.Sorted(maps.Keys(values[0]))...) {
		if string(values[0][key]) != string(values[1][key]) {
			return fmt.Sprintf("other settings (%s is %s there, not %s)", key, values[1][key], values[0][key]), nil
		}
	}
	return "", nil
}

// lock keeps a folder for this process.
func lock(folder string) (unlock func(), err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(folder, "lock"))
	if ok, err := file.TryLock(); !ok {
		return nil, errors.Join(fmt.Errorf("another barcast is using %s", folder), err)
	}
	return func() { _ = file.Close() }, nil // the end of the process unlocks it too
}

// workspace is a run's --out.
type workspace struct {
	out, state string
	unlock     func()
}

func openWorkspace(ctx context.Context, out string, id identity) (w *workspace, err error) {
	w = &workspace{out: out, state: filepath.Join(out, stateFolder)}
	if w.unlock, err = lock(w.state); err != nil {
		return nil, err
	}
	if err := w.claim(ctx, id); err != nil {
		w.unlock()
		return nil, err
	}
	return w, nil
}

func (w *workspace) claim(ctx context.Context, id identity) error {
	earlier, err := store.GetJSON[identity](ctx, store.Directory(w.state), identityName)
	if errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(refuseResults(w.out), w.clear()); err != nil {
			return err
		}
		return store.PutJSON(ctx, store.Directory(w.state), identityName, id)
	} else if err != nil {
		return err
	}
	difference, err := id.difference(earlier)
	if difference != "" {
		return fmt.Errorf("%s holds a run with %s: choose another --out, or remove that one", w.out, difference)
	}
	return err
}

// refuseResults keeps a run from writing over earlier results.
func refuseResults(out string) error {
	for _, name := range []string{report.SummaryName, report.PageName, report.ForecastsName, report.TradesName, report.ComingBarsName, checkpointFolder, rolloutsName} {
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
	summary, err := store.GetJSON[report.Summary](ctx, store.Directory(w.out), report.SummaryName)
	for _, name := range []string{report.ForecastsName, report.TradesName, report.PageName} {
		if err == nil {
			_, err = os.Stat(filepath.Join(w.out, name))
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return summary, err == nil, err
	}
	// Snapshots mean nothing without their bus, which a finished run has dropped.
	if _, err := os.Stat(w.busPath()); errors.Is(err, fs.ErrNotExist) {
		return summary, false, w.clear()
	}
	return summary, false, nil
}

// tidy drops the bus of a run that has finished. A run that can never finish is forgotten, so that
// the folder can be used with better settings. Any other is kept, to go on with.
func (w *workspace) tidy(outcome error) error {
	if fault.IsPermanent(outcome) {
		return errors.Join(os.Remove(filepath.Join(w.state, identityName)), w.clear())
	} else if outcome != nil {
		return nil
	}
	leftovers, _ := fs.Glob(os.DirFS(w.out), "*.????????"+store.PartialSuffix) // the pattern is valid
	err := os.RemoveAll(w.busPath())
	for _, name := range leftovers {
		err = errors.Join(err, os.Remove(filepath.Join(w.out, name)))
	}
	return err
}
