package main

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/simulate"
)

// filePoll is how often a followed file is looked at.
const filePoll = 200 * time.Millisecond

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
	time.Sleep(3 * filePoll)
	Check(t, os.WriteFile(file, text, 0o600))
	holds(bars[:200])
}
