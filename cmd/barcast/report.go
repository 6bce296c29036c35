package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
)

type reportSettings struct {
	settings.Output
	settings.Connection
}

func reportCommand() *cobra.Command {
	var s reportSettings
	return bind(&cobra.Command{
		Use:   "report DIR|RUN...",
		Short: "Write report.html for a run, or for several side by side",
		Long: "Write the page of a run's folder, or of a run in a running system, finished or not.\n" +
			"Several go side by side: they are compared on the forecasts that they share, and each verdict is\n" +
			"corrected for their number. The page goes into --out, or else into the one folder given.",
		Example: "  barcast report paper --out out/paper\n  barcast report out/naive out/gp out/ginar --out out/all",
		Args:    needs("a run's folder or name"),
		RunE:    s.run,
	}, &s)
}

func (s *reportSettings) run(c *cobra.Command, args []string) error {
	folders, names := splitFolders(args)
	if s.Out == "" && (len(args) > 1 || names != nil) {
		return errors.New("report needs --out DIR")
	}
	if s.Out == "" {
		s.Out = args[0]
	}
	runs, err := readFolders(c.Context(), folders)
	if err != nil {
		return err
	}
	if names == nil {
		return s.writePage(c.OutOrStdout(), runs)
	}
	return withSystem(&s.Connection, func(c *cobra.Command, sys system, names []string) error {
		return s.reportNamed(c, sys, runs, names)
	})(c, names)
}

func (s *reportSettings) writePage(stdout io.Writer, runs []report.Data) error {
	if err := report.WritePage(s.Out, s.Trials, runs...); err != nil {
		return err
	}
	_, err := fmt.Fprintln(stdout, filepath.Join(s.Out, report.PageName))
	return err
}

// reportNamed adds runs of the system to the page. A run that has failed is shown as far as it came, and its failure
// is the command's, so that no script takes the page for the account as it is now.
func (s *reportSettings) reportNamed(c *cobra.Command, sys system, runs []report.Data, names []string) error {
	tables := "" // only a page of several reads the forecasts again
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
		run, err := sys.bus.Find(c.Context(), name)
		if err != nil {
			return err
		}
		statuses, err := sys.bus.Latest(c.Context(), name+".>")
		if err != nil {
			return err
		}
		failure := firstFailure(run, statuses)
		data, err := sys.compile(c.Context(), run, statuses, tables)
		if err != nil && failure != nil {
			return fmt.Errorf("%w; and it cannot be read: %w", failure, err)
		}
		if err != nil {
			return err
		}
		if failure != nil {
			data.Warning = fmt.Sprintf("This page ends where the run did, and its account may differ now: %v.", failure)
			failed = fmt.Errorf("%w; the page shows it only as far as it came", failure)
		}
		runs = append(runs, data)
	}
	if err := s.writePage(c.OutOrStdout(), runs); err != nil {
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
func (sys system) compile(
	ctx context.Context, run bus.Run, statuses map[string]bus.Status, tables string,
) (report.Data, error) {
	summary, err := summarise(run, statuses)
	if err != nil {
		return report.Data{}, err
	}
	if _, err := sys.lastCheckpoint(ctx, &summary); err != nil {
		return report.Data{}, err
	}
	source := report.Source{Store: sys.store}
	ledger := statuses[run.Account(bus.Ledger).Key()]
	if !ledger.Done {
		source.Bus = sys.bus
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

// splitFolders tells the folders of runs from the names of runs. A folder of seeds stands for each of them.
func splitFolders(args []string) (folders, names []string) {
	for _, arg := range args {
		if _, err := os.Stat(arg); err != nil && bus.CheckName(arg) == nil {
			names = append(names, arg)
			continue
		}
		seeds, _ := fs.Glob(os.DirFS(arg), "seed-*") // the pattern is valid
		if len(seeds) == 0 {
			folders = append(folders, arg)
		}
		slices.SortStableFunc(seeds, func(a, b string) int { return len(a) - len(b) })
		for _, seed := range seeds {
			folders = append(folders, filepath.Join(arg, seed))
		}
	}
	return folders, names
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
