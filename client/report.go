package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// Report writes one page into output's folder, for the finished runs in some folders. ReportPath says where.
func Report(ctx context.Context, output settings.Output, folders ...string) error {
	path, err := ReportPath(output.Out, folders, nil)
	if err != nil {
		return err
	}
	runs, err := readFolders(ctx, withSeedFolders(folders))
	if err != nil {
		return err
	}
	return report.WritePageAt(path, output.Trials, runs...)
}

// ErrRunFailed marks the error of a page that was written, and shows a failed run only as far as it came.
var ErrRunFailed = errors.New("the page shows it only as far as it came")

// Report writes one page for the runs in some folders and for the named runs of the system, finished or not. A named
// run by itself gets its tables and its summary too. A failed run gives ErrRunFailed, so that no program takes the page
// for the account as it is now.
func (c *Client) Report(ctx context.Context, output settings.Output, folders, names []string) error {
	path, err := ReportPath(output.Out, folders, names)
	if err != nil {
		return err
	}
	runs, err := readFolders(ctx, withSeedFolders(folders))
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "barcast-report-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	alone := len(runs) == 0 && len(names) == 1
	var failed error
	for _, name := range names {
		// A page of several reads the forecasts again from their tables.
		tables := settings.Output{Out: filepath.Join(scratch, name), Trials: 1}
		if alone {
			tables = output
		}
		named, err := c.readNamed(ctx, name, tables)
		if err != nil {
			return err
		}
		if named.failure != nil {
			failed = fmt.Errorf("%w; %w", named.failure, ErrRunFailed)
		}
		runs = append(runs, named.Data)
	}
	if err := report.WritePageAt(path, output.Trials, runs...); err != nil {
		return err
	}
	if alone {
		if err := store.PutJSON(ctx, store.Directory(output.Out), report.SummaryName, runs[0].Summary); err != nil {
			return err
		}
	}
	return failed
}

// ReportData is what the page of a named run shows, as far as the run has come. It writes no files.
func (c *Client) ReportData(ctx context.Context, name string) (report.Data, error) {
	named, err := c.readNamed(ctx, name, settings.Output{})
	return named.Data, err
}

// namedRun is a run of the system as far as it has come, and the failure that stopped it, if one did.
type namedRun struct {
	report.Data
	failure error
}

func (c *Client) readNamed(ctx context.Context, name string, tables settings.Output) (named namedRun, _ error) {
	run, err := c.findWithAccount(ctx, name)
	if err != nil {
		return named, err
	}
	if tables.WriteBars && !forecast.Describe(run.Settings.Model, 0).Trained {
		return named, fmt.Errorf("--write-bars needs a network: %s forecasts only returns", run.Settings.Name)
	}
	statuses, err := c.statusesForReport(ctx, run)
	if err != nil {
		return named, err
	}
	named.failure = firstFailure(run, statuses)
	named.Data, err = c.compile(ctx, run, statuses, tables)
	if named.failure == nil {
		return named, err
	}
	if err != nil {
		return named, fmt.Errorf("%w; and it cannot be read: %w", named.failure, err)
	}
	named.Warning = fmt.Sprintf("This page ends where the run did, and its account may differ now: %v.", named.failure)
	named.Summary.Notes = slices.Insert(named.Summary.Notes, 0, named.Warning)
	return named, nil
}

// firstFailure is that of any of a run's stages. Being cancelled is none.
func firstFailure(run bus.Run, statuses map[string]bus.Status) error {
	for _, key := range slices.Sorted(maps.Keys(statuses)) {
		if statuses[key].Failed && slices.Contains(run.Keys(), key) {
			return fmt.Errorf("run %s has failed at %s (%s)", run.Name, key, statuses[key].Error)
		}
	}
	return nil
}

// compile reads a run as far as it has come. It writes the run's tables, unless their Out is empty.
func (c *Client) compile(
	ctx context.Context, run bus.Run, statuses map[string]bus.Status, tables settings.Output,
) (report.Data, error) {
	summary, err := summarise(run, statuses)
	if err != nil {
		return report.Data{}, err
	}
	if _, err := c.lastCheckpoint(ctx, &summary); err != nil {
		return report.Data{}, err
	}
	source := report.Source{Store: c.store}
	ledger := statuses[run.Account(bus.Ledger).Key()]
	if !ledger.Done {
		source.Bus = c.bus
	}
	var gathered report.Tables
	if tables.Out == "" {
		gathered, err = report.Gather(ctx, source, run)
	} else {
		gathered, err = report.WriteTables(ctx, source, run, tables)
	}
	if err != nil {
		return report.Data{}, err
	}
	data, err := gathered.Compile(max(tables.Trials, 1), summary)
	data.Folder = tables.Out
	data.Warning = unfinishedWarning(run, ledger)
	return data, err
}

func unfinishedWarning(run bus.Run, ledger bus.Status) string {
	const counting = " Open positions are not counted as trades, and equity is as at the last rollover."
	switch {
	case ledger.Done:
		return ""
	case run.Cancelled:
		return "This run was cancelled." + counting
	case ledger.Stale:
		return "This run has not ended, and no executor is running it now." + counting
	default:
		return "This run has not ended." + counting
	}
}

// withSeedFolders puts the folder of each seed in place of a folder of seeds.
func withSeedFolders(given []string) (folders []string) {
	for _, folder := range given {
		seeds, _ := fs.Glob(os.DirFS(folder), "seed-*") // The pattern is valid.
		if len(seeds) == 0 {
			folders = append(folders, folder)
		}
		slices.SortStableFunc(seeds, func(a, b string) int { return len(a) - len(b) })
		for _, seed := range seeds {
			folders = append(folders, filepath.Join(folder, seed))
		}
	}
	return folders
}

// readFolders names each run by its folder, and by the one above that too where those differ.
func readFolders(ctx context.Context, folders []string) (runs []report.Data, err error) {
	parent := func(folder string) string { return filepath.Dir(filepath.Clean(folder)) }
	siblings := !slices.ContainsFunc(folders, func(folder string) bool { return parent(folder) != parent(folders[0]) })
	for _, folder := range folders {
		data, err := report.ReadData(ctx, folder)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is not the folder of a finished run", folder)
		}
		if err != nil {
			return nil, err
		}
		data.Name = filepath.Base(folder)
		if !siblings {
			data.Name = filepath.Join(filepath.Base(parent(folder)), data.Name)
		}
		if len(folders) > 1 {
			data.Charts = nil // a page of several does not draw them
		}
		runs = append(runs, data)
	}
	return runs, nil
}
