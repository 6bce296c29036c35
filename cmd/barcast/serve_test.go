package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

func launchServices(t testing.TB) map[string]*process {
	processes := map[string]*process{}
	for _, name := range serviceNames {
		processes[name] = launch(t, "serve", name)
	}
	return processes
}

func withoutDevice(args []string) []string {
	at := slices.Index(args, "--device")
	return slices.Concat(args[:at], args[at+2:])
}

func TestSixProcessesGiveTheSameResultsAsOne(t *testing.T) {
	t.Setenv("BARCAST_NATS", servers.StartNATS(t, 3).URLs)
	t.Setenv("BARCAST_REPLICAS", "3")
	t.Setenv("BARCAST_DEVICE", "cpu")
	for _, kind := range []string{"directory", "S3"} {
		t.Run(kind, func(t *testing.T) {
			t.Setenv("BARCAST_STORE", t.TempDir())
			files, series := []string{save(t, "EURUSD", edgeBars(2000, 1)), save(t, "GBPUSD", edgeBars(1800, 2))}, []string{"GBPUSD:H1", "EURUSD:H1"}
			if kind == "S3" {
				t.Setenv("BARCAST_STORE", "s3://barcast/test")
				t.Setenv("BARCAST_S3_ENDPOINT", servers.StartS3(t, "barcast"))
				files, series = []string{save(t, "AUDUSD", edgeBars(2000, 3))}, []string{"AUDUSD:H1"}
			}
			processes := launchServices(t)
			Equal(t, strings.Contains(barcast(t, with([]string{"ingest"}, files...)...), "2000 bars, 2000 of them new"), true)
			Equal(t, strings.Contains(barcast(t, "ingest", files[0]), "2000 bars, 0 of them new"), true)

			id := strings.TrimSpace(barcast(t, slices.Concat([]string{"train"}, series, withoutDevice(models["ginar"]))...))
			for name, args := range map[string][]string{"gp": models["gp"], "ginar": {"--checkpoint", id}} {
				out := t.TempDir()
				barcast(t, slices.Concat([]string{"replay", "--name", name + kind, "--out", out, "--batch-rows", "100"}, series, args)...)
				same(t, results(out), run(t, with(models[name], files...)...))
			}
			Equal(t, strings.Count(barcast(t, "status", "gp"+kind), " done "), 4*len(series)+3)
			Equal(t, strings.Contains(barcast(t, "models"), id), true)
			refused(t, "exists with other bars or settings", "replay", series[0], "--name", "gp"+kind)
			refused(t, "the store has no bars of NZDUSD:H1", "replay", "NZDUSD:H1")
			refused(t, "training diverged", "train", series[0], "--model", "ginar-tiny", "--learning-rate", "1e6")
			Equal(t, strings.Count(barcast(t, "models"), "\n"), 2)

			seeded, there := []string{"--model", "ginar-tiny", "--steps", "10", "--seed", "7", "--seeds", "3"}, results(t.TempDir())
			barcast(t, slices.Concat([]string{"replay", "--out", string(there)}, series, seeded)...)
			here := run(t, with(seeded, files...)...)
			Equal(t, there.text(t, report.SeedsName), here.text(t, report.SeedsName))
			spread := Must(store.GetJSON[report.Spread](t.Context(), store.Directory(here), report.SeedsName))(t)
			correlation := spread.Figures[3]
			Equal(t, spread.Seeds, []uint32{7, 8, 9})
			Equal(t, correlation.Values[1], results(here.path("seed-8")).summary(t).Calibration[0].Raw.Correlation)
			Equal(t, slices.Compact(slices.Sorted(slices.Values(correlation.Values))), []float64{correlation.Least, correlation.Median, correlation.Greatest})

			for _, p := range processes {
				Check(t, p.Process.Signal(syscall.SIGTERM))
				Check(t, p.Wait())
			}
		})
	}
}

// following is a run that goes on with bars as they are ingested.
type following struct {
	testing.TB
	bus  *bus.Bus
	run  bus.Run
	bars []market.Bar
}

// feed ingests the bars up to some count, and waits until they have passed the whole pipeline.
func (f following) feed(count int) {
	barcast(f, "ingest", save(f, "EURUSD", f.bars[:count]))
	servers.Eventually(f, fmt.Sprint(count, " bars"), func() bool { return f.status(f.run.Account(bus.Ledger)).Count == int64(count) })
}

func (f following) status(topic bus.Topic) bus.Status {
	status, _, err := f.bus.Statuses.Get(f.Context(), topic.Key())
	return Must(status, err)(f)
}

func (f following) topic(kind bus.Kind) bus.Topic { return f.run.Topic(kind, f.run.Series[0].Series) }

func (f following) calibrated(count int) (all []market.Calibrated) {
	for rows, err := range bus.Read(f.Context(), f.bus, f.topic(bus.Calibrated), wire.Calibrated(f.run.Settings.Forecaster()), bus.Cursor{}, 0) {
		if all = append(all, Must(rows, err)(f)...); len(all) == count {
			break
		}
	}
	return all
}

func TestCheckpointsSwitchBetweenTwoBarsAndOutliveRestarts(t *testing.T) {
	bars := edgeBars(1800, 1)
	training := with(models["raft"], save(t, "EURUSD", bars))
	a, b, c := run(t, training...), run(t, with(training, "--seed", "2")...), run(t, with(training, "--seed", "3")...)
	idA, idB, idC := a.summary(t).Checkpoint.ID, b.summary(t).Checkpoint.ID, c.summary(t).Checkpoint.ID

	play := func(restarts bool) []market.Calibrated {
		urls, folder := servers.StartNATS(t, 1).URLs, store.Directory(t.TempDir())
		t.Setenv("BARCAST_NATS", urls)
		t.Setenv("BARCAST_STORE", string(folder))
		t.Setenv("BARCAST_DEVICE", "cpu")
		processes := launchServices(t)
		restart := func(name string, meanwhile func()) {
			processes[name].kill()
			meanwhile()
			processes[name] = launch(t, "serve", name)
		}
		barcast(t, "replay", save(t, "EURUSD", bars[:1300]), "--checkpoint", string(a), "--name", "live", "--follow", "--backlog", "1000")
		f := following{TB: t, bus: Must(bus.Connect(t.Context(), settings.Bus{NATS: urls, Replicas: 1}))(t), bars: bars}
		defer f.bus.Close()
		live, _, err := f.bus.Runs.Get(t.Context(), "live")
		f.run = Must(live, err)(t)

		f.feed(1300)
		barcast(t, "models", "promote", string(b), "--run", "live")
		f.feed(1400)
		barcast(t, "models", "rollback", "--run", "live")
		if restarts {
			restart("calibrator", func() {})
			restart("inferencer", func() {})
			restart("executor", func() {})
		}
		f.feed(1500)
		refused(t, "no promotion to roll back", "models", "rollback", "--run", "live")

		// A checkpoint that is damaged after its promotion is refused by the inferencer itself.
		barcast(t, "models", "promote", string(c), "--run", "live", "--series", "EURUSD:H1")
		Check(t, folder.Put(t.Context(), checkpoint.Folder(idC)+"/"+checkpoint.WeightsName, []byte("damaged")))
		f.feed(1600)
		servers.Eventually(t, "the refusal", func() bool {
			var detail inferencer.Detail
			Check(t, json.Unmarshal(f.status(f.topic(bus.Forecasts)).Detail, &detail))
			return strings.Contains(detail.Refused, "corrupt") && detail.Checkpoint == idA
		})
		return f.calibrated(1600)
	}

	rows := play(false)
	for i := 1200; i < len(rows); i++ {
		Equal(t, rows[i].Checkpoint, map[bool]string{true: idB, false: idA}[i/100 == 13])
		Equal(t, rows[i].Usable() && rows[i].Horizons[0].Conformal, true)
	}
	Equal(t, play(true), rows)
}
