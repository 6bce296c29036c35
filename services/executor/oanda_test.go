package executor

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/trading"
)

// carryOut has the fake deal with a request, and gives its reply.
type carryOut = func() (int, []byte)

// interceptNext stands before the next request that acts on the account.
func (r *rig) interceptNext(intercept func(*http.Request, carryOut) (int, []byte)) {
	var used atomic.Bool
	r.fake.Do(func(s *servers.OANDAState) {
		s.Intercept = func(request *http.Request, serve carryOut) (int, []byte) {
			if request.Method == http.MethodGet || used.Swap(true) {
				return serve()
			}
			return intercept(request, serve)
		}
	})
}

// The answers that are no status.
const (
	dropped  = 0
	noAnswer = -1
)

// answerNext gives the next request that acts on the account a status, whether or not it is carried out.
func (r *rig) answerNext(carriedOut bool, status int) {
	r.interceptNext(func(request *http.Request, serve carryOut) (int, []byte) {
		if carriedOut {
			serve()
		}
		if status == noAnswer {
			<-request.Context().Done()
			return dropped, nil
		}
		return status, nil
	})
}

func (r *rig) cancelOrders(reason string) {
	r.fake.Do(func(s *servers.OANDAState) { s.Cancel = reason })
}

// agrees wants the broker's money to be the ledger's, no order to have come twice, and a mirror to agree too.
func (r *rig) agrees() {
	r.Helper()
	r.settled()
	checkMirror(r, r.engine, r.ledger)
	r.fake.Do(func(s *servers.OANDAState) {
		Equal(r, trading.MoneyOf(s.Balance-40000), r.Account.Balance)
		for _, count := range s.Orders {
			Equal(r, count, 1)
		}
	})
}

func TestWhatBecomesOfAnOrder(t *testing.T) {
	const filled, unknown, lapsed = "open buy 0.1 1.1001", "unknown no_answer", "rejection lapsed"
	const noMargin = "rejection insufficient_margin"
	for name, c := range map[string]struct {
		arrange func(*rig)
		want    []string
	}{
		"filled, and the answer is a 500":  {func(r *rig) { r.answerNext(true, 500) }, []string{unknown, filled}},
		"filled, and the connection drops": {func(r *rig) { r.answerNext(true, dropped) }, []string{unknown, filled}},
		"filled, and no answer comes":      {func(r *rig) { r.answerNext(true, noAnswer) }, []string{filled}},

		"lost with a 503":     {func(r *rig) { r.answerNext(false, 503) }, []string{unknown, lapsed}},
		"lost in a time-out":  {func(r *rig) { r.answerNext(false, noAnswer) }, []string{unknown, lapsed}},
		"over the rate limit": {func(r *rig) { r.answerNext(false, 429) }, []string{"rejection rate_limited"}},
		"refused margin":      {func(r *rig) { r.cancelOrders("INSUFFICIENT_MARGIN") }, []string{noMargin}},
		"the price has run away": {func(r *rig) {
			r.interceptNext(func(_ *http.Request, serve carryOut) (int, []byte) {
				r.quote(1.103)
				return serve()
			})
		}, []string{"rejection bounds_violation"}},
		"cancelled, and the answer is lost": {func(r *rig) {
			r.answerNext(true, 502)
			r.cancelOrders("INSUFFICIENT_MARGIN")
		}, []string{unknown, noMargin}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "oanda")
			r.fake.Do(func(s *servers.OANDAState) {
				s.Lag = 500 * time.Millisecond
				s.Duplicates = true
				s.Silent = true
			})
			c.arrange(r)
			r.bar(1.1, long)
			Equal(t, r.outcome(), c.want)
			r.fake.Do(func(s *servers.OANDAState) { Equal(t, s.Changes, 1) })
			r.agrees()
		})
	}
}

func TestNothingOpensWhileAnOrderIsUnknown(t *testing.T) {
	r := newRig(t, "oanda")
	r.bar(1.1, long)
	r.answerNext(false, 500)
	r.order(1.1, short)
	r.awaitEntries(trading.Rejected, 1)
	r.order(1.1, short)
	r.settled()
	Equal(t, r.outcome()[1:], []string{
		"unknown no_answer", "rejection unsettled",
		"held close lapsed", "retry close lapsed", "close buy 0.1 1.1 agent",
	})
	Equal(t, r.Refusals["unsettled"], 1)
	r.agrees()
}

func TestAnInheritedOrderIsNeverSentAndALateFillIsBooked(t *testing.T) {
	// The first executor freezes with its request on the way, and that lands long after the second has given it up.
	r := newRig(t, "oanda")
	arrived := make(chan bool)
	thaw := make(chan bool)
	r.interceptNext(func(_ *http.Request, serve carryOut) (int, []byte) {
		close(arrived)
		<-thaw
		return serve()
	})
	r.order(1.1, long)
	<-arrived
	r.restart()
	r.awaitEntries(trading.Rejected, 1)
	close(thaw)
	r.awaitEntries(trading.Moved, 2)
	r.agrees()
	r.bar(1.101, flatten)
	Equal(t, r.outcome(), []string{
		"unknown inherited", "rejection lapsed", "open buy 0.1 1.1001 late", "close buy 0.1 1.101 agent",
	})
	r.agrees()

	// One that was committed and never sent lapses too.
	r.takeBar(1.101, long)
	r.ledger = append(r.ledger, r.books.Ledger...)
	r.restart()
	r.agrees()
	Equal(t, r.outcome()[4:], []string{"unknown inherited", "rejection lapsed"})

	// An owner that wakes after its order has expired does not send it.
	r.takeBar(1.101, long)
	r.commit(time.Now().Add(-2 * time.Second))
	r.agrees()
	r.fake.Do(func(s *servers.OANDAState) { Equal(t, len(s.Orders), 1) })
}

func TestARestoredLedgerUsesNoTicketAgain(t *testing.T) {
	r := newRig(t, "oanda")
	r.bar(1.1, long)
	r.cancelOrders("INSUFFICIENT_MARGIN")
	r.bar(1.1, aim(0.81, 700, 500))
	r.ledger = nil
	r.rows = nil
	r.restart()
	r.awaitEntries(trading.Rejected, 1)
	Equal(t, r.outcome(), []string{"open buy 0.1 1.1001 late", "rejection insufficient_margin"})
	Equal(t, r.Account.Tickets, 2)
	r.restart()
}

func TestADifferenceHaltsTheSeriesAndSaysWhatItIs(t *testing.T) {
	type trades = []*servers.OANDATrade
	for cause, meddle := range map[string]func(only servers.OANDATrade) trades{
		"the ledger has trade 3 of 0.1 lots, and the broker does not": func(servers.OANDATrade) trades { return nil },
		"trade 3 is 0.1 lots in the ledger, and 0.07 at the broker": func(only servers.OANDATrade) trades {
			only.Units = 7000
			return trades{&only}
		},
		"trade 3 has no stop at the broker": func(only servers.OANDATrade) trades {
			only.Stop = 0
			return trades{&only}
		},
		"the broker has trade 99 of 0.1 lots, and the ledger does not": func(only servers.OANDATrade) trades {
			twin := only
			twin.ID = "99"
			return trades{&only, &twin}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t, "oanda")
			r.bar(1.1, long)
			r.stop()
			r.fake.Meddle(func(all trades) trades { return meddle(*all[0]) })
			r.restart()
			r.awaitEntries(trading.Halted, 1)
			Equal(t, r.detail().Halts, []string{"EURUSD:H1: " + cause})
			r.order(1.1, aim(1, 800, 500))
			Equal(t, r.Refusals["halted"], 1)
		})
	}
}

func TestOnlyItsOwnTradesAreTouchedAndEveryChargeIsBooked(t *testing.T) {
	r := newRig(t, "oanda")
	r.bar(1.1, long)
	r.fake.Finance(0.37)
	r.fake.PayDividend(0.12)
	r.fake.Do(func(s *servers.OANDAState) { s.GuaranteeFee = 0.5 })
	foreign := servers.OANDATrade{ID: "1000", Instrument: "EUR_USD", Units: 5000, Price: 1.05}
	r.fake.Meddle(func(all []*servers.OANDATrade) []*servers.OANDATrade { return append(all, new(foreign)) })
	r.command(bus.CloseAll)
	r.agrees()
	Equal(t, Must(r.kind.CloseAll(t.Context(), r.access, r.run))(t), 0)
	Equal(t, r.fake.Trades(), []servers.OANDATrade{foreign})
	closed := only(r.ledger, trading.Closed)[0]
	got := []string{closed.Swap.String(), closed.Commission.String(), closed.Spread.String(), closed.Profit.String()}
	Equal(t, got, []string{"-0.25", "-0.50", "-1.00", "-1.75"})
	Equal(t, r.detail().Halts, []string{byOperator})
}

func TestAnExpiredTokenStopsOrdersUntilItIsReplaced(t *testing.T) {
	r := newRig(t, "oanda")
	r.fake.Do(func(s *servers.OANDAState) { s.Token = "a-new-token" })
	r.until("the warning", func() bool { return strings.Contains(r.detail().Describe(time.Now()), "unauthorized") })
	r.bar(1.1, long)
	t.Setenv("BARCAST_OANDA_TOKEN", "a-new-token")
	r.until("the broker", func() bool { return r.detail().Warnings == nil })
	r.bar(1.1, long)
	Equal(t, r.outcome(), []string{"rejection unreachable", "open buy 0.1 1.1001"})
}
