package main

import (
	"slices"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// The run trains its own network on the stored bars, and is then given each new bar once the clock has closed it.
func TestTradingJointlyOnOutsideInputsForecastsAsAReplayDoes(t *testing.T) {
	const past, coming, seconds = 1000, 100, 3
	b := startSystem(t)
	c := newOutsideCase(past+coming, past+coming, 0)
	for i, bar := range aroundNow(past, coming, seconds) {
		c.bars[i].Time = bar.Time
		c.other[i].Time = bar.Time
		c.gold[i].Time = bar.Time
	}
	ingested := 0
	ingest := func(count int) {
		files := c.files(t, count)
		barcast(t, slices.Concat([]string{"ingest", files[5], "--timezone", "UTC"}, files[6:])...)
		barcast(t, "ingest", files[0], files[1], "--inputs", "x", "--timezone", "UTC")
		ingested = count
	}
	ingest(past)
	common := eagerly("EURUSD:S3", "GBPUSD:S3", "--with", "XAUUSD:S3,rate", "--calendar", "events_eur")
	barcast(t, slices.Concat([]string{"trade"}, common, []string{
		"--model", "ginar-tiny", "--steps", "60", "--joint", "--inputs", "x", "--deadline", "600",
	})...)
	servers.Eventually(t, "two fills", func() bool {
		closed := slices.IndexFunc(c.bars, func(bar market.Bar) bool { return bar.Time+seconds > time.Now().Unix() })
		if closed > ingested {
			ingest(closed)
		}
		return len(ofKind(t, b, "paper", trading.Opened)) >= 2
	})

	live := Must(b.Find(t.Context(), "paper"))(t)
	schema := wire.Calibrated(forecast.Describe(live.Settings.Model, 0))
	calibrated := func(run string, series int) []market.Calibrated {
		return written(t, b, bus.Run{Name: run}.Topic(bus.Calibrated, live.Series[series].Series), schema)
	}
	servers.Eventually(t, "the last forecasts", func() bool {
		return len(calibrated("paper", 0)) == ingested && len(calibrated("paper", 1)) == ingested
	})
	last := calibrated("paper", 0)[ingested-1]
	barcast(t, slices.Concat([]string{"replay"}, common, []string{
		"--checkpoint", last.Checkpoint, "--name", "again", "--out", t.TempDir(),
		"--trade-from", market.Stamp(int64(live.Settings.TradeFrom)),
	})...)
	for series := range live.Series {
		Equal(t, calibrated("again", series), calibrated("paper", series))
	}
	if !last.Usable() || last.Raw[0].Mean == 0 {
		t.Errorf("the last bar has no forecast of its direction: %+v", last)
	}

	// A calendar of only the bars to come serves a checkpoint, but nothing can be learnt from it.
	ahead := []string{
		"trade", "EURUSD:S3", "GBPUSD:S3", "--with", "XAUUSD:S3,rate", "--name", "ahead",
		"--calendar", saveTable(t, "events_eur", c.bars, int64(market.Day), c.events), "--timezone", "UTC",
	}
	refused(t, "no bar of the run lies in that span", with(ahead, "--model", "linear")...)
	barcast(t, with(ahead, "--checkpoint", last.Checkpoint)...)
}
