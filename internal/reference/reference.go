// Package reference lets tests find the expected values and real bars, which are kept outside the project.
package reference

import (
	"compress/gzip"
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

// Path is a file under $BARCAST_REFERENCE. It skips the test where that is unset.
func Path(t testing.TB, parts ...string) string {
	t.Helper()
	root := os.Getenv("BARCAST_REFERENCE")
	if root == "" {
		t.Skip("set BARCAST_REFERENCE to the folder that holds reference/ and data/")
	}
	return filepath.Join(append([]string{root}, parts...)...)
}

// Row is a row of a table, by heading.
type Row map[string]string

// Number reads a cell that must be a number.
func (r Row) Number(t testing.TB, column string) float64 {
	t.Helper()
	return testkit.Must(strconv.ParseFloat(r[column], 64))(t)
}

// Time reads a cell that must start with a date and a time of day.
func (r Row) Time(t testing.TB, column string) int64 {
	t.Helper()
	text := strings.Replace(r[column], "T", " ", 1)[:len(time.DateTime)]
	return testkit.Must(time.Parse(time.DateTime, text))(t).Unix()
}

// Table reads a plain CSV or TSV file with a header, perhaps gzipped.
func Table(t testing.TB, path string) (rows []Row) {
	t.Helper()
	file := testkit.Must(os.Open(path))(t)
	defer file.Close()
	text := io.Reader(file)
	if filepath.Ext(path) == ".gz" {
		text = testkit.Must(gzip.NewReader(file))(t)
	}
	reader := csv.NewReader(text)
	if filepath.Ext(path) == ".tsv" {
		reader.Comma = '\t'
	}
	records := testkit.Must(reader.ReadAll())(t)
	for _, record := range records[1:] {
		row := Row{}
		for i, cell := range record {
			row[records[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

// Bars reads one of the files of real bars.
func Bars(t testing.TB, name string) (bars []market.Bar) {
	t.Helper()
	for _, r := range Table(t, Path(t, "data", "bars", name)) {
		if r["spread"] == "" {
			r["tick_volume"], r["spread"] = r["volume"], "0"
		}
		bars = append(bars, market.Bar{
			Time: r.Time(t, "time"),
			Open: r.Number(t, "open"), High: r.Number(t, "high"), Low: r.Number(t, "low"), Close: r.Number(t, "close"),
			Volume: r.Number(t, "tick_volume"), Spread: r.Number(t, "spread"),
		})
	}
	return bars
}
