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

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// states gives the kind and the state of each run, by its name.
func states(t *testing.T) map[string]string {
	var runs []client.ListedRun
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
	b := startSystem(t)
	bars := edgeBars(3000, 1)
	barcast(t, "replay", save(t, "EURUSD", bars[:2900]), "--name", "live", "--follow")
	slow := launch(t, "replay", "EURUSD:H1", "--name", "slow", "--pace", "20", "--out", t.TempDir())
	training := launch(t, "train", "EURUSD:H1", "--model", "ginar-tiny", "--steps", "100000000")
	job := ""
	servers.Eventually(t, "three runs", func() bool {
		found := states(t)
		for name, state := range found {
			if state == "training running" {
				job = name
			}
		}
		return job != "" && found["slow"] == "replay running"
	})
	following{TB: t, bus: b, run: Must(b.Find(t.Context(), "live"))(t), bars: bars}.feed(3000)

	barcast(t, "runs", "cancel", "slow", job)
	for _, waiting := range []*process{slow, training} {
		Fails(t, waiting.Wait(), "exit status 1")
		Contains(t, waiting.stderr.String(), "was cancelled")
	}
	Equal(t, states(t), map[string]string{
		"live": "following running", "slow": "replay cancelled", job: "training cancelled",
	})
	refused(t, "was cancelled: to start it again", "replay", "EURUSD:H1", "--name", "slow")
	refused(t, "was cancelled, which is final", "runs", "retry", "slow")

	barcast(t, "runs", "delete", "slow", job)
	Equal(t, states(t), map[string]string{"live": "following running"})
	Equal(t, Must(store.Directory(os.Getenv("BARCAST_STORE")).List(t.Context(), "runs/slow"))(t), nil)
	for name := range jetStream(t).StreamNames(t.Context()).Name() {
		Omits(t, name, "slow", job)
	}
	refused(t, "must be at most 64 letters", "runs", "delete", "../history")
	refused(t, `there is no run "slow"`, "runs", "delete", "slow")

	// The name is free, the trainer is too, and a span is what a file of those bars would be.
	out := t.TempDir()
	span := []string{"--from", market.Stamp(bars[200].Time), "--until", market.Stamp(bars[2500].Time)}
	replay := []string{"replay", "EURUSD:H1", "--name", "slow", "--out", out}
	barcast(t, slices.Concat(replay, span, withoutDevice(models["raft"]))...)
	same(t, results(out), run(t, with(models["raft"], save(t, "EURUSD", bars[200:2500]))...))
}

func TestReplicasShareTheSeriesAndTakeOver(t *testing.T) {
	const series = 16
	startSystem(t)
	second := launch(t, "serve", "calibrator")
	var files []string
	for i := range uint64(series) {
		files = append(files, save(t, fmt.Sprint("S", i), edgeBars(500, i)))
	}
	want := run(t, files...).text(t, "forecasts.csv")
	for _, name := range []string{"shared", "taken"} {
		out := results(t.TempDir())
		replay := []string{"replay", "--name", name, "--out", string(out), "--pace", "300"}
		client := launch(t, with(replay, files...)...)
		if name == "taken" {
			servers.Eventually(t, "the run", func() bool { return states(t)[name] == "replay running" })
			second.kill()
		}
		Check(t, client.Wait())
		Equal(t, out.text(t, "forecasts.csv"), want)
	}
	done := strings.Count(second.stderr.String(), `"done","work":"shared.`)
	AtLeast(t, "the second replica's share", done, 1)
	AtMost(t, "the second replica's share", done, series-1)
}

func TestAnAccountsStreamsKeepOnlyWhatIsUnread(t *testing.T) {
	b := startSystem(t)
	js := jetStream(t)
	file := save(t, "EURUSD", edgeBars(500, 1))
	args := with(models["gp"], file, "--batch-rows", "1", "--backlog", "8", "--retention", "100")
	out := t.TempDir()
	client := launch(t, with([]string{"replay", "--name", "kept", "--out", out, "--pace", "200"}, args...)...)
	var reader jetstream.Consumer
	servers.Eventually(t, "the stream", func() bool {
		reader, _ = js.CreateConsumer(t.Context(), "barcast_kept_orders", jetstream.ConsumerConfig{Durable: "audit"})
		return reader != nil
	})
	state := func(kind bus.Kind) jetstream.StreamState {
		return Must(js.Stream(t.Context(), bus.Run{Name: "kept"}.Account(kind).Stream))(t).CachedInfo().State
	}
	servers.Eventually(t, "the orders to fill up", func() bool {
		return state(bus.Orders).Msgs == 100 && state(bus.Fills).FirstSeq > 1
	})

	messages := Must(reader.Messages())(t)
	for next := uint64(1); ; next++ {
		message := Must(messages.Next())(t)
		Equal(t, Must(message.Metadata())(t).Sequence.Stream, next)
		Check(t, message.Ack())
		if message.Headers().Get("Barcast-End") != "" {
			break
		}
	}
	Check(t, client.Wait())
	AtLeast(t, "the ledger's first sequence", state(bus.Ledger).FirstSeq, 2)
	Equal(t, Must(b.DeadLetters(t.Context()))(t), 0)
	same(t, results(out), run(t, args...))
}

// smallDisk runs a command again and again on a disk of its own, and keeps the results. Each try has more room, so
// that the disk fills at another point. The last has enough.
const smallDisk = `
disk=$1
kept=$2
shift 2
mount -t tmpfs -o size=64k tmpfs "$disk" || exit
for size in 64k 200k 500k 900k 1500k 2200k 3000k 4000k 99m; do
  mount -o remount,size=$size "$disk"
  "$@" --out "$disk" 2>&1 | grep '^barcast:'
done
cp "$disk"/*.* "$kept"`

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("this test needs Linux's user namespaces, for a small disk")
	}
	args := with(models["gp"], save(t, "EURUSD", edgeBars(6000, 1)), "--batch-rows", "200")
	kept := t.TempDir()
	shell := []string{"--map-root-user", "--mount", "sh", "-c", smallDisk, "sh", t.TempDir(), kept}
	c := exec.Command("unshare", slices.Concat(shell, []string{Must(os.Executable())(t), "run"}, args)...)
	c.Env = append(os.Environ(), asProgram+"=1")
	failures := slices.Collect(strings.Lines(string(Must(c.CombinedOutput())(t))))
	AtLeast(t, "the number of failures", len(failures), 4)
	for _, line := range failures {
		Contains(t, line, syscall.ENOSPC.Error())
	}
	same(t, results(kept), run(t, args...))
}
