package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/servers"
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
	if _, err := os.Stat(filepath.Join(out.path(client.StateFolder), "boot")); err == nil {
		t.Error("the finished run would not outlast a reboot")
	}
	Check(t, os.WriteFile(file, simulate.CSV(bars), 0o600))
	barcast(t, with([]string{"run", file, "--out", string(out)}, args...)...)
	Equal(t, out.summary(t).Checkpoint.ID, first)
	Equal(t, out.summary(t).Bars, len(bars))

	// The power is cut just before another such run has synced its state.
	Check(t, os.WriteFile(file, simulate.CSV(bars[:1800]), 0o600))
	cut := run(t, with(args, file)...)
	Check(t, os.Mkdir(filepath.Join(cut.path(client.StateFolder), "bus"), 0o700)) // cutPower looks for one.
	cutPower(t, cut)
	Check(t, os.WriteFile(file, simulate.CSV(bars), 0o600))
	barcast(t, with([]string{"run", file, "--out", string(cut)}, args...)...)
	same(t, cut, out)
}

// awaitSnapshots returns once the account of a run in some process has saved its state twice.
func awaitSnapshots(t *testing.T, out results) {
	servers.Eventually(t, "two snapshots", func() bool {
		return len(Must(filepath.Glob(out.path(client.StateFolder)+"/store/runs/local/ledger/snapshots/*"))(t)) >= 2
	})
}

// cutPower gives a folder's machine another boot id, and empties every file of its state that need not be synced.
func cutPower(t *testing.T, out results) {
	state := out.path(client.StateFolder)
	Check(t, os.WriteFile(filepath.Join(state, "boot"), []byte("an earlier boot"), 0o600))
	synced := regexp.MustCompile(`/checkpoints/|/progress/`)
	for _, folder := range []string{"store", "bus"} {
		Check(t, filepath.WalkDir(filepath.Join(state, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || synced.MatchString(path) {
				return err
			}
			return os.Truncate(path, 0)
		}))
	}
}

func TestAPowerCutCannotSpoilARunOrLoseItsTraining(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(3000, 4))
	for name, checkpoints := range map[string]int{"gp": 0, "ginar": 1} {
		args := with(models[name], file, "--batch-rows", "16", "--backlog", "8")
		out := results(t.TempDir())
		paced := with([]string{"run", "--out", string(out), "--pace", "1000"}, args...)
		p := launch(t, paced...)
		awaitSnapshots(t, out)
		p.kill()
		cutPower(t, out)
		trained := map[string]fs.FileInfo{}
		for _, path := range Must(filepath.Glob(out.path(client.StateFolder) + "/store/checkpoints/*/weights*"))(t) {
			trained[path] = Must(os.Stat(path))(t)
		}
		Equal(t, len(trained), checkpoints)
		barcast(t, paced...)
		same(t, out, run(t, args...))
		for path, before := range trained {
			if after := Must(os.Stat(path))(t); !after.ModTime().Equal(before.ModTime()) {
				t.Errorf("%s was trained again", path)
			}
		}
	}
}
