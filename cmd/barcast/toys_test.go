package main

import (
	"testing"
	"time"

	"github.com/barcast/barcast/examples/toybroker"
	"github.com/barcast/barcast/examples/toypolicy"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// These are the two lines that the manual has a reader add to the tables.
func init() {
	policies.Table["momentum"] = toypolicy.Kind
	brokers.Table["toy"] = new(toybroker.Venue).Kind()
}

func TestTheToyPolicyRunsEndToEnd(t *testing.T) {
	file := save(t, "EURUSD_H1", edgeBars(600, 1))
	summary := run(t, file, "--model", "naive", "--policy", "momentum").summary(t)
	AtLeast(t, "trades", summary.Trading.Trades, 20)
	refused(t, `there is no policy "moment"`, "run", file, "--policy", "moment", "--out", t.TempDir())
}

func TestTheToyBrokerRunsEndToEnd(t *testing.T) {
	const past, seconds = 300, 2
	b := startSystem(t)
	bars := aroundNow(past, 100, seconds)
	barcast(t, "ingest", save(t, "EURUSD", bars[:past]), "--timezone", "UTC")
	refused(t, "--broker must be one of metatrader, oanda, paper, toy", "trade", "EURUSD:S2", "--broker", "tyo")
	barcast(t, eagerly("trade", "EURUSD:S2", "--broker", "toy", "--price-bound", "100", "--time-exit=false")...)
	js := jetStream(t)
	next := past
	servers.Eventually(t, "a fill", func() bool {
		for ; bars[next].Time+seconds <= time.Now().Unix(); next++ {
			message := Must(wire.Bars.Encode(nil, []market.Bar{bars[next]}))(t)
			Must(js.Publish(t.Context(), "barcast-bars.EURUSD.S2", message))(t)
		}
		return len(ofKind(t, b, "toy", trading.Opened)) > 0
	})
	Contains(t, barcast(t, "halt", "--close"), " 0 open")
	Equal(t, ofKind(t, b, "toy", trading.Closed)[0].Reason, trading.ByOperator)
}
