package main

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// eager trades at nearly every bar, and closes at the next.
var eager = []string{"--horizons", "1", "--calibrate=false", "--min-z", "0", "--risk", "0.002", "--instruments", "{EURUSD: {spread_floor: 0}}"}

// aroundNow is bars of some seconds each, of which a number have closed.
func aroundNow(past, coming int, seconds int64) []market.Bar {
	bars, now := edgeBars(past+coming, 1), time.Now().Unix()
	for i := range bars {
		bars[i].Time, bars[i].Spread = now-now%seconds+seconds*int64(i-past), 1
	}
	return bars
}

func stored(t *testing.T, series market.Series) (all []market.Bar) {
	folder := store.Directory(os.Getenv("BARCAST_STORE"))
	if history, err := archive.ReadHistory(t.Context(), folder, series); err == nil {
		for bars, err := range history.After(t.Context(), folder, 0) {
			all = append(all, Must(bars, err)(t)...)
		}
	}
	return all
}

func written[T any](t *testing.T, b *bus.Bus, topic bus.Topic, schema wire.Schema[T]) (all []T) {
	for rows, err := range runner.Output(t.Context(), store.Directory(os.Getenv("BARCAST_STORE")), b, topic, schema) {
		all = append(all, Must(rows, err)(t)...)
	}
	return all
}

func ofKind(t *testing.T, b *bus.Bus, name string, kind trading.EntryKind) []trading.Entry {
	return slices.DeleteFunc(written(t, b, bus.Run{Name: name}.Account(bus.Ledger), wire.Ledger), func(e trading.Entry) bool { return e.Kind != kind })
}

func TestPaperTradingOnTheFeedIsAReplay(t *testing.T) {
	const past = 11000
	fake, bars, series := servers.StartOANDA(t), aroundNow(past, 100, 5), market.Series{Symbol: "EURUSD", Timeframe: 5}
	var requests atomic.Int64
	fake.Do(func(s *servers.OANDAState) {
		s.Bars["EUR_USD"] = bars
		s.Intercept = func(_ *http.Request, serve func() (int, []byte)) (int, []byte) {
			if status := map[int64]int{2: 429, 3: 503, 5: 401}[requests.Add(1)]; status != 0 {
				return status, nil
			}
			return serve()
		}
	})
	t.Setenv("BARCAST_OANDA_URL", fake.URL)
	t.Setenv("BARCAST_FEED", "EURUSD:S5")
	b := startSystem(t)
	servers.Eventually(t, "the backfill", func() bool { return len(stored(t, series)) >= past })
	barcast(t, with([]string{"trade", "EURUSD:S5"}, eager...)...)
	refused(t, "there is already a run paper", "trade", "EURUSD:S5")
	servers.Eventually(t, "some fills", func() bool { return len(ofKind(t, b, "paper", trading.Closed)) >= 2 })
	orders, live := ofKind(t, b, "paper", trading.Ordered), Must(b.Find(t.Context(), "paper"))(t)
	Equal(t, orders[0].Time > int64(live.Settings.TradeFrom), true)
	Equal(t, regexp.MustCompile(`(?s)scored, .* in 95%.*equity .* open, last bar closed \d+s ago.*_feed.bars.EURUSD.S5 +running`).MatchString(barcast(t, "status")), true)
	Equal(t, regexp.MustCompile(`0 open.*\nHALTED: operator`).MatchString(barcast(t, "halt", "--close")), true)
	Equal(t, strings.Contains(barcast(t, "resume", "paper"), "HALTED"), false)

	forecasts := written(t, b, live.Topic(bus.Calibrated, series), wire.Calibrated(live.Model()))
	barcast(t, with([]string{"replay", "EURUSD:S5", "--name", "again", "--out", t.TempDir(), "--trade-from", market.Stamp(int64(live.Settings.TradeFrom))}, eager...)...)
	Equal(t, ofKind(t, b, "again", trading.Ordered)[:len(orders)], orders)
	Equal(t, written(t, b, bus.Run{Name: "again"}.Topic(bus.Calibrated, series), wire.Calibrated(live.Model()))[:len(forecasts)], forecasts)
	history := stored(t, series)
	Equal(t, history, bars[:len(history)])
	Equal(t, series.Closes(history[len(history)-1].Time) <= time.Now().Unix(), true)
}

func TestBarsComeFromAGrowingFileAndFromAnyPublisher(t *testing.T) {
	b, bars := startSystem(t), aroundNow(200, 1, 3600)
	file, text := save(t, "EURUSD_H1", bars[:150]), simulate.CSV(bars)
	refused(t, "states no time zone", "ingest", file, "--follow")
	launch(t, "ingest", file, "--follow", "--timezone", "UTC")
	holds := func(symbol string, want []market.Bar) {
		servers.Eventually(t, fmt.Sprint(len(want), " bars"), func() bool {
			return slices.Equal(stored(t, market.Series{Symbol: symbol, Timeframe: market.Hour}), want)
		})
	}
	holds("EURUSD", bars[:150])
	// A line that is half written is not read, and nor is the bar that is still forming.
	Check(t, os.WriteFile(file, text[:len(simulate.CSV(bars[:160]))-2], 0o600))
	time.Sleep(3 * filePoll)
	Check(t, os.WriteFile(file, text, 0o600))
	holds("EURUSD", bars[:200])

	js, changed := jetStream(t), bars[5]
	changed.Volume++
	for _, part := range [][]market.Bar{bars[:100], {changed}, bars[200:], {{Time: bars[100].Time}}, nil, bars[90:101], bars[101:102]} {
		message := []byte("not Arrow")
		if part != nil {
			message = Must(wire.Bars.Encode(nil, part))(t)
		}
		Must(js.Publish(t.Context(), "barcast-bars.BTC=2FUSD.H1", message))(t)
	}
	holds("BTC/USD", bars[:102])
	Equal(t, Must(b.Aside(t.Context()))(t), 4)
}

func TestAKilledExecutorLosesAndDoublesNoOrder(t *testing.T) {
	const past, seconds = 300, 2
	fake, urls := servers.StartOANDA(t), servers.StartNATS(t, 1).URLs
	for name, value := range map[string]string{"NATS": urls, "STORE": t.TempDir(), "OANDA_URL": fake.URL} {
		t.Setenv("BARCAST_"+name, value)
	}
	processes, b, js := launchServices(t), Must(bus.Connect(t.Context(), settings.Bus{NATS: urls}))(t), jetStream(t)
	defer b.Close()
	bars := aroundNow(past, 300, seconds)
	barcast(t, "ingest", save(t, "EURUSD", bars[:past]), "--timezone", "UTC")
	trade := with([]string{"trade", "EURUSD:S2", "--broker", "oanda", "--oanda-account", servers.OANDAAccount, "--order-expiry", "1", "--order-settle", "1", "--price-bound", "100"}, eager...)
	barcast(t, trade...)
	refused(t, "run oanda holds the account", with(trade, "--name", "second")...)
	refused(t, "only the simulated broker may be used without the risk limits", with(trade, "--name", "second", "--preset", "published")...)
	refused(t, "only `barcast trade` uses a real broker", append([]string{"replay"}, trade[1:]...)...)
	go func() {
		for _, bar := range bars[past:] {
			if bus.Sleep(t.Context(), time.Until(time.Unix(bar.Time+seconds, 0))) != nil {
				return
			}
			fake.Quote("EUR_USD", bar.Close, bar.Close+0.00001)
			message, _ := wire.Bars.Encode(nil, []market.Bar{bar})
			_, _ = js.Publish(t.Context(), "barcast-bars.EURUSD.S2", message) // one that is lost is a gap in the market
		}
	}()

	// The executor dies at each step of an opening and of a closing: with the request on its way and then lost, with it carried
	// out and unanswered, while it reads the fill from the history, and once it has booked that.
	fake.Do(func(s *servers.OANDAState) { s.Lag = 100 * time.Millisecond })
	for _, method := range []string{http.MethodPost, http.MethodPut} {
		for _, step := range []string{"lost", "unanswered", "reading", "booked"} {
			victim, dead := processes["executor"], make(chan bool)
			var sent, struck atomic.Bool
			fake.Do(func(s *servers.OANDAState) {
				s.Intercept = func(r *http.Request, serve func() (int, []byte)) (status int, reply []byte) {
					own := r.Method == method && !sent.Swap(true)
					if !own || step != "lost" {
						status, reply = serve()
					}
					filled := sent.Load() && bytes.Contains(reply, []byte(`"transactions":[`)) && bytes.Contains(reply, []byte("ORDER_FILL"))
					if map[string]bool{"lost": own, "unanswered": own, "reading": filled, "booked": filled}[step] && !struck.Swap(true) {
						strike := func() { _ = victim.Process.Kill(); close(dead) } // it is waited for below
						if step == "booked" {
							time.AfterFunc(100*time.Millisecond, strike)
							return status, reply
						}
						strike()
						return 0, nil
					}
					return status, reply
				}
			})
			select {
			case <-dead:
			case <-time.After(2 * time.Minute):
				t.Fatalf("no %s came:\n%s", method, barcast(t, "status"))
			}
			victim.kill()
			processes["executor"] = launch(t, "serve", "executor")
		}
	}

	servers.Eventually(t, "a position", func() bool { return len(fake.Trades()) > 0 })
	barcast(t, "halt", "oanda", "--close")
	account := Must(system{bus: b}.account(t.Context(), bus.Run{Name: "oanda"}))(t)
	Equal(t, account, executor.Detail{Balance: account.Balance, Equity: account.Balance, LastBar: account.LastBar, Positions: []executor.Holding{}, Halts: []string{"operator"}, Serial: 1})
	Equal(t, fake.Trades(), nil)
	opened, ordered := ofKind(t, b, "oanda", trading.Opened), ofKind(t, b, "oanda", trading.Ordered)
	fake.Do(func(s *servers.OANDAState) {
		Equal(t, account.Balance, trading.MoneyOf(s.Balance-40000))
		Equal(t, slices.Max(slices.Collect(maps.Values(s.Orders))), 1)
		Equal(t, s.Changes <= len(ordered), true)
	})
	Equal(t, len(opened) >= 4 && len(opened) == len(ofKind(t, b, "oanda", trading.Closed)) && len(ofKind(t, b, "oanda", trading.Unknown)) >= 4, true)
	barcast(t, "report", "oanda", "--out", t.TempDir())
	barcast(t, "runs", "cancel", "oanda")
	barcast(t, with(trade, "--name", "second")...)
}
