package executor

import (
	"testing"
	"time"

	"github.com/barcast/barcast/internal/terminaltest"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/trading"
)

func TestARequotedReversalStillOpens(t *testing.T) {
	t.Parallel()
	r := newTerminalRig(t, "hedging")
	r.bar(1.1, long)
	r.Do(func(s *terminalState) { s.Requotes = 1 })
	r.order(1.1, short)
	r.ticking("the orders", func() bool { return !r.unsettled(0) })
	r.agrees(0)
	Equal(t, len(only(r.ledger, trading.Rejected)), 0)
	Equal(t, r.series[0].Trades[0].Side, trading.Sell)
}

func TestARequoteDoesNotDropAnotherSymbolsOrder(t *testing.T) {
	t.Parallel()
	r := newTerminalRig(t, "hedging")
	r.run.Series = newRun("EURUSD", "GBPUSD").Series
	r.Do(func(s *terminalState) {
		s.Symbols["GBPUSD"] = terminaltest.Currencies(1.1, 1.1001)
		s.Requotes = 1
	})
	r.restart()
	decided := time.Now()
	r.quote(1.1)
	r.takeBar(1.1, long)
	r.take(1, &r.rows[0])
	r.commit(decided)
	Equal(t, len(only(r.ledger, trading.Ordered)), 2)
	r.ticking("the orders", func() bool {
		r.Do(func(s *terminalState) { s.Symbols["GBPUSD"].Ask = s.Symbols["EURUSD"].Ask })
		return !r.unsettled(0) && !r.unsettled(1)
	})
	Equal(t, len(only(r.ledger, trading.Rejected)), 0)
	Equal(t, len(only(r.ledger, trading.Opened)), 2)
}
