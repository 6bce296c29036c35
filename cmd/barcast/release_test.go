package main

import (
	"archive/tar"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// These tests open what barcast 0.1.0 left on disk. The script beside the archive says how it was made, and has the
// command lines that they repeat.

// unpackRelease gives a function that finds a file in a fresh copy of the archive.
func unpackRelease(t *testing.T) (path func(name string) string) {
	t.Parallel()
	file := Must(os.Open("testdata/release-0.1.0/stored.tar.zst"))(t)
	defer file.Close()
	folder := t.TempDir()
	unpacked := Must(zstd.NewReader(file))(t)
	defer unpacked.Close()
	entries := tar.NewReader(unpacked)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return func(name string) string { return filepath.Join(folder, name) }
		}
		Check(t, err)
		target := filepath.Join(folder, filepath.Clean("/"+header.Name))
		if header.Typeflag == tar.TypeDir {
			Check(t, os.MkdirAll(target, 0o700))
		} else {
			Check(t, os.WriteFile(target, Must(io.ReadAll(entries))(t), 0o600))
		}
	}
}

// columns keeps some columns of a table, since later releases add others.
func columns(t *testing.T, r results, table string, names ...string) (kept [][]string) {
	rows := Must(csv.NewReader(strings.NewReader(r.text(t, table))).ReadAll())(t)
	for _, row := range rows[1:] {
		var cells []string
		for _, name := range names {
			cells = append(cells, row[slices.Index(rows[0], name)])
		}
		kept = append(kept, cells)
	}
	AtLeast(t, "the rows of "+table, len(kept), 100)
	return kept
}

func tradesOf(t *testing.T, r results) [][]string {
	return columns(t, r, report.TradesName, "symbol", "side", "lots", "open_time", "close_time", "reason", "profit")
}

func gpOfRelease(path func(string) string, out string) []string {
	return []string{
		"run", path("EURUSD.csv"), path("GBPUSD.csv"), "--horizons", "1", "--min-z", "0.1", "--pace", "400",
		"--device", "cpu", "--out", path(out),
	}
}

func TestAFinishedFolderOfTheReleaseIsLeftAsItIs(t *testing.T) {
	path := unpackRelease(t)
	finished := results(path("finished"))
	before := finished.text(t, report.SummaryName)
	Contains(t, barcast(t, gpOfRelease(path, "finished")...), fmt.Sprint("Trades: ", len(tradesOf(t, finished))))
	Equal(t, finished.text(t, report.SummaryName), before)
	refused(t, "risk is 0.01 there, not 0.005", with(gpOfRelease(path, "finished"), "--risk", "0.005")...)

	page := results(t.TempDir())
	barcast(t, "report", path("finished"), "--out", string(page))
	Contains(t, page.text(t, report.PageName), "GBPUSD")
}

func TestAnInterruptedFolderOfTheReleaseGoesOn(t *testing.T) {
	path := unpackRelease(t)
	archive := runner.Archive(
		store.Directory(path("interrupted/.barcast/store")), bus.Run{Name: "local"}.Account(bus.Ledger),
		trading.LedgerSchema)
	traded := 0
	for entries, err := range archive.Parts(t.Context()) {
		for _, entry := range Must(entries, err)(t) {
			if entry.Kind == trading.Closed {
				traded++
			}
		}
	}
	AtLeast(t, "the trades before the interruption", traded, 100)

	// What was traded stays as it was. Later trades and spreads are by today's rules, and the means stay the same.
	barcast(t, gpOfRelease(path, "interrupted")...)
	got := results(path("interrupted"))
	want := results(path("finished"))
	Equal(t, tradesOf(t, got)[:traded], tradesOf(t, want)[:traded])
	AtLeast(t, "the number of trades", len(tradesOf(t, got)), 2*traded)
	gotRows := withOutcomes(t, got)
	wantRows := withOutcomes(t, want)
	Equal(t, len(gotRows), len(wantRows))
	for i, row := range gotRows {
		for _, column := range []string{"bar_time", "symbol", "raw_mean", "pred_mean"} {
			Equal(t, row[column], wantRows[i][column])
		}
		ratio := row.Number(t, "pred_variance") / wantRows[i].Number(t, "pred_variance")
		Near(t, "the standard deviation over the release's", math.Sqrt(ratio), 1, 0.1)
	}
}

func TestAnInterruptedTrainingOfTheReleaseGoesOn(t *testing.T) {
	path := unpackRelease(t)
	barcast(t, "run", path("EURUSD.csv"), "--model", "ginar-tiny", "--batch", "8", "--train-until", "2021-02-01",
		"--calibrate=false", "--min-z", "0.02", "--steps", "1500", "--device", "cpu", "--out", path("training"))
	summary := results(path("training")).summary(t)
	AtLeast(t, "the number of forecasts", summary.Calibration[0].Forecasts, 400)
	AtLeast(t, "the number of trades", summary.Trading.Trades, 10)
}

func TestAnInstallationOfTheReleaseGoesOn(t *testing.T) {
	path := unpackRelease(t)
	in := newInstallation(t, path("barcast-data/bus"), path("barcast-data/store"))

	// It has no identity yet, and must take neither an empty store nor one that has only its bars.
	other := store.Directory(t.TempDir())
	refused(t, "it has nothing under history", in.serveArgs(other)...)
	Check(t, os.CopyFS(filepath.Join(string(other), "history"), os.DirFS(path("barcast-data/store/history"))))
	refused(t, "it has nothing under runs/", in.serveArgs(other)...)
	in.start()

	// The live runs stand as that release last showed them.
	shown := results(path("")).text(t, "status.txt")
	for _, name := range []string{"paper", "watch"} {
		servers.Eventually(t, "the account", func() bool { return !in.ledgerStatus(name).Stale })
		account := in.account(name)
		Equal(t, len(account.Positions), 1)
		position := account.Positions[0]
		Contains(t, shown, fmt.Sprintf("equity %s, 1 open", account.Equity),
			fmt.Sprintf("%s %v at %v, stop %v", position.Side, position.Lots, position.Price, position.Stop))
	}
	Contains(t, in.do("ingest", path("EURUSD.csv")), "900 bars, 200 of them new")
	in.awaitBars("watch", 900)
	checkpoint := in.find("watch").Settings.Checkpoint
	last := in.forecasts("watch", 900)[899]
	Equal(t, last.Checkpoint, checkpoint)
	AtLeast(t, "the last forecast's variance", last.Raw[0].Variance, 1e-12)
	Contains(t, in.do("models"), checkpoint)
	in.do("replay", "EURUSD:H1", "--checkpoint", checkpoint, "--out", t.TempDir())
	for _, name := range []string{"study", "watch", "paper"} {
		in.do("report", name, "--out", t.TempDir())
	}

	// Its runs now have backups, and their positions can still be closed after a restore.
	for _, name := range []string{"paper", "watch"} {
		in.awaitArchived(name)
	}
	in.loseNATS()
	in.start()
	Contains(t, in.do("runs", "restore"), "paper: halted", "watch: halted", "study: it had finished")
	in.do("halt", "--close")
	closed := in.entries("paper", trading.Closed)
	Equal(t, len(closed), 1)
	Equal(t, closed[0].Reason, trading.ByOperator)
	Equal(t, in.state("watch"), "running")
}
