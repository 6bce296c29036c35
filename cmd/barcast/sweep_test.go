package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/sweep/findings"
)

func sweepInto(t *testing.T, args ...string) results {
	t.Helper()
	out := t.TempDir()
	barcast(t, with([]string{"sweep", "--out", out}, args...)...)
	return results(out)
}

func (r results) findings(t *testing.T) (s findings.Summary) {
	Check(t, json.Unmarshal([]byte(r.text(t, report.SummaryName)), &s))
	return s
}

// trials gives each row of sweep.csv by its columns' names.
func (r results) trials(t *testing.T) (rows []map[string]string) {
	table := Must(csv.NewReader(strings.NewReader(r.text(t, findings.TableName))).ReadAll())(t)
	for _, cells := range table[1:] {
		row := map[string]string{}
		for i, name := range table[0] {
			row[name] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

// equalsItsRun wants a trial to have traded, and a run with its values of some settings to do the same.
func equalsItsRun(t *testing.T, trial map[string]string, common []string, keys ...string) {
	t.Helper()
	for _, key := range keys {
		common = with(common, "--"+strings.ReplaceAll(key, "_", "-")+"="+trial[key])
	}
	want := run(t, common...).summary(t).Trading
	AtLeast(t, "the run's trades", want.Trades, 5)
	Equal(t, trial["net_profit"], want.NetProfit.String())
	Equal(t, trial["trades"], fmt.Sprint(want.Trades))
}

func TestASweepFindsAPlantedEdgeAndItsWinnerRepeats(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(4000, 1))
	common := []string{file, "--horizons", "1"}
	grid := with(common, "--grid", "min_z=0.1:0.3:0.1", "--grid", "stop_atr=1,2")
	out := sweepInto(t, grid...)
	s := out.findings(t)
	Equal(t, s.Verdict, report.Edge)
	Equal(t, s.Rank, findings.BySharpe)
	trials := out.trials(t)
	Equal(t, len(trials), 6)
	equalsItsRun(t, trials[3], common, "min_z", "stop_atr")

	winner := results(out.path(findings.WinnerFolder))
	again := run(t, file, "--config", out.path(findings.SettingsName))
	same(t, winner, again)
	Equal(t, winner.summary(t).Evidence, again.summary(t).Evidence)
	Equal(t, winner.summary(t).Trading.NetProfit, s.Winner.NetProfit)

	checkSweepPage(t, out, s)

	Contains(t, barcast(t, with([]string{"sweep", "--out", string(out)}, grid...)...), "Verdict: edge")
	other := with([]string{"sweep", "--out", string(out), "--grid", "min_z=1,2"}, common...)
	refused(t, "--force", other...)
	refused(t, "--force", with([]string{"run", "--out", string(out)}, common...)...)
	barcast(t, with(other, "--force")...)
	Equal(t, len(out.trials(t)), 2)
}

func checkSweepPage(t *testing.T, out results, s findings.Summary) {
	t.Run("page", func(t *testing.T) {
		page := openPage(t, string(out))
		page.shows("#verdict", "Verdict: edge")
		page.drew("ranks", 2000)
		page.await(`document.querySelectorAll("#heat-later td").length`, "6")
		const firstTrial = `document.querySelector("#trials td:nth-child(2)").textContent`
		page.await(firstTrial, fmt.Sprint(s.Winner.Trial))
		page.click("#trials th:nth-child(2) button")
		page.click("#trials th:nth-child(2) button")
		page.await(firstTrial, "6")
		page.fitsInBothThemes()
	})
}

func TestTrialsOfSeveralForecastersAndSymbolsEqualTheirRunsAndFailAlone(t *testing.T) {
	t.Parallel()
	common := []string{
		save(t, "EURUSD", edgeBars(1600, 1)), save(t, "USDCAD", edgeBars(1400, 2)),
		"--calibrate=false", "--min-z", "0.1",
	}
	out := sweepInto(t, with(common, "--grid", "timeframe=H1,H2", "--grid", "horizons=1,2",
		"--grid", "trade_horizon=1", "--grid", "commission=0,3")...)
	trials := out.trials(t)
	for _, trial := range []map[string]string{trials[1], trials[4]} {
		equalsItsRun(t, trial, common, "timeframe", "horizons", "commission")
	}
	Contains(t, trials[2]["error"], "trade-horizon 1")
	Equal(t, trials[2]["net_profit"], "")
	Equal(t, out.findings(t).Failed, 4)
}

func TestASweepIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	sweep := []string{"sweep", save(t, "EURUSD", edgeBars(600, 1)), "--out", t.TempDir()}
	refused(t, "something to vary", sweep...)
	refused(t, "twice", with(sweep, "--grid", "min_z=1", "--grid", "min-z=2")...)
	refused(t, "--seeds needs a network", with(sweep, "--seeds", "2")...)
	refused(t, "must lie among the bars", with(sweep, "--grid", "min_z=1,2", "--select-until", "2030-01-01")...)
	refused(t, "every trial failed", with(sweep, "--grid", "trade_horizon=5,6")...)
}

// networkSweep has four trainings that succeed, and two that diverge.
var networkSweep = strings.Fields(`--model ginar-tiny --steps 150 --batch 16 --min-z 0.05 --calibrate=false
	--train-until 2021-02-20 --grid learning_rate=0.003,0.01,1e6 --seeds 2 --device cpu`)

// hasTrained reports whether some store holds a checkpoint.
func hasTrained(store string) bool {
	found, _ := filepath.Glob(filepath.Join(store, "checkpoints", "*", "manifest.json"))
	return len(found) > 0
}

func TestASweepOfNetworksIsTheSameAfterKillsAndOnACluster(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(1800, 1))
	local := results(t.TempDir())
	args := with([]string{"sweep", file, "--out", string(local)}, networkSweep...)
	first := launch(t, args...)
	servers.Eventually(t, "a training", func() bool { return hasTrained(local.path(".barcast/store")) })
	first.kill()
	barcast(t, args...)

	s := local.findings(t)
	Equal(t, s.Rank, findings.ByScore)
	Equal(t, s.Failed, 2)
	trials := local.trials(t)
	Contains(t, trials[5]["error"], "diverged")
	at := slices.Index(networkSweep, "--grid")
	equalsItsRun(t, trials[3], with(networkSweep[:at], file, "--device", "cpu"), "learning_rate", "seed")

	Equal(t, sweepOnTwoTrainers(t, file).text(t, findings.TableName), local.text(t, findings.TableName))
}

// awaitJobsInHand names the job that each of some trainers has begun.
func awaitJobsInHand(t *testing.T, b *bus.Bus, trainers int) map[string]string {
	jobs := map[string]string{}
	servers.Eventually(t, fmt.Sprint(trainers, " trainers at work"), func() bool {
		for key, status := range Must(b.Latest(t.Context(), "*.attempts"))(t) {
			var signedIn []string
			Check(t, json.Unmarshal(status.Detail, &signedIn))
			for _, trainer := range signedIn {
				jobs[trainer] = strings.TrimSuffix(key, ".attempts")
			}
		}
		return len(jobs) == trainers
	})
	return jobs
}

// awaitEnded gives a status once it is done or has failed.
func awaitEnded(t *testing.T, b *bus.Bus, key string) bus.Status {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	for status, err := range b.Statuses.Watch(ctx, key, true) {
		if Must(status, err)(t).Ended() {
			return status
		}
	}
	t.Fatal(key, "did not end")
	return bus.Status{}
}

// sweepOnTwoTrainers kills the client, a trainer and the executor while both trainers have a job. Neither can end that
// before the features service has started.
func sweepOnTwoTrainers(t *testing.T, file string) results {
	nats := servers.StartNATS(t, 1).URLs
	system := []string{"--nats", nats, "--store", t.TempDir()}
	serve := func(name string) *process { return launch(t, with(system, "serve", name, "--device", "cpu")...) }
	processes := map[string]*process{}
	for _, name := range services.Names() {
		if name != "features" {
			processes[name] = serve(name)
		}
	}
	b := Must(bus.Connect(t.Context(), settings.Bus{NATS: nats}))(t)
	defer b.Close()

	out := t.TempDir()
	args := slices.Concat([]string{"sweep", file, "--name", "search", "--out", out}, system, networkSweep)
	client := launch(t, args...)
	held := awaitJobsInHand(t, b, 1)
	serve("trainer")
	awaitJobsInHand(t, b, 2)
	client.kill()
	processes["trainer"].kill()
	processes["executor"].kill()
	serve("executor")
	serve("features")
	// The job may be one that diverges, which the sweep removes at its own end. So it is watched as it ends.
	for killed, job := range held {
		if status := awaitEnded(t, b, job+".checkpoint"); status.Owner == killed {
			t.Errorf("the job of %s, which was killed, is %+v", killed, status)
		}
	}
	Must(b.Await(t.Context(), "search", []string{"search.sweep"}, func(bus.Status) {}))(t)
	listed := barcast(t, with(system, "runs")...)
	Contains(t, listed, "done (6 of 6 trials, 2 failed)")
	Equal(t, strings.Count(listed, "training"), 4)

	barcast(t, args...)
	barcast(t, with(system, "runs", "delete", "search")...)
	Omits(t, barcast(t, with(system, "runs")...), "search")
	left, _ := filepath.Glob(filepath.Join(system[3], "sweeps", "*", "*", "*"))
	Equal(t, len(left), 0)
	return results(out)
}

func TestCancellingASweepLeavesNoneOfItsJobs(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	sweep := []string{"sweep", save(t, "EURUSD", edgeBars(1200, 1)), "--name", "search", "--out", t.TempDir()}
	client := launch(t, in.connected(with(sweep, "--model", "ginar-tiny", "--steps", "1e8", "--seeds", "3")...)...)
	countRuns := func() (count int) {
		for _, err := range in.bus.Runs.Watch(t.Context(), "*", false) {
			Check(t, err)
			count++
		}
		return count
	}
	servers.Eventually(t, "the sweep, a feeder and three trainings", func() bool { return countRuns() == 5 })
	in.do("runs", "cancel", "search")
	Equal(t, countRuns(), 1)
	Fails(t, client.Wait(), "exit status 1")
	Contains(t, client.stderr.String(), "was cancelled")
}

func TestASweepOfAStoredSeriesIsCollectedThoughThatHasGrown(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	bars := edgeBars(1500, 1)
	in.do("ingest", save(t, "EURUSD", bars[:1400]))
	out := results(t.TempDir())
	args := []string{"sweep", "EURUSD:H1", "--grid", "min_z=0.1,0.2", "--pace", "1000", "--out", string(out)}
	client := launch(t, in.connected(args...)...)
	servers.Eventually(t, "the sweep's start", func() bool {
		_, err := os.Stat(out.path(".barcast/sweep.json"))
		return err == nil
	})
	client.kill()
	in.do("ingest", save(t, "EURUSD", bars))
	in.do(args...)
	Equal(t, results(out.path(findings.WinnerFolder)).summary(t).Bars, 1400)
}

func TestTheColumnsOfAFileOfPositionsAreSweptAndALeakCannotWin(t *testing.T) {
	t.Parallel()
	bars := edgeBars(2500, 1)
	text := "time,follow,fade,late,peek,stop\n"
	for i, bar := range bars[:len(bars)-1] {
		side := func(i int) float64 { return max(min(1e9*(bars[i].Close-bars[i].Open), 1), -1) }
		late := ""
		if i > 500 {
			late = fmt.Sprint(side(i) / 2)
		}
		text += fmt.Sprintf("%s,%v,%v,%s,%v,\n", zoneless(bar.Time), side(i), -side(i), late, side(i+1))
	}
	positions := filepath.Join(t.TempDir(), "positions.csv")
	Check(t, os.WriteFile(positions, []byte(text), 0o600))
	common := []string{save(t, "EURUSD", bars), "--positions", positions}
	out := sweepInto(t, common...)
	trials := out.trials(t)
	Equal(t, len(trials), 4)
	for _, trial := range trials[1:3] {
		equalsItsRun(t, trial, common, "position_column")
	}
	Equal(t, out.findings(t).Winner.Settings, map[string]string{"position_column": "follow"})
	Equal(t, trials[3]["selection_rank"], "4")
	refused(t, `matches "ma_*"`, with([]string{"sweep", "--out", t.TempDir(), "--grid", "position_column=ma_*"},
		common...)...)
}
