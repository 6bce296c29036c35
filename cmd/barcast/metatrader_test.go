package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	"github.com/barcast/barcast/internal/terminaltest"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

var atMetaTrader = []string{"--broker", "metatrader", "--metatrader-account", "1234567"}

func TestFromAFreshTerminalToForecastsOnItsChart(t *testing.T) {
	terminal := terminaltest.Start(t)
	bars := aroundNow(400, 10, 60)
	terminal.Do(func(s *terminaltest.State) { s.Bars["EURUSD_M1"] = bars })
	t.Setenv("BARCAST_NATS", servers.StartNATS(t, 1).URLs)
	t.Setenv("BARCAST_STORE", t.TempDir())
	refused(t, "--metatrader needs --timezone", "serve", "all", "--metatrader", terminal.Folder)
	launch(t, "serve", "all", "--metatrader", terminal.Folder, "--feed", "EURUSD:M1", "--timezone", "mt5")
	servers.Eventually(t, "the history", func() bool { return strings.Contains(barcast(t, "series"), "EURUSD:M1") })

	trade := with(atMetaTrader, "--model", "naive")
	trade = append([]string{"trade", "EURUSD:M1"}, trade...)
	refused(t, "say so with --metatrader-demo", trade...)
	Contains(t, barcast(t, with(trade, "--metatrader-demo")...), "through the metatrader broker", "cut to 0.01 lots")
	servers.Eventually(t, "the forecasts", func() bool {
		text, _ := os.ReadFile(filepath.Join(terminal.Folder, "barcast", "metatrader.EURUSD.M1.csv")) // It will come.
		return strings.Count(string(text), "\n") > 200
	})
	exported := barcast(t, "export", "mt5", "metatrader", "--out", t.TempDir())
	Contains(t, exported, "M1.orders.csv: 0 orders, on the clock mt5")
}

func TestARunsOrdersAreExported(t *testing.T) {
	out := t.TempDir()
	barcast(t, eagerly("run", save(t, "EURUSD_H1", edgeBars(500, 1)), "--timezone", "UTC", "--out", out)...)
	refused(t, "give the terminal's as --timezone", "export", "mt5", out)
	refused(t, "not the folder of a finished run", "export", "mt5", t.TempDir())
	barcast(t, "export", "mt5", out, "--timezone", "mt5")
	orders := string(Must(os.ReadFile(filepath.Join(out, "EURUSD.H1.orders.csv")))(t))
	trades := strings.Count(string(Must(os.ReadFile(filepath.Join(out, "trades.csv")))(t)), "\n") - 1
	AtLeast(t, "the trades", trades, 10)
	Equal(t, strings.Count(orders, ",open,"), trades)
}

// TestKilledProcessesLoseAndDoubleNoOrderInMetaTrader trades over a bridge, with a new bar every two seconds.
func TestKilledProcessesLoseAndDoubleNoOrderInMetaTrader(t *testing.T) {
	const past, seconds = 300, 2
	terminal := terminaltest.Start(t)
	terminal.RaiseCaps()
	terminal.Do(func(s *terminaltest.State) { s.Torn = true })
	urls := servers.StartNATS(t, 1).URLs
	t.Setenv("BARCAST_NATS", urls)
	t.Setenv("BARCAST_STORE", t.TempDir())
	processes := launchServices(t)
	commands := map[string][]string{
		"executor": {"serve", "executor"},
		"bridge":   {"bridge", "--metatrader", terminal.Folder, "--timezone", "mt5"},
	}
	processes["bridge"] = launch(t, commands["bridge"]...)
	b := Must(bus.Connect(t.Context(), settings.Bus{NATS: urls}))(t)
	t.Cleanup(b.Close)
	servers.Eventually(t, "the bridge", func() bool {
		_, err := metatrader.Reach(settings.MetaTrader{Bridge: b}).Profile(t.Context())
		return err == nil
	})
	js := jetStream(t)
	bars := aroundNow(past, 300, seconds)
	barcast(t, "ingest", save(t, "EURUSD", bars[:past]), "--timezone", "UTC")
	go func() {
		for _, bar := range bars[past:] {
			terminal.Quote("EURUSD", bar.Close, bar.Close+0.00001)
			if retry.Sleep(t.Context(), time.Until(time.Unix(bar.Time+seconds, 0))) != nil {
				return
			}
			message, _ := wire.Bars.Encode(nil, []market.Bar{bar})
			_, _ = js.Publish(t.Context(), "barcast-bars.EURUSD.S2", message) // A lost one is a gap in the market.
		}
	}()
	trade := eagerly("trade", "EURUSD:S2", "--metatrader-demo", "--order-expiry", "1", "--order-settle", "1",
		"--price-bound", "100", "--stop-atr", "4", "--target-atr", "4", "--risk", "0.01")
	barcast(t, with(trade, atMetaTrader...)...)

	for _, kill := range []struct {
		victim, command string
		step            terminaltest.Step
	}{
		{"bridge", "OPEN_ORDER", terminaltest.Found},
		{"executor", "OPEN_ORDER", terminaltest.Sent},
		{"bridge", "CLOSE_ORDER", terminaltest.Deleted},
		{"executor", "CLOSE_ORDER", terminaltest.Found},
	} {
		var struck atomic.Bool
		victim := processes[kill.victim]
		terminal.Do(func(s *terminaltest.State) {
			s.At = func(step terminaltest.Step, command string) bool {
				if step == kill.step && strings.Contains(command, kill.command) && !struck.Swap(true) {
					_ = victim.Process.Kill() // It is waited for below.
				}
				return false
			}
		})
		servers.Eventually(t, kill.command, struck.Load)
		victim.kill()
		processes[kill.victim] = launch(t, commands[kill.victim]...)
	}
	count := func(kind trading.EntryKind) int { return len(ofKind(t, b, "metatrader", kind)) }
	opened := count(trading.Opened)
	servers.Eventually(t, "another position", func() bool { return count(trading.Opened) > opened })

	// With no executor, halt closes over the bridge, and the next executor books that.
	processes["executor"].kill()
	Contains(t, barcast(t, "halt", "--close"), "no trade is left at the broker")
	launch(t, "serve", "executor")
	var account executor.Detail
	servers.Eventually(t, "the closing to be booked", func() bool {
		account = Must(executor.ReadAccount(t.Context(), b, bus.Run{Name: "metatrader"}))(t)
		return account.Unknown == "" && !account.Exposed()
	})
	Equal(t, account.Halts, []string{"operator"})
	var state terminaltest.State
	terminal.Do(func(s *terminaltest.State) { state = *s })
	Equal(t, len(state.Positions), 0)
	Equal(t, account.Balance, trading.MoneyOf(state.Balance-40000))
	Equal(t, slices.Max(slices.Collect(maps.Values(state.Filled))), 1)
	Equal(t, len(state.Deals), count(trading.Opened)+count(trading.Closed))
	AtLeast(t, "the orders in doubt", count(trading.Unknown), 2)
}
