package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/client"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
)

func TestForceReplacesARunAndNothingElse(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(1500, 6))
	out := run(t, file, "--model", "naive")
	Check(t, os.WriteFile(out.path("notes.txt"), []byte("mine"), 0o600))
	before := out.text(t, report.ForecastsName)

	short := save(t, "EURUSD", edgeBars(20, 6))
	refused(t, "needs at least", "run", short, "--out", string(out), "--force")
	refused(t, "which this run reads", "run", file, "--forecasts", out.path(report.ForecastsName), "--out", string(out),
		"--force")
	Equal(t, out.text(t, report.ForecastsName), before)
	barcast(t, "run", file, "--model", "naive", "--out", string(out))

	barcast(t, with([]string{"run", file, "--out", string(out), "--force"}, models["gp"]...)...)
	same(t, out, run(t, with(models["gp"], file)...))
	Equal(t, out.text(t, "notes.txt"), "mine")
	Equal(t, Must(filepath.Glob(out.path(client.StateFolder+"/replaced*")))(t), nil)
}

func TestAFileThatHasGrownGoesOn(t *testing.T) {
	for _, name := range []string{"gp", "walk-forward"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bars := edgeBars(2600, 8)
			file := save(t, "EURUSD", bars[:1800])
			args := with(models[name], file, save(t, "GBPUSD", edgeBars(1700, 9)))
			out := run(t, args...)
			for _, count := range []int{1801, 2600} {
				Check(t, os.WriteFile(file, simulate.CSV(bars[:count]), 0o600))
				barcast(t, with([]string{"run", "--out", string(out)}, args...)...)
			}
			Equal(t, out.summary(t).Bars, 2600+1700)
			same(t, out, run(t, args...))

			bars[5].Volume++
			Check(t, os.WriteFile(file, simulate.CSV(bars), 0o600))
			refused(t, "other bars", with([]string{"run", "--out", string(out)}, args...)...)
		})
	}
}

func TestAGrownRunKeepsItsNetworkAndItsCutOff(t *testing.T) {
	t.Parallel()
	bars := edgeBars(2400, 8)
	file := save(t, "EURUSD", bars[:1800])
	args := strings.Fields("--model ginar-tiny --steps 50 --batch 16 --device cpu")
	out := run(t, with(args, file)...)
	first := out.summary(t).Checkpoint.ID
	Check(t, os.WriteFile(file, simulate.CSV(bars), 0o600))
	barcast(t, with([]string{"run", file, "--out", string(out)}, args...)...)
	Equal(t, out.summary(t).Checkpoint.ID, first)
	Equal(t, out.summary(t).Bars, len(bars))
}

func TestAPowerCutCannotSpoilARun(t *testing.T) {
	t.Parallel()
	args := with(models["gp"], save(t, "EURUSD", edgeBars(3000, 4)), "--batch-rows", "16", "--backlog", "8")
	out := results(t.TempDir())
	state := out.path(client.StateFolder)
	p := launch(t, with([]string{"run", "--out", string(out), "--pace", "500"}, args...)...)
	for len(Must(filepath.Glob(state+"/store/runs/local/ledger/snapshots/*"))(t)) < 2 {
		time.Sleep(20 * time.Millisecond)
	}
	p.kill()

	// After a power cut the machine has another boot id, and any file that was not synced may be empty.
	Check(t, os.WriteFile(filepath.Join(state, "boot"), []byte("an earlier boot"), 0o600))
	for _, pattern := range []string{"/store/history/*/*", "/store/runs/local/*/*/*/*/*"} {
		for _, path := range Must(filepath.Glob(state + pattern))(t) {
			Check(t, os.Truncate(path, 0))
		}
	}
	barcast(t, with([]string{"run", "--out", string(out), "--pace", "500"}, args...)...)
	same(t, out, run(t, args...))
}
