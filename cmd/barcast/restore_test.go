package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

func TestRunsAreRestoredAfterNATSIsLost(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	const skipped = 50
	euros := edgeBars(700, 1)
	pounds := edgeBars(700, 2)
	feed := func(first, end int) {
		in.do("ingest", save(t, "EURUSD", euros[first:end]), save(t, "GBPUSD", pounds[first:end]))
	}
	feed(skipped, 500)
	in.follow("live", "EURUSD:H1", "GBPUSD:H1")
	in.follow("stopped", "EURUSD:H1")
	in.do("replay", "EURUSD:H1", "--name", "finished", "--out", t.TempDir())
	slow := with(smallSteps, "--name", "slow", "--pace", "150")
	in.awaitBars("live", 2*(500-skipped))
	in.awaitBars("stopped", 500-skipped)
	in.do("runs", "cancel", "stopped")
	in.awaitArchived("live")
	servers.Eventually(t, "the backup of the scores", func() bool {
		return Must(bus.ReadBackup(t.Context(), in.store, "finished"))(t).Statuses != nil
	})
	// Earlier bars give every row of the history another number than the run knows it by.
	feed(0, 500)
	before := in.account("live")
	ledger := in.entries("live")
	in.do(with([]string{"replay", "EURUSD:H1"}, slow...)...)
	in.loseNATS()
	in.start()

	in.refuses("barcast runs restore live", "replay", "EURUSD:H1", "--name", "live", "--follow")
	in.refuses("nothing was changed", "runs", "delete", "live")
	Contains(t, in.do("runs", "restore"),
		fmt.Sprintf("live: halted, with the %d entries", len(ledger)),
		"finished: it had finished", "stopped: it was cancelled", "slow: the replay starts again")
	Contains(t, in.do("runs", "restore"), "nothing to restore")
	in.awaitBars("live", 2*(500-skipped))
	servers.Eventually(t, "the halt", func() bool { return len(in.account("live").Halts) > 0 })
	after := in.account("live")
	Equal(t, after.Balance, before.Balance)
	Equal(t, after.Positions, before.Positions)
	Equal(t, in.entries("live")[:len(ledger)], ledger)
	for _, name := range []string{"live", "finished", "stopped"} {
		in.do("report", name, "--out", t.TempDir())
	}

	in.do("resume", "live")
	feed(0, 700)
	in.follow("unbroken", "EURUSD:H1", "GBPUSD:H1", "--from", market.Stamp(euros[skipped].Time))
	in.awaitBars("live", 2*(700-skipped))
	in.awaitBars("unbroken", 2*(700-skipped))
	trades := []trading.EntryKind{trading.Ordered, trading.Opened, trading.Closed}
	Equal(t, in.entries("live", trades...), in.entries("unbroken", trades...))
	Equal(t, in.forecasts("live", 700-skipped), in.forecasts("unbroken", 700-skipped))
	servers.Eventually(t, "the replay", func() bool { return in.state("slow") == "done" })

	// Whoever mirrors the orders must not be given the old ones again.
	newer := in.entries("live")[len(ledger):]
	firstOrder := newer[slices.IndexFunc(newer, func(e trading.Entry) bool { return e.Kind == trading.Ordered })]
	orders := in.find("live").Account(bus.Orders)
	for rows, err := range bus.Read(t.Context(), in.bus, orders, trading.LedgerSchema, bus.Cursor{}, 0) {
		if len(Must(rows, err)(t)) > 0 {
			AtLeast(t, "the time of the first published order", rows[0].Time, ledger[len(ledger)-1].Time)
			AtMost(t, "the time of the first published order", rows[0].Time, firstOrder.Time)
			break
		}
	}

	in.refuses("nothing was changed", "runs", "delete", "live")
	Equal(t, in.state("live"), "running")
	in.do("runs", "delete", "live", "--yes")
	Equal(t, Must(in.store.List(t.Context(), "runs/live"))(t), nil)
}

// The ledger's archive is written before its snapshot, so a crash between the two leaves the archive ahead.
func TestEntriesThatNoSnapshotHoldsAreSetAside(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	in.follow("live", save(t, "EURUSD", edgeBars(500, 1)))
	in.awaitBars("live", 500)
	in.awaitArchived("live")
	ledger := in.find("live").Account(bus.Ledger)
	before := in.entries("live")
	in.loseNATS()
	keys := in.snapshots(ledger)
	Check(t, in.store.Put(t.Context(), keys[len(keys)-1], []byte("damaged")))
	// The bars of a damaged archive of forecasts are taken from the history.
	parts := Must(in.store.List(t.Context(), "runs/live/calibrated/EURUSD/H1/rows"))(t)
	Check(t, in.store.Put(t.Context(), parts[0], []byte("damaged")))
	in.start()

	said := in.do("runs", "restore")
	match := regexp.MustCompile(`the (\d+) entries .* (\d+) later ones, .* moved to (\S+)\. `).FindStringSubmatch(said)
	if match == nil {
		t.Fatal(said)
	}
	kept := Must(strconv.Atoi(match[1]))(t)
	var setAside []trading.Entry
	folder := archive.Log[trading.Entry]{Store: in.store, Folder: match[3], Schema: trading.LedgerSchema}
	for rows, err := range folder.From(t.Context(), int64(kept)) {
		setAside = append(setAside, Must(rows, err)(t)...)
	}
	Equal(t, setAside, before[kept:])
	in.awaitBars("live", 500)
	after := in.entries("live")
	Equal(t, after[:kept], before[:kept])
	Equal(t, after[kept].Kind, trading.Halted)
}

func TestRunsAreRestoredUnderServicesThatKeptRunning(t *testing.T) {
	t.Parallel()
	in := newInstallation(t, "", t.TempDir())
	startNATS := func() (stop func()) {
		server := Must(bus.Embed(t.Context(), t.TempDir(), in.address))(t)
		in.bus = server
		return server.Close
	}
	stopNATS := startNATS()
	launch(t, in.connected("serve", "all")...)
	bars := edgeBars(600, 1)
	in.follow("live", save(t, "EURUSD", bars[:500]))
	in.awaitBars("live", 500)
	in.awaitArchived("live")
	before := in.entries("live")

	stopNATS()
	defer startNATS()()
	Contains(t, in.do("runs", "restore"), "live: halted")
	in.do("ingest", save(t, "EURUSD", bars))
	in.awaitBars("live", 600)
	Equal(t, in.entries("live")[:len(before)], before)
	Equal(t, len(in.forecasts("live", 600)), 600)
}

func TestARestoredRunKeepsItsPromotionAndItsPastForecasts(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	bars := edgeBars(800, 1)
	in.do("ingest", save(t, "EURUSD", bars[:700]))
	train := func(seed string) string {
		args := []string{"--model", "ginar-tiny", "--steps", "20", "--batch", "8", "--train-until", "2021-02-01"}
		return strings.TrimSpace(in.do(with([]string{"train", "EURUSD:H1", "--seed", seed}, args...)...))
	}
	first := train("1")
	second := train("2")
	in.do("replay", "EURUSD:H1", "--checkpoint", first, "--name", "live", "--follow")
	in.awaitBars("live", 700)
	in.do("models", "promote", second, "--run", "live")
	servers.Eventually(t, "the store", func() bool {
		archived := Must(in.store.List(t.Context(), "runs/live/calibrated/EURUSD/H1/rows"))(t)
		backup := Must(bus.ReadBackup(t.Context(), in.store, "live"))(t)
		return len(backup.Promotions) == 1 && strings.HasSuffix(strings.Join(archived, ""), "700.parquet")
	})
	before := in.forecasts("live", 700)
	in.loseNATS()
	in.start()

	in.do("runs", "restore")
	in.do("ingest", save(t, "EURUSD", bars))
	in.awaitBars("live", 800)
	after := in.forecasts("live", 800)
	Equal(t, after[:700], before)
	Equal(t, []string{after[699].Checkpoint, after[700].Checkpoint}, []string{first, second})
}
