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
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
)

// Report writes one page into output's folder, for the finished runs in some folders.
func Report(ctx context.Context, output settings.Output, folders ...string) error {
	runs, err := readFolders(ctx, withSeedFolders(folders))
	if err != nil {
		return err
	}
	return report.WritePage(output.Out, output.Trials, runs...)
}

// ErrRunFailed marks the error of a page that was written, and shows a failed run only as far as it came.
var ErrRunFailed = errors.New("the page shows it only as far as it came")

// Report writes one page for the runs in some folders and for the named runs of the system, finished or not. A failed
// run gives ErrRunFailed, so that no program takes the page for the account as it is now.
func (c *Client) Report(ctx context.Context, output settings.Output, folders, names []string) error {
	runs, err := readFolders(ctx, withSeedFolders(folders))
	if err != nil {
		return err
	}
	tables := "" // Only a page of several reads the forecasts again.
	if len(runs)+len(names) > 1 {
		folder, err := os.MkdirTemp("", "barcast-report-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		tables = folder
	}
	var failed error
	for _, name := range names {
		run, err := c.bus.Find(ctx, name)
		if err != nil {
			return err
		}
		statuses, err := c.bus.Latest(ctx, name+".>")
		if err != nil {
			return err
		}
		failure := firstFailure(run, statuses)
		data, err := c.compile(ctx, run, statuses, tables)
		if err != nil && failure != nil {
			return fmt.Errorf("%w; and it cannot be read: %w", failure, err)
		}
		if err != nil {
			return err
		}
		if failure != nil {
			data.Warning = fmt.Sprintf("This page ends where the run did, and its account may differ now: %v.", failure)
			failed = fmt.Errorf("%w; %w", failure, ErrRunFailed)
		}
		runs = append(runs, data)
	}
	if err := report.WritePage(output.Out, output.Trials, runs...); err != nil {
		return err
	}
	return failed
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

// compile reads a run as far as it has come. It leaves the run's tables in a folder under tables, unless that is empty.
func (c *Client) compile(
	ctx context.Context, run bus.Run, statuses map[string]bus.Status, tables string,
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
	folder := filepath.Join(tables, run.Name)
	var gathered report.Tables
	if tables == "" {
		gathered, err = report.Gather(ctx, source, run)
	} else {
		gathered, err = report.WriteTables(ctx, source, run, settings.Output{Out: folder})
	}
	if err != nil {
		return report.Data{}, err
	}
	data, err := gathered.Compile(1, summary)
	data.Folder = folder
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
