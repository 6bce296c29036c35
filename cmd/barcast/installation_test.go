package main

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// An installation is `serve all` with its own NATS server and store, which a test can stop, damage and start again.
// It gives its commands flags, not variables, so that tests can run side by side.
type installation struct {
	testing.TB
	address, busData string
	store            store.Directory
	services         *process
	bus              *bus.Bus
}

func newInstallation(t testing.TB, busData, folder string) *installation {
	address := fmt.Sprint("127.0.0.1:", servers.FreePorts(t, 1)[0])
	return &installation{TB: t, address: address, busData: busData, store: store.Directory(folder)}
}

func startInstallation(t testing.TB) *installation {
	in := newInstallation(t, t.TempDir(), t.TempDir())
	in.start()
	return in
}

func (in *installation) serveArgs(folder store.Directory) []string {
	return []string{
		"serve", "all", "--listen", in.address, "--bus-data", in.busData, "--store", string(folder), "--device", "cpu",
	}
}

func (in *installation) start() {
	in.services = launch(in, in.serveArgs(in.store)...)
	servers.Eventually(in, "NATS", func() bool {
		in.bus, _ = bus.Connect(in.Context(), settings.Bus{NATS: "nats://" + in.address})
		return in.bus != nil
	})
	in.Cleanup(in.bus.Close)
	servers.Eventually(in, "the store's identity", func() bool {
		id := Must(store.Identity(in.Context(), in.store))(in)
		return id != "" && in.bus.CheckStore(in.Context(), in.store) == nil
	})
}

func (in *installation) stop() {
	in.bus.Close()
	Check(in, in.services.Process.Signal(syscall.SIGTERM))
	Check(in, in.services.Wait())
}

// loseNATS kills the services, and deletes the bus's data.
func (in *installation) loseNATS() {
	in.bus.Close()
	in.services.kill()
	Check(in, os.RemoveAll(in.busData))
}

// backUp copies the store while the services are stopped.
func (in *installation) backUp() store.Directory {
	backup := in.TempDir()
	Check(in, os.CopyFS(backup, os.DirFS(string(in.store))))
	return store.Directory(backup)
}

func (in *installation) connected(args ...string) []string {
	return with(args, "--nats", "nats://"+in.address, "--store", string(in.store))
}

func (in *installation) do(args ...string) string {
	in.Helper()
	return barcast(in, in.connected(args...)...)
}

func (in *installation) refuses(cause string, args ...string) {
	in.Helper()
	refused(in, cause, in.connected(args...)...)
}

func (in *installation) find(name string) bus.Run { return Must(in.bus.Find(in.Context(), name))(in) }

// state is a run's, as `barcast runs` gives it.
func (in *installation) state(name string) string {
	return client.StateOfRun(in.find(name), Must(in.bus.Latest(in.Context(), name+".>"))(in))
}

func (in *installation) ledgerStatus(name string) bus.Status {
	return Must(in.bus.Status(in.Context(), bus.Run{Name: name}.Account(bus.Ledger).Key()))(in)
}

// awaitBars waits until a run's executor has taken some bars, and shows the statuses if it never does.
func (in *installation) awaitBars(name string, count int) {
	in.Helper()
	reached := false
	defer func() {
		if !reached {
			in.Log(in.do("status", name))
		}
	}()
	servers.Eventually(in, fmt.Sprint(count, " bars"), func() bool {
		status := in.ledgerStatus(name)
		return status.Count == int64(count) && status.Error == "" && !status.Stale
	})
	reached = true
}

func (in *installation) account(name string) executor.Detail {
	return Must(executor.ReadAccount(in.Context(), in.bus, in.find(name)))(in)
}

// entries gives those of a run's ledger, or only those of some kinds.
func (in *installation) entries(name string, kinds ...trading.EntryKind) (entries []trading.Entry) {
	ledger := bus.Run{Name: name}.Account(bus.Ledger)
	for rows, err := range runner.Output(in.Context(), in.store, in.bus, ledger, trading.LedgerSchema) {
		for _, entry := range Must(rows, err)(in) {
			if len(kinds) == 0 || slices.Contains(kinds, entry.Kind) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// awaitArchived waits until the store has a run's whole ledger, and the snapshot that goes with it.
func (in *installation) awaitArchived(name string) {
	ledger := bus.Run{Name: name}.Account(bus.Ledger)
	servers.Eventually(in, "the ledger's snapshot", func() bool {
		keys := in.snapshots(ledger)
		if len(keys) == 0 {
			return false
		}
		latest, _ := store.GetSealed[struct{ Output bus.Cursor }](in.Context(), in.store, keys[len(keys)-1])
		return latest.Output.Row == int64(len(in.entries(name)))
	})
}

func (in *installation) snapshots(topic bus.Topic) []string {
	return Must(in.store.List(in.Context(), topic.Folder("snapshots")))(in)
}

// forecasts gives the calibrated forecasts of a run's first series, once there are a number of them.
func (in *installation) forecasts(name string, count int) (all []market.Calibrated) {
	run := in.find(name)
	topic := run.Topic(bus.Calibrated, run.Series[0].Series)
	schema := wire.Calibrated(forecast.Describe(run.Settings.Model, 0))
	servers.Eventually(in, "the forecasts", func() bool {
		all = nil
		for rows, err := range runner.Output(in.Context(), in.store, in.bus, topic, schema) {
			all = append(all, Must(rows, err)(in)...)
		}
		return len(all) >= count
	})
	return all
}
