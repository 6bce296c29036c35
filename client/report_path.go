package client

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/barcast/barcast/shared/report"
)

// ComparisonName is the page of several runs, in a folder whose report.html is that of its own results.
const ComparisonName = "comparison.html"

// ReportPath is where Report writes the page of the runs in some folders and of some named ones. It never takes the
// place of the page of other results.
func ReportPath(out string, folders, names []string) (string, error) {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(out, name))
		return err == nil
	}
	// A run's own folder has its state, which the page and the tables of a named run do not.
	hasResults := slices.ContainsFunc([]string{".barcast/report.json", report.SeedsName, "sweep.csv"}, has)
	alone := len(folders)+len(names) == 1
	switch {
	case !hasResults, alone && len(folders) == 1 && isSameFolder(folders[0], out):
		return filepath.Join(out, report.PageName), nil
	case alone:
		return "", fmt.Errorf("%s holds other results, whose page would be lost: choose another --out", out)
	default:
		return filepath.Join(out, ComparisonName), nil
	}
}

func isSameFolder(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	if err != nil {
		return false
	}
	return os.SameFile(first, second)
}
