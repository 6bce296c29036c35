package main

import (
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
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// eager trades at nearly every bar, and closes at the next.
var eager = []string{
	"--horizons", "1", "--calibrate=false", "--min-z", "0", "--risk", "0.002",
	"--instruments", "{EURUSD: {spread_floor: 0}}",
}

// aroundNow is bars of some seconds each, of which a number have closed.
func aroundNow(past, coming int, seconds int64) []market.Bar {
	bars := edgeBars(past+coming, 1)
	now := time.Now().Unix()
	for i := range bars {
		bars[i].Time = now - now%seconds + seconds*int64(i-past)
		bars[i].Spread = 1
	}
	return bars
}

func stored(t *testing.T, series market.Series) (all []market.Bar) {
	folder := store.Directory(os.Getenv("BARCAST_STORE"))
	history, err := archive.ReadHistory(t.Context(), folder, series)
	if err != nil {
		return nil
	}
	for bars, err := range history.After(t.Context(), folder, 0) {
		all = append(all, Must(bars, err)(t)...)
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
	ledger := written(t, b, bus.Run{Name: name}.Account(bus.Ledger), trading.LedgerSchema)
	return slices.DeleteFunc(ledger, func(e trading.Entry) bool { return e.Kind != kind })
}

func TestPaperTradingOnTheFeedIsAReplay(t *testing.T) {
	const past = 11000
	fake := servers.StartOANDA(t)
	bars := aroundNow(past, 100, 5)
	series := market.Series{Symbol: "EURUSD", Timeframe: 5}
	failures := map[int64]int{2: 429, 3: 503, 5: 401}
	var requests atomic.Int64
	fake.Do(func(s *servers.OANDAState) {
		s.Bars["EUR_USD"] = bars
		s.Intercept = func(_ *http.Request, serve func() (int, []byte)) (int, []byte) {
			if status := failures[requests.Add(1)]; status != 0 {
				return status, nil
			}
			return serve()
		}
	})
	t.Setenv("BARCAST_OANDA_URL", fake.URL)
	t.Setenv("BARCAST_FEED", "EURUSD:S5")
	b := startSystem(t)
	servers.Eventually(t, "the backfill", func() bool { return len(stored(t, series)) >= past })
	barcast(t, eagerly("trade", "EURUSD:S5")...)
	refused(t, "there is already a run paper", "trade", "EURUSD:S5")
	servers.Eventually(t, "some fills", func() bool { return len(ofKind(t, b, "paper", trading.Closed)) >= 2 })
	orders := ofKind(t, b, "paper", trading.Ordered)
	live := Must(b.Find(t.Context(), "paper"))(t)
	AtLeast(t, "the first order's time", orders[0].Time, int64(live.Settings.TradeFrom)+1)
	status := strings.Join(strings.Fields(barcast(t, "status")), " ")
	Contains(t, status, " in 95%", " open, last bar closed ", "_feed.bars.EURUSD.S5 running")
	Contains(t, barcast(t, "halt", "--close"), " 0 open", "HALTED: operator")
	Omits(t, barcast(t, "resume", "paper"), "HALTED")

	schema := wire.Calibrated(forecast.Describe(live.Settings.Model, 0))
	calibrated := func(name string) []market.Calibrated {
		return written(t, b, bus.Run{Name: name}.Topic(bus.Calibrated, series), schema)
	}
	forecasts := calibrated("paper")
	from := market.Stamp(int64(live.Settings.TradeFrom))
	barcast(t, with(eagerly("replay", "EURUSD:S5"), "--name", "again", "--out", t.TempDir(), "--trade-from", from)...)
	Equal(t, ofKind(t, b, "again", trading.Ordered)[:len(orders)], orders)
	Equal(t, calibrated("again")[:len(forecasts)], forecasts)
	history := stored(t, series)
	Equal(t, history, bars[:len(history)])
	AtMost(t, "the last bar's close", series.Closes(history[len(history)-1].Time), time.Now().Unix())
}

func eagerly(args ...string) []string { return with(args, eager...) }

func TestAStoppedFeedShowsInTheStatus(t *testing.T) {
	startSystem(t)
	// These bars end ten minutes ago, and a coin's market is always open.
	barcast(t, "ingest", save(t, "BTCUSD", aroundNow(310, 0, 60)[:300]), "--timezone", "UTC")
	barcast(t, "trade", "BTCUSD:M1", "--model", "naive")
	stale := regexp.MustCompile(`(?s)paper.ledger +stale +300 .*STALE: BTCUSD:M1 has had no bar in 1\d min`)
	servers.Eventually(t, "the status", func() bool { return stale.MatchString(barcast(t, "status", "paper")) })
}
