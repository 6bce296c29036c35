package main

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// smallSteps makes a run trade often, and take many snapshots, each stage at rows of its own.
var smallSteps = []string{"--horizons", "1", "--min-z", "0.1", "--batch-rows", "23", "--backlog", "8"}

// holding makes a run keep its first position for long.
var holding = []string{"--time-exit=false", "--stop-atr", "25", "--target-atr", "25"}

func (in *installation) follow(name string, args ...string) {
	in.do(slices.Concat([]string{"replay", "--name", name, "--follow"}, smallSteps, args)...)
}

func TestTheWrongStoreIsRefused(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	in.follow("live", with(holding, save(t, "EURUSD", edgeBars(400, 1)))...)
	in.awaitBars("live", 400)
	Equal(t, len(in.account("live").Positions), 1)

	empty := *in
	empty.store = store.Directory(t.TempDir())
	foreign := *in
	foreign.store = store.Directory(t.TempDir())
	Must(store.EnsureIdentity(t.Context(), foreign.store))(t)
	for _, wrong := range []installation{empty, foreign} {
		wrong.refuses("this is not the installation's store", "serve", "executor")
		wrong.refuses("this is not the installation's store", "report", "live", "--out", t.TempDir())
		wrong.refuses("this is not the installation's store", "runs", "delete", "live", "--yes")
	}
	Equal(t, len(Must(os.ReadDir(string(empty.store)))(t)), 0)
	Equal(t, in.state("live"), "running")

	Contains(t, empty.do("halt", "--close"), "0 open")

	foreign.refuses("nothing was changed", "runs", "adopt-store")
	foreign.do("runs", "adopt-store", "--yes")
	foreign.do("runs")
	in.refuses("this is not the installation's store", "runs")
}

func TestDamagedSnapshotsStrandNoRun(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	bars := edgeBars(800, 1)
	in.follow("live", save(t, "EURUSD", bars[:400]))
	in.awaitBars("live", 400)
	live := in.find("live")
	features := live.Topic(bus.Features, live.Series[0].Series)
	damage := func(keys ...string) {
		for _, key := range keys {
			Check(t, in.store.Put(t.Context(), key, []byte("damaged")))
		}
	}
	feed := func(count int) { in.do("ingest", save(t, "EURUSD", bars[:count])) }
	awaitFailure := func() { servers.Eventually(t, "a failure", func() bool { return in.state("live") == "failed" }) }
	in.refuses("NATS has that run, and it is running", "runs", "restore", "live")

	// Every stage falls back from its latest snapshot by itself.
	in.stop()
	for _, topic := range live.Topics()[1:] {
		keys := in.snapshots(topic)
		damage(keys[max(len(keys)-1, 0):]...)
	}
	in.start()
	feed(500)
	in.awaitBars("live", 500)

	// A stage with no snapshot left fails. It goes on once they are back from a backup.
	in.stop()
	backup := in.backUp()
	damage(in.snapshots(features)...)
	in.start()
	awaitFailure()
	Contains(t, in.do("status", "live"), "is corrupt", "barcast runs restore")
	for _, key := range in.snapshots(features) {
		Check(t, in.store.Put(t.Context(), key, Must(backup.Get(t.Context(), key))(t)))
	}
	Contains(t, in.do("runs", "retry", "live"), "failures cleared: 1")
	feed(600)
	in.awaitBars("live", 600)

	// With no backup, and none of the executor's snapshots either, the run is rebuilt around its ledger.
	in.stop()
	damage(in.snapshots(features)...)
	damage(in.snapshots(live.Account(bus.Ledger))...)
	in.start()
	awaitFailure()
	Contains(t, in.do("runs", "restore", "live"), "halted, with all")
	in.do("resume", "live")
	feed(800)
	in.awaitBars("live", 800)

	in.follow("unbroken", "EURUSD:H1")
	in.awaitBars("unbroken", 800)
	AtLeast(t, "the number of trades", len(in.entries("live", trading.Closed)), 50)
	trades := []trading.EntryKind{trading.Ordered, trading.Opened, trading.Closed}
	Equal(t, in.entries("live", trades...), in.entries("unbroken", trades...))
	Equal(t, in.forecasts("live", 800), in.forecasts("unbroken", 800))
}

func TestOnlyTheWordYesConfirms(t *testing.T) {
	t.Parallel()
	answers := map[string]bool{"yes\n": true, "YES\r\n": true, "y\n": false, "\n": false, "": false}
	for answer, confirms := range answers {
		c := deleteCommand()
		c.SetContext(t.Context())
		c.SetIn(strings.NewReader(answer))
		c.SetErr(io.Discard)
		if err := confirm(c, false, ""); (err == nil) != confirms {
			t.Errorf("the answer %q gave %v", answer, err)
		}
	}
}

func TestAFinishedRunFreesItsStreamsOnceTheyAreRead(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	conn := Must(nats.Connect(in.address))(t)
	defer conn.Close()
	js := Must(jetstream.New(conn))(t)
	streams := func(run string) (count int) {
		for name := range js.StreamNames(t.Context()).Name() {
			if strings.HasPrefix(name, "barcast_"+run+"_") {
				count++
			}
		}
		return count
	}
	file := save(t, "EURUSD", edgeBars(500, 1))
	replay := func(name string) results {
		out := t.TempDir()
		in.do(with([]string{"replay", file, "--name", name, "--out", out}, smallSteps...)...)
		return results(out)
	}

	replay("read")
	config := jetstream.ConsumerConfig{Durable: "mirror", AckPolicy: jetstream.AckExplicitPolicy}
	Must(js.CreateConsumer(t.Context(), "barcast_read_orders", config))(t)
	first := replay("unread")
	servers.Eventually(t, "the streams to go", func() bool { return streams("unread") == 0 })
	Equal(t, streams("read"), 3)
	Check(t, js.DeleteConsumer(t.Context(), "barcast_read_orders", "mirror"))
	servers.Eventually(t, "the read streams to go", func() bool { return streams("read") == 0 })

	Equal(t, in.state("unread"), "done")
	same(t, replay("unread"), first)
	in.do("report", "unread", "--out", t.TempDir())
}
