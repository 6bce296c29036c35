package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

func TestAGrowingFileIsFollowed(t *testing.T) {
	startSystem(t)
	bars := aroundNow(200, 1, 3600)
	file := save(t, "EURUSD_H1", bars[:150])
	refused(t, "states no time zone", "ingest", file, "--follow")
	launch(t, "ingest", file, "--follow", "--timezone", "UTC")
	holds := func(want []market.Bar) {
		servers.Eventually(t, fmt.Sprint(len(want), " bars"), func() bool {
			return slices.Equal(stored(t, market.Series{Symbol: "EURUSD", Timeframe: market.Hour}), want)
		})
	}
	holds(bars[:150])
	// A line that is half written is not read, and nor is the bar that is still forming.
	text := simulate.CSV(bars)
	Check(t, os.WriteFile(file, text[:len(simulate.CSV(bars[:160]))-2], 0o600))
	time.Sleep(600 * time.Millisecond) // The file is looked at three times meanwhile.
	Check(t, os.WriteFile(file, text, 0o600))
	holds(bars[:200])
}

func TestBarsAreCorrectedListedAndDeleted(t *testing.T) {
	startSystem(t)
	ingest := func(bars []market.Bar, more ...string) []string {
		return with([]string{"ingest", save(t, "EURUSD_H1", bars), "--timezone", "UTC"}, more...)
	}
	bars := aroundNow(200, 30, 3600)
	refused(t, "has not closed", ingest(bars)...)
	Contains(t, barcast(t, ingest(bars[:201])...), "200 bars, 200 of them new")

	bars[50].Volume++
	refused(t, "--replace", ingest(bars[:200])...)
	Contains(t, barcast(t, ingest(bars[:200], "--replace")...), "0 of them new, 1 changed")
	Contains(t, barcast(t, "series"), "EURUSD:H1  200 ", market.Stamp(bars[199].Time))

	refused(t, "no bars of EURUSD:M5", "series", "delete", "EURUSD:M5")
	Contains(t, barcast(t, "series", "delete", "EURUSD:H1"), "Deleted EURUSD:H1")
	Equal(t, barcast(t, "series", "--json"), "[]\n")
}

func TestARunThatBeginsOnOneFlatBarTradesAsOneOnTheWholeSeries(t *testing.T) {
	b := startSystem(t)
	js := jetStream(t)
	series := market.Series{Symbol: "ACME", Timeframe: market.Hour}
	bars := edgeBars(700, 1)
	cents := func(price float64) float64 { return math.Round(price/bars[0].Close*120_00) / 100 }
	for i := len(bars) - 1; i > 0; i-- {
		bar := &bars[i]
		for _, price := range []*float64{&bar.Open, &bar.High, &bar.Low, &bar.Close} {
			*price = cents(*price)
		}
		bar.Spread = 1
	}
	bars[0] = market.Bar{Time: bars[0].Time, Open: 120, High: 120, Low: 120, Close: 120, Spread: 1}
	publish := func(from, until int) {
		Must(js.Publish(t.Context(), "barcast-bars.ACME.H1", Must(wire.Bars.Encode(nil, bars[from:until]))(t)))(t)
		servers.Eventually(t, "the bars", func() bool { return len(stored(t, series)) == until })
	}
	options := []string{"--horizons", "1", "--calibrate=false", "--min-z", "0"}

	publish(0, 1)
	barcast(t, with([]string{"replay", "ACME:H1", "--follow", "--name", "early"}, options...)...)
	publish(1, 3)
	publish(3, len(bars))
	barcast(t, with([]string{"replay", "ACME:H1", "--name", "whole", "--out", t.TempDir()}, options...)...)

	const compared = 20
	want := ofKind(t, b, "whole", trading.Closed)
	AtLeast(t, "trades", len(want), compared+1)
	servers.Eventually(t, "trades", func() bool { return len(ofKind(t, b, "early", trading.Closed)) >= compared })
	Equal(t, ofKind(t, b, "early", trading.Closed)[:compared], want[:compared])
}
