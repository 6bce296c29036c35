package ingest

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/barcast/barcast/internal/feedtest"
	"github.com/barcast/barcast/internal/servers"
	"github.com/barcast/barcast/internal/terminaltest"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
)

// sources has a way to put bars before each kind of feed, which gives the feed's target and options.
var sources = map[string]func(*testing.T, market.Series, []market.Bar) (string, feed.Options){
	"toy": func(_ *testing.T, series market.Series, _ []market.Bar) (string, feed.Options) {
		return series.String(), feed.Options{}
	},
	"file": func(t *testing.T, series market.Series, bars []market.Bar) (string, feed.Options) {
		name := filepath.Join(t.TempDir(), series.Symbol+".csv")
		Check(t, os.WriteFile(name, simulate.CSV(bars), 0o600))
		return name, feed.Options{Reading: inUTC()}
	},
	"oanda": func(t *testing.T, series market.Series, bars []market.Bar) (string, feed.Options) {
		fake := servers.StartOANDA(t)
		fake.Do(func(state *servers.OANDAState) { state.Bars["EUR_USD"] = bars })
		return series.String(), feed.Options{OANDA: Must(oanda.NewClient(settings.OANDA{URL: fake.URL}))(t)}
	},
	"metatrader": func(t *testing.T, series market.Series, bars []market.Bar) (string, feed.Options) {
		terminal := terminaltest.Start(t)
		terminal.Do(func(state *terminaltest.State) {
			state.Torn = true
			state.Symbols["EURUSD"] = terminaltest.Currencies(1.1, 1.1)
			state.Bars["EURUSD_H1"] = bars
		})
		reach := settings.MetaTrader{TerminalFolder: terminal.Folder, TerminalZone: "mt5"}
		return series.String(), feed.Options{MetaTrader: reach}
	},
	"inbox": func(t *testing.T, series market.Series, bars []market.Bar) (string, feed.Options) {
		s := newSystem(t)
		closed := len(bars) - 1
		for batch := range slices.Chunk(bars[:closed], 50) {
			s.publish(t, series, batch...)
		}
		s.publish(t, series, bars[closed])
		return "", feed.Options{Bus: s.Bus, Log: slog.New(slog.DiscardHandler)}
	},
}

func TestEveryFeedPassesTheSuite(t *testing.T) {
	Equal(t, slices.Sorted(maps.Keys(sources)), slices.Sorted(maps.Keys(Feeds)))
	for kind, open := range Feeds {
		t.Run(kind, func(t *testing.T) {
			feedtest.Run(t, func(t *testing.T, series market.Series, bars []market.Bar) func() feed.Feed {
				target, options := sources[kind](t, series, bars)
				return func() feed.Feed { return Must(open(target, options))(t) }
			})
		})
	}
}

func TestAFeedThatTheSettingsNameRuns(t *testing.T) {
	s := newSystem(t)
	s.Feed.Feeds = []string{"toy=WAVE:S1"}
	s.serve(t)
	servers.Eventually(t, "live bars in the feed's status", func() bool {
		return Must(s.Bus.Status(t.Context(), "_feed.bars.WAVE.S1"))(t).Count > 500
	})
}
