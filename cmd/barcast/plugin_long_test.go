//go:build long

package main

import (
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// The live bars cross the end of a plug-in's first block, where its window moves.
func TestAPluginsLiveLedgerIsAReplaysOverManyBars(t *testing.T) {
	const (
		past    = 4060
		coming  = 80
		seconds = 3
	)
	for name, toy := range map[string]string{"policy": "flips", "forecaster": "momentum"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := startInstallation(t)
			bars := aroundNow(past, coming, seconds)
			ingest := func(from, to int) {
				time.Sleep(time.Until(time.Unix(bars[to-1].Time+seconds, 0)))
				in.do("ingest", save(t, "BTCUSD", bars[from:to]), "--timezone", "UTC")
			}
			ingest(0, past)
			command, folder := toyPlugin(t, toy)
			launch(t, "serve", "plugin", command, "--name", toy, "--nats", "nats://"+in.address)
			awaitServed(t, in.bus, toy)
			args := []string{"BTCUSD:S3", "--plugin", toy, "--max-spread", "1e6", "--max-order-rate", "1000"}
			args = with(args, "--train-until", market.Stamp(bars[2000].Time), "--instruments", "{coin: {fee_bps: 0}}")
			in.do(with([]string{"trade"}, args...)...)
			in.awaitBars("paper", past)
			first := int(time.Now().Unix()-bars[0].Time)/seconds + 1
			for count := first; count <= len(bars); count++ {
				ingest(past-10, count)
				if count%20 == 0 {
					killToy(folder)
				}
			}
			in.awaitBars("paper", len(bars))

			kinds := []trading.EntryKind{trading.Ordered, trading.Opened, trading.Closed}
			live := in.entries("paper", kinds...)
			AtLeast(t, "entries", len(live), 20)
			from := market.Stamp(live[0].Time - 1)
			in.do(with([]string{"replay", "--name", "again", "--out", t.TempDir(), "--trade-from", from}, args...)...)
			again := in.entries("again", kinds...)
			for i := range live {
				if again[i] != live[i] {
					t.Fatalf("entry %d is %+v live, and %+v in the replay\n%s",
						i, live[i], again[i], in.do("status", "paper"))
				}
			}
			t.Logf("%d entries are equal, over %d live bars", len(live), len(bars)-first+1)
		})
	}
}
