package executor

import (
	"net/http"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/trading"
)

const (
	heldOpening    = "held open market_halted"
	heldClosing    = "held close market_halted"
	retriedOpening = "retry open market_halted"
	retriedClosing = "retry close market_halted"
)

func (r *rig) setBreak(on bool) { r.fake.Do(func(s *servers.OANDAState) { s.Break = on }) }

func TestAnOrderIsHeldThroughTheDailyBreak(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*rig)
		want      []string
	}{
		"and filled when the market opens": {
			func(r *rig) { r.quote(1.1005) },
			[]string{heldOpening, retriedOpening, "open buy 0.1 1.1006"},
		},
		"by the next executor too": {
			(*rig).restart,
			[]string{heldOpening, retriedOpening, "open buy 0.1 1.1001"},
		},
		"under its bound": {
			func(r *rig) { r.quote(1.103) },
			[]string{heldOpening, retriedOpening, "rejection bounds_violation"},
		},
		"unless the account is halted": {
			func(r *rig) { r.command(bus.Halt) },
			[]string{heldOpening, "rejection halted"},
		},
		"but not past the next bar": {
			func(r *rig) { r.order(1.1, flatten) },
			[]string{heldOpening, "rejection market_halted"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "oanda")
			r.setBreak(true)
			r.order(1.1, long)
			r.awaitEntries(trading.Held, 1)
			Contains(t, r.detail().Describe(time.Now()), "EURUSD:H1 pending: buy 0.1 to open, held for market_halted")
			c.meanwhile(r)
			r.setBreak(false)
			r.agrees()
			Equal(t, r.outcome(), c.want)
			r.restart()
		})
	}
}

func TestAReversalWaitsForTheMarketAndSendsNothingMeanwhile(t *testing.T) {
	r := newRig(t, "oanda")
	r.bar(1.1, long)
	r.setBreak(true)
	r.order(1.1, aim(-0.51, 800, 500))
	r.awaitEntries(trading.Held, 2)
	until := time.Now().Add(2500 * time.Millisecond)
	r.until("some readings", func() bool { return time.Now().After(until) })
	r.fake.Do(func(s *servers.OANDAState) { Equal(t, s.Changes, 2) })
	r.setBreak(false)
	r.agrees()
	Equal(t, r.outcome()[1:], []string{
		heldClosing, heldOpening, retriedClosing, retriedOpening, "close buy 0.1 1.1 agent", "open sell 0.1 1.1",
	})
	r.restart()
}

func TestAClosingIsNeverGivenUp(t *testing.T) {
	const closed = "close buy 0.1 1.1 agent"
	for name, c := range map[string]struct {
		order func(*rig)
		want  []string
	}{
		"after a 429": {
			func(r *rig) {
				r.answerNext(false, http.StatusTooManyRequests)
				r.order(1.1, flatten)
			},
			[]string{"held close rate_limited", "retry close rate_limited", closed},
		},
		"when its executor died before sending it": {
			func(r *rig) {
				r.takeBar(1.1, flatten)
				r.ledger = append(r.ledger, r.books.Ledger...)
				r.restart()
			},
			[]string{"unknown inherited", "held close lapsed", "retry close lapsed", closed},
		},
		"at the next bar": {
			func(r *rig) {
				r.setBreak(true)
				r.order(1.1, flatten)
				r.awaitEntries(trading.Held, 1)
				r.order(1.1, long)
				r.setBreak(false)
			},
			[]string{heldClosing, retriedClosing, closed},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "oanda")
			r.bar(1.1, long)
			c.order(r)
			r.agrees()
			Equal(t, r.outcome()[1:], c.want)
			r.restart()
		})
	}
}
