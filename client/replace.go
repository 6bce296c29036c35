package client

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep/findings"
)

// A run that replaces another first moves that one aside, and deletes it only once it has finished itself. If it can
// never finish, the earlier run is moved back. No other file of the folder is touched.

// resultNames are all that a run may write into its folder. The summary comes first, since it stands for the rest.
var resultNames = []string{
	report.SummaryName,
	report.PageName,
	report.ForecastsName,
	report.TradesName,
	report.ActionsName,
	report.EquityName,
	report.ComingBarsName,
	report.SeedsName,
	CheckpointFolder,
	RolloutsName,
	findings.TableName,
	findings.WinnerFolder,
	findings.SettingsName,
}

const (
	// replacedName is the folder, inside the state's, that a replaced run waits in. It is laid out as an --out.
	replacedName = "replaced"
	// movingName is that folder's name while a run is being moved in or out.
	movingName = replacedName + store.PartialSuffix
)

// refuseResults keeps a run from writing over earlier results.
func refuseResults(out string) error { return refuseHeld(out, resultNames) }

// refuseHeld refuses a folder that has any of some paths.
func refuseHeld(out string, paths []string) error {
	for _, name := range paths {
		if exists(filepath.Join(out, name)) {
			const problem = "%s already holds %s, which this run would overwrite: choose another --out, or add --force"
			return fmt.Errorf(problem, out, name)
		}
	}
	return nil
}

// refuseOwnInputs keeps a forced run from replacing a file that it reads, and would need again if it were interrupted.
func refuseOwnInputs(output settings.Output, inputs ...string) error {
	if !output.Force {
		return nil
	}
	for _, input := range inputs {
		for _, own := range runPaths(output.Out) {
			if isWithin(input, filepath.Join(output.Out, own)) {
				return fmt.Errorf("--force would replace %s, which this run reads: choose another --out", input)
			}
		}
	}
	return nil
}

// namedFiles lists the settings that may name a file of an earlier run.
func namedFiles(s settings.Run) []string {
	files := slices.Concat([]string{s.Checkpoint, s.Forecasts, s.Positions, s.Calendar}, s.With, s.Trajectories)
	if s.Checkpoint != "" {
		files = append(files, filepath.Join(s.Checkpoint, CheckpointFolder))
	}
	return files
}

// isWithin reports whether a path is a file or folder, or lies below it.
func isWithin(path, other string) bool {
	wanted, err := os.Stat(other)
	if err != nil || path == "" {
		return false
	}
	path, _ = filepath.Abs(path) // It fails only with no working directory, and then no relative path is found.
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, wanted) {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// runPaths names what a run has in a folder, relative to that.
func runPaths(out string) []string {
	paths := slices.Clone(resultNames)
	entries, _ := os.ReadDir(filepath.Join(out, StateFolder)) // A folder that no run has used has no state.
	for _, entry := range entries {
		if !slices.Contains([]string{replacedName, movingName, store.LockFile}, entry.Name()) {
			paths = append(paths, filepath.Join(StateFolder, entry.Name()))
		}
	}
	seeds, _ := fs.Glob(os.DirFS(out), "seed-*/"+report.SummaryName) // The pattern is valid.
	for _, summary := range seeds {
		paths = append(paths, filepath.Dir(summary))
	}
	return paths
}

// discardRun deletes the run that a folder has.
func discardRun(out string) error {
	for _, path := range runPaths(out) {
		if err := os.RemoveAll(filepath.Join(out, path)); err != nil {
			return err
		}
	}
	return nil
}

// discardBesideSeeds deletes what a forced run of several seeds has replaced: any single run, and other seeds.
func discardBesideSeeds(output settings.Output, r spec) error {
	if !output.Force || output.Seeds <= 1 {
		return nil
	}
	kept := []string{report.PageName, report.SeedsName}
	for own := range seeds(output, r) {
		kept = append(kept, filepath.Base(own.Out))
	}
	for _, path := range runPaths(output.Out) {
		if slices.Contains(kept, path) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(output.Out, path)); err != nil {
			return err
		}
	}
	return nil
}

func moveRun(from, to string) error {
	if err := os.MkdirAll(filepath.Join(to, StateFolder), 0o777); err != nil {
		return err
	}
	for _, path := range runPaths(from) {
		if err := store.UnlessMissing(os.Rename(filepath.Join(from, path), filepath.Join(to, path))); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) replacedPath() string { return filepath.Join(w.state, replacedName) }

func (w *workspace) movingPath() string { return filepath.Join(w.state, movingName) }

// setAside makes room for another run. It reports false if the folder's own run was an unfinished replacement: that
// one is dropped, and what it was to replace goes on waiting.
func (w *workspace) setAside() (moved bool, _ error) {
	if exists(w.replacedPath()) && !exists(filepath.Join(w.out, report.SummaryName)) {
		return false, discardRun(w.out)
	}
	if err := os.RemoveAll(w.replacedPath()); err != nil {
		return false, err
	}
	if err := moveRun(w.out, w.movingPath()); err != nil {
		return false, err
	}
	return true, os.Rename(w.movingPath(), w.replacedPath())
}

// putBack drops the folder's run for the one that it was to replace.
func (w *workspace) putBack() error {
	if err := discardRun(w.out); err != nil {
		return err
	}
	if err := os.Rename(w.replacedPath(), w.movingPath()); err != nil {
		return err
	}
	return w.undoMove()
}

// undoMove gathers a run in its own folder again, after a move in either direction has begun.
func (w *workspace) undoMove() error {
	if _, err := os.Stat(w.movingPath()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := moveRun(w.movingPath(), w.out); err != nil {
		return err
	}
	return os.RemoveAll(w.movingPath())
}
