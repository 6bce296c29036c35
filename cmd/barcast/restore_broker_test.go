package main

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/trading"
)

func TestARestoredRunIsReconciledWithItsBroker(t *testing.T) {
	const past, seconds = 300, 2
	broker := servers.StartOANDA(t)
	t.Setenv("BARCAST_OANDA_URL", broker.URL)
	in := startInstallation(t)
	bars := aroundNow(past, 300, seconds)
	// feedUntil ingests each bar as it closes.
	feedUntil := func(what string, condition func() bool) {
		fed := 0
		servers.Eventually(t, what, func() bool {
			closed := int(time.Now().Unix()-bars[0].Time) / seconds
			if closed > fed {
				broker.Quote("EUR_USD", bars[closed-1].Close, bars[closed-1].Close+0.00001)
				in.do("ingest", save(t, "EURUSD", bars[:closed]), "--timezone", "UTC")
				fed = closed
			}
			return condition()
		})
	}
	hasPosition := func() bool { return len(in.account("oanda").Positions) > 0 }
	in.do("ingest", save(t, "EURUSD", bars[:past]), "--timezone", "UTC")
	in.do(slices.Concat([]string{
		"trade", "EURUSD:S2", "--broker", "oanda", "--oanda-account", servers.OANDAAccount, "--price-bound", "100",
	}, eager, holding, []string{"--risk", "0.01"})...)
	in.awaitBars("oanda", past)
	in.stop()
	backup := in.backUp()

	// The order and its fill are then lost with NATS, and with all that the store has gained since the backup.
	in.start()
	feedUntil("a position", hasPosition)
	before := in.account("oanda").Positions[0]
	in.loseNATS()
	in.store = backup
	in.start()
	in.refuses("may have positions at its broker", "runs", "delete", "oanda", "--yes")
	Contains(t, in.do("runs", "restore"), "oanda: halted")
	servers.Eventually(t, "the position", hasPosition)
	after := in.account("oanda").Positions[0]
	Equal(t, []float64{after.Lots, after.Price}, []float64{before.Lots, before.Price})
	Contains(t, in.do("halt", "--close"), "0 open", "HALTED")
	Equal(t, broker.Trades(), nil)

	in.do("resume", "oanda")
	feedUntil("another position", hasPosition)
	broker.Do(func(state *servers.OANDAState) {
		Equal(t, slices.Collect(maps.Values(state.Orders)), []int{1, 1})
		Equal(t, in.account("oanda").Balance, trading.MoneyOf(state.Balance-40000))
	})
}
