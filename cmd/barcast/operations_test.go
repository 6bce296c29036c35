package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

func states(t *testing.T) map[string]string {
	var runs []listed
	Check(t, json.Unmarshal([]byte(barcast(t, "runs", "--json")), &runs))
	found := map[string]string{}
	for _, run := range runs {
		found[run.Name] = run.Kind + " " + run.State
	}
	return found
}

func jetStream(t *testing.T) jetstream.JetStream {
	conn := Must(nats.Connect(os.Getenv("BARCAST_NATS")))(t)
	t.Cleanup(conn.Close)
	return Must(jetstream.New(conn))(t)
}

func TestRunsAreListedCancelledAndDeleted(t *testing.T) {
	b, bars := startSystem(t), edgeBars(3000, 1)
	barcast(t, "replay", save(t, "EURUSD", bars[:2900]), "--name", "live", "--follow")
	slow := launch(t, "replay", "EURUSD:H1", "--name", "slow", "--pace", "20", "--out", t.TempDir())
	training := launch(t, "train", "EURUSD:H1", "--model", "ginar-tiny", "--steps", "100000000")
	job := ""
	servers.Eventually(t, "three runs", func() bool {
		for name, state := range states(t) {
			if state == "training running" {
				job = name
			}
		}
		return job != "" && states(t)["slow"] == "replay running"
	})
	following{TB: t, bus: b, run: Must(b.Find(t.Context(), "live"))(t), bars: bars}.feed(3000)

	barcast(t, "runs", "cancel", "slow", job)
	for _, waiting := range []*process{slow, training} {
		Equal(t, waiting.Wait() != nil && strings.Contains(waiting.stderr.String(), "was cancelled"), true)
	}
	Equal(t, states(t), map[string]string{"live": "following running", "slow": "replay cancelled", job: "training cancelled"})
	refused(t, "was cancelled: to start it again", "replay", "EURUSD:H1", "--name", "slow")
	barcast(t, "runs", "delete", "slow", job)
	Equal(t, states(t), map[string]string{"live": "following running"})
	Equal(t, Must(store.Directory(os.Getenv("BARCAST_STORE")).List(t.Context(), "runs/slow"))(t), nil)
	for name := range jetStream(t).StreamNames(t.Context()).Name() {
		Equal(t, strings.Contains(name, "slow") || strings.Contains(name, job), false)
	}
	refused(t, "must be at most 64 letters", "runs", "delete", "../history")

	// The name is free, the trainer is too, and a span is what a file of those bars would be.
	out := t.TempDir()
	barcast(t, with([]string{"replay", "EURUSD:H1", "--name", "slow", "--out", out, "--from", market.Stamp(bars[200].Time), "--until", market.Stamp(bars[2500].Time)}, withoutDevice(models["raft"])...)...)
	same(t, results(out), run(t, with(models["raft"], save(t, "EURUSD", bars[200:2500]))...))
}

func TestReplicasShareTheSeriesAndTakeOver(t *testing.T) {
	startSystem(t)
	second := launch(t, "serve", "calibrator")
	var files []string
	for i := range uint64(12) {
		files = append(files, save(t, fmt.Sprint("S", i), edgeBars(500, i)))
	}
	for _, name := range []string{"shared", "taken"} {
		out, want := results(t.TempDir()), run(t, files...)
		client := launch(t, slices.Concat([]string{"replay", "--name", name, "--out", string(out), "--pace", "300"}, files)...)
		if name == "taken" {
			servers.Eventually(t, "the run", func() bool { return states(t)[name] == "replay running" })
			second.kill()
		}
		Check(t, client.Wait())
		Equal(t, out.text(t, "forecasts.csv") == want.text(t, "forecasts.csv"), true)
	}
	if done := strings.Count(second.stderr.String(), `"done","work":"shared.`); done == 0 || done == len(files) {
		t.Errorf("the second replica did %d of %d series", done, len(files))
	}
}

func TestAnAccountsStreamsKeepOnlyWhatIsUnread(t *testing.T) {
	b := startSystem(t)
	args := with(models["gp"], save(t, "EURUSD", edgeBars(500, 1)), "--batch-rows", "1", "--backlog", "8", "--retention", "100")
	js, out := jetStream(t), t.TempDir()
	client := launch(t, slices.Concat([]string{"replay", "--name", "kept", "--out", out, "--pace", "200"}, args)...)
	var reader jetstream.Consumer
	servers.Eventually(t, "the stream", func() bool {
		reader, _ = js.CreateConsumer(t.Context(), "barcast_kept_orders", jetstream.ConsumerConfig{Durable: "audit"})
		return reader != nil
	})
	state := func(kind bus.Kind) jetstream.StreamState {
		return Must(js.Stream(t.Context(), bus.Run{Name: "kept"}.Account(kind).Stream))(t).CachedInfo().State
	}
	servers.Eventually(t, "the orders to fill up", func() bool { return state(bus.Orders).Msgs == 100 && state(bus.Fills).FirstSeq > 1 })
	next, ended := uint64(1), false
	for messages := Must(reader.Messages())(t); !ended; next++ {
		message := Must(messages.Next())(t)
		Equal(t, Must(message.Metadata())(t).Sequence.Stream, next)
		Check(t, message.Ack())
		ended = message.Headers().Get("Barcast-End") != ""
	}
	Check(t, client.Wait())
	Equal(t, state(bus.Ledger).FirstSeq > 1 && Must(b.Aside(t.Context()))(t) == 0, true)
	same(t, results(out), run(t, args...))
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("this test needs Linux's user namespaces, for a small disk")
	}
	args := with(models["gp"], save(t, "EURUSD", edgeBars(6000, 1)), "--batch-rows", "200")
	disk, kept := t.TempDir(), t.TempDir()
	// Each try has more room, so that the disk fills at another point. The last has enough.
	const script = `disk=$1 kept=$2; shift 2; mount -t tmpfs -o size=64k tmpfs "$disk" || exit
		for size in 64k 200k 500k 900k 1500k 2200k 3000k 4000k 99m; do mount -o remount,size=$size "$disk"; "$@" --out "$disk" 2>&1 | grep '^barcast:'; done
		cp "$disk"/*.* "$kept"`
	c := exec.Command("unshare", slices.Concat([]string{"--map-root-user", "--mount", "sh", "-c", script, "sh", disk, kept, Must(os.Executable())(t), "run"}, args)...)
	c.Env = append(os.Environ(), asProgram+"=1")
	failures := slices.Collect(strings.Lines(string(Must(c.CombinedOutput())(t))))
	t.Log(failures)
	Equal(t, len(failures) >= 4, true)
	for _, line := range failures {
		Equal(t, strings.Contains(line, syscall.ENOSPC.Error()), true)
	}
	same(t, results(kept), run(t, args...))
}
