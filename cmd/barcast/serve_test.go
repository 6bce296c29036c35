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
	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

func launchServices(t testing.TB) map[string]*process {
	processes := map[string]*process{}
	for _, name := range services.Names() {
		processes[name] = launch(t, "serve", name)
	}
	return processes
}

func withoutDevice(args []string) []string {
	at := slices.Index(args, "--device")
	return slices.Concat(args[:at], args[at+2:])
}

func TestSixProcessesGiveTheSameResultsAsOne(t *testing.T) {
	t.Setenv("BARCAST_DEVICE", "cpu")
	t.Run("directory", func(t *testing.T) {
		t.Setenv("BARCAST_STORE", t.TempDir())
		files := []string{save(t, "EURUSD", edgeBars(2000, 1)), save(t, "GBPUSD", edgeBars(1800, 2))}
		compareSixProcesses(t, files, []string{"GBPUSD:H1", "EURUSD:H1"})
	})
	t.Run("S3", func(t *testing.T) {
		t.Setenv("BARCAST_STORE", "s3://barcast/test")
		t.Setenv("BARCAST_S3_ENDPOINT", servers.StartS3(t, "barcast"))
		compareSixProcesses(t, []string{save(t, "AUDUSD", edgeBars(2000, 3))}, []string{"AUDUSD:H1"})
	})
}

// compareSixProcesses starts the services on a cluster, and wants from them what `barcast run` gives for the files.
func compareSixProcesses(t *testing.T, files, series []string) {
	t.Setenv("BARCAST_NATS", servers.StartNATS(t, 3).URLs)
	processes := launchServices(t)
	Contains(t, barcast(t, with([]string{"ingest"}, files...)...), "2000 bars, 2000 of them new")
	Contains(t, barcast(t, "ingest", files[0]), "2000 bars, 0 of them new")

	id := strings.TrimSpace(barcast(t, slices.Concat([]string{"train"}, series, withoutDevice(models["ginar"]))...))
	for name, args := range map[string][]string{"gp": models["gp"], "ginar": {"--checkpoint", id}} {
		out := t.TempDir()
		replay := []string{"replay", "--name", name, "--out", out, "--batch-rows", "100"}
		barcast(t, slices.Concat(replay, series, args)...)
		same(t, results(out), run(t, with(models[name], files...)...))
	}
	Equal(t, strings.Count(barcast(t, "status", "gp"), " done "), 4*len(series)+3)
	Contains(t, barcast(t, "models"), id)
	refused(t, "exists with other bars or settings", "replay", series[0], "--name", "gp")
	refused(t, "the store has no bars of NZDUSD:H1", "replay", "NZDUSD:H1")
	refused(t, "training diverged", "train", series[0], "--model", "ginar-tiny", "--learning-rate", "1e6")
	Equal(t, strings.Count(barcast(t, "models"), "\n"), 2)
	compareSeeds(t, files, series)

	for _, p := range processes {
		Check(t, p.Process.Signal(syscall.SIGTERM))
		Check(t, p.Wait())
	}
}

func compareSeeds(t *testing.T, files, series []string) {
	seeded := []string{"--model", "ginar-tiny", "--steps", "10", "--seed", "7", "--seeds", "3"}
	served := results(t.TempDir())
	barcast(t, slices.Concat([]string{"replay", "--out", string(served)}, series, seeded)...)
	local := run(t, with(seeded, files...)...)
	Equal(t, served.text(t, report.SeedsName), local.text(t, report.SeedsName))

	spread := Must(store.GetJSON[report.Spread](t.Context(), store.Directory(local), report.SeedsName))(t)
	Equal(t, spread.Seeds, []uint32{7, 8, 9})
	correlation := spread.Figures[3]
	Equal(t, correlation.Values[1], results(local.path("seed-8")).summary(t).Calibration[0].Raw.Correlation)
	distinct := slices.Compact(slices.Sorted(slices.Values(correlation.Values)))
	Equal(t, distinct, []float64{correlation.Least, correlation.Median, correlation.Greatest})
}

func TestServeAllRequiresTheUserAndPasswordThatItIsGiven(t *testing.T) {
	t.Setenv("BARCAST_NATS_PASSWORD", "right")
	in := newInstallation(t, t.TempDir(), t.TempDir())
	launch(t, with(in.serveArgs(in.store), "--nats-user", "trader")...)
	servers.Eventually(t, "the services", func() bool {
		return launch(t, in.connected("status", "--nats-user", "trader")...).Wait() == nil
	})
	in.refuses("check --nats-user", "status")
	t.Setenv("BARCAST_NATS_PASSWORD", "wrong")
	in.refuses("check --nats-user", "status", "--nats-user", "trader")
}

func TestAJobThatKillsServeAllThreeTimesHasFailed(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	in.do("ingest", save(t, "EURUSD", edgeBars(1500, 1)))
	train := []string{"train", "EURUSD:H1", "--model", "ginar-tiny", "--steps", "10000000"}
	client := launch(t, in.connected(train...)...)
	for kills := range 3 {
		servers.Eventually(t, "a trainer to take the job", func() bool {
			for _, status := range Must(in.bus.Latest(t.Context(), "*.attempts"))(t) {
				var owners []string
				Check(t, json.Unmarshal(status.Detail, &owners))
				return len(owners) > kills
			}
			return false
		})
		in.bus.Close()
		in.services.kill()
		in.start()
	}
	Fails(t, client.Wait(), "exit status 1")
	Contains(t, client.stderr.String(), "3 trainers died", "barcast runs retry")
	Contains(t, in.do("runs"), "failed")
	in.do("train", "EURUSD:H1", "--model", "ginar-tiny", "--steps", "5")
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
	servers.Eventually(f, fmt.Sprint(count, " bars"), func() bool {
		return f.status(f.run.Account(bus.Ledger)).Count == int64(count)
	})
}

func (f following) status(topic bus.Topic) bus.Status {
	status, _, err := f.bus.Statuses.Get(f.Context(), topic.Key())
	return Must(status, err)(f)
}

func (f following) topic(kind bus.Kind) bus.Topic { return f.run.Topic(kind, f.run.Series[0].Series) }

func (f following) calibrated(count int) (all []market.Calibrated) {
	schema := wire.Calibrated(forecast.Describe(f.run.Settings.Model, f.run.Latent))
	for rows, err := range bus.Read(f.Context(), f.bus, f.topic(bus.Calibrated), schema, bus.Cursor{}, 0) {
		all = append(all, Must(rows, err)(f)...)
		if len(all) == count {
			break
		}
	}
	return all
}

func TestCheckpointsSwitchBetweenTwoBarsAndOutliveRestarts(t *testing.T) {
	bars := edgeBars(1800, 1)
	training := with(models["raft"], save(t, "EURUSD", bars))
	first := run(t, training...)
	promoted := run(t, with(training, "--seed", "2")...)
	damaged := run(t, with(training, "--seed", "3")...)
	firstID := first.summary(t).Checkpoint.ID
	promotedID := promoted.summary(t).Checkpoint.ID
	damagedID := damaged.summary(t).Checkpoint.ID

	play := func(restarts bool) []market.Calibrated {
		urls := servers.StartNATS(t, 1).URLs
		folder := store.Directory(t.TempDir())
		t.Setenv("BARCAST_NATS", urls)
		t.Setenv("BARCAST_STORE", string(folder))
		t.Setenv("BARCAST_DEVICE", "cpu")
		processes := launchServices(t)
		barcast(t, "replay", save(t, "EURUSD", bars[:1300]), "--checkpoint", string(first),
			"--name", "live", "--follow", "--backlog", "1000")
		f := following{TB: t, bus: Must(bus.Connect(t.Context(), settings.Bus{NATS: urls}))(t), bars: bars}
		defer f.bus.Close()
		live, _, err := f.bus.Runs.Get(t.Context(), "live")
		f.run = Must(live, err)(t)

		f.feed(1300)
		barcast(t, "models", "promote", string(promoted), "--run", "live")
		f.feed(1400)
		barcast(t, "models", "rollback", "--run", "live")
		if restarts {
			for _, name := range []string{"calibrator", "inferencer", "executor"} {
				processes[name].kill()
				processes[name] = launch(t, "serve", name)
			}
		}
		f.feed(1500)
		refused(t, "no promotion to roll back", "models", "rollback", "--run", "live")

		// A checkpoint that is damaged after its promotion is refused by the inferencer itself.
		barcast(t, "models", "promote", string(damaged), "--run", "live", "--series", "EURUSD:H1")
		Check(t, folder.Put(t.Context(), checkpoint.Folder(damagedID)+"/"+checkpoint.WeightsName, []byte("damaged")))
		f.feed(1600)
		servers.Eventually(t, "the refusal", func() bool {
			var detail inferencer.Detail
			Check(t, json.Unmarshal(f.status(f.topic(bus.Forecasts)).Detail, &detail))
			return strings.Contains(detail.Refused, "corrupt") && detail.Checkpoint == firstID
		})
		return f.calibrated(1600)
	}

	rows := play(false)
	for i := 1200; i < len(rows); i++ {
		want := firstID
		if i >= 1300 && i < 1400 {
			want = promotedID
		}
		Equal(t, rows[i].Checkpoint, want)
		if !rows[i].Usable() || !rows[i].Horizons[0].Conformal {
			t.Fatalf("bar %d has no usable, conformal forecast: %+v", i, rows[i])
		}
	}
	Equal(t, play(true), rows)
}
