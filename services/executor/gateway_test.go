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

type serve = func() (int, []byte)

// next stands before the next request that acts on the account.
func (r *rig) next(intercept func(*http.Request, serve) (int, []byte)) {
	var used atomic.Bool
	r.fake.Do(func(s *servers.OANDAState) {
		s.Intercept = func(request *http.Request, serve serve) (int, []byte) {
			if request.Method == http.MethodGet || used.Swap(true) {
				return serve()
			}
			return intercept(request, serve)
		}
	})
}

func (r *rig) has(kind trading.EntryKind) func() bool {
	return func() bool { return len(only(r.ledger, kind)) > 0 }
}

// agrees wants the broker's money to be the ledger's, and no order to have come twice.
func (r *rig) agrees() {
	r.Helper()
	r.settled()
	r.fake.Do(func(s *servers.OANDAState) {
		Equal(r, trading.MoneyOf(s.Balance-40000), r.Account.Balance)
		for _, count := range s.Orders {
			Equal(r, count, 1)
		}
	})
}

func TestWhatBecomesOfAnOrder(t *testing.T) {
	const filled, unknown = "open buy 0.1 1.1001", "unknown no_answer"
	answer := func(carriedOut bool, status int) func(*rig) {
		return func(r *rig) {
			r.next(func(request *http.Request, serve serve) (int, []byte) {
				if carriedOut {
					serve()
				}
				if status < 0 {
					<-request.Context().Done()
				}
				return max(status, 0), nil
			})
		}
	}
	state := func(change func(*servers.OANDAState)) func(*rig) { return func(r *rig) { r.fake.Do(change) } }
	for name, c := range map[string]struct {
		arrange func(*rig)
		want    []string
	}{
		"filled, and the answer is a 500":  {answer(true, 500), []string{unknown, filled}},
		"filled, and the connection drops": {answer(true, 0), []string{unknown, filled}},
		"filled, and no answer comes":      {answer(true, -1), []string{filled}},
		"lost with a 503":                  {answer(false, 503), []string{unknown, "rejection lapsed"}},
		"lost in a time-out":               {answer(false, -1), []string{unknown, "rejection lapsed"}},
		"over the rate limit":              {answer(false, 429), []string{"rejection rate_limited"}},
		"a closed market":                  {state(func(s *servers.OANDAState) { s.Cancel = "MARKET_HALTED" }), []string{"rejection market_halted"}},
		"refused margin":                   {state(func(s *servers.OANDAState) { s.Cancel = "INSUFFICIENT_MARGIN" }), []string{"rejection insufficient_margin"}},
		"the price has run away": {func(r *rig) {
			r.next(func(_ *http.Request, serve serve) (int, []byte) { r.quote(1.103); return serve() })
		}, []string{"rejection bounds_violation"}},
		"cancelled, and the answer is lost": {func(r *rig) {
			answer(true, 502)(r)
			r.fake.Do(func(s *servers.OANDAState) { s.Cancel = "MARKET_HALTED" })
		}, []string{unknown, "rejection market_halted"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "oanda")
			r.fake.Do(func(s *servers.OANDAState) { s.Lag, s.Duplicates, s.Silent = 500*time.Millisecond, true, true })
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
	r.next(func(*http.Request, serve) (int, []byte) { return 500, nil })
	r.order(1.1, short)
	r.until("the doubt", r.has(trading.Rejected))
	r.order(1.1, short)
	r.settled()
	Equal(t, r.outcome()[1:], []string{"unknown no_answer", "rejection unsettled", "rejection lapsed"})
	Equal(t, r.Refusals["unsettled"], 1)
	r.bar(1.1, want(-0.51, 800, 500))
	Equal(t, r.outcome()[4:], []string{"close buy 0.1 1.1 agent", "open sell 0.1 1.1"})
	r.agrees()
}

func TestAnInheritedOrderIsNeverSentAndALateFillIsBooked(t *testing.T) {
	// The first executor freezes with its request on the way, and that lands long after the second has given it up.
	r, arrived, thaw := newRig(t, "oanda"), make(chan bool), make(chan bool)
	r.next(func(_ *http.Request, serve serve) (int, []byte) {
		close(arrived)
		<-thaw
		return serve()
	})
	r.order(1.1, long)
	<-arrived
	r.stop()
	r.boot()
	r.until("the lapse", r.has(trading.Rejected))
	close(thaw)
	r.until("the fill", r.has(trading.Opened))
	r.bar(1.101, flatten)
	Equal(t, r.outcome(), []string{"unknown inherited", "rejection lapsed", "open buy 0.1 1.1001 late", "close buy 0.1 1.101 agent"})
	r.agrees()

	// One that was committed and never sent lapses too.
	r.ledger = append(r.ledger, r.take(1.101, long)...)
	r.stop()
	r.boot()
	r.agrees()
	Equal(t, r.outcome()[4:], []string{"unknown inherited", "rejection lapsed"})

	// An owner that wakes after its order has expired does not send it.
	added := r.take(1.101, long)
	r.ledger, r.gateway.decided = append(r.ledger, added...), time.Now().Add(-2*time.Second)
	r.gateway.dispatch(added)
	r.agrees()
	r.fake.Do(func(s *servers.OANDAState) { Equal(t, len(s.Orders), 1) })
}

func TestADifferenceHaltsTheSeriesAndSaysWhatItIs(t *testing.T) {
	type trades = []*servers.OANDATrade
	for cause, meddle := range map[string]func(trades) trades{
		"the ledger has trade 3 of 0.1 lots, and the broker does not":  func(trades) trades { return nil },
		"trade 3 is 0.1 lots in the ledger, and 0.07 at the broker":    func(all trades) trades { all[0].Units = 7000; return all },
		"trade 3 has no stop at the broker":                            func(all trades) trades { all[0].Stop = 0; return all },
		"the broker has trade 99 of 0.1 lots, and the ledger does not": func(all trades) trades { twin := *all[0]; twin.ID = "99"; return append(all, &twin) },
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t, "oanda")
			r.bar(1.1, long)
			r.stop()
			r.fake.Meddle(meddle)
			r.boot()
			r.until("the halt", r.has(trading.Halted))
			Equal(t, r.detail(nil).Halts, []string{"EURUSD:H1: " + cause})
			r.order(1.1, want(1, 800, 500))
			Equal(t, r.Refusals["halted"], 1)
		})
	}
}

func TestOnlyItsOwnTradesAreTouchedAndSwapIsBooked(t *testing.T) {
	r := newRig(t, "oanda")
	r.bar(1.1, long)
	r.fake.Finance(0.37)
	foreign := servers.OANDATrade{ID: "1000", Instrument: "EUR_USD", Units: 5000, Price: 1.05}
	r.fake.Meddle(func(all []*servers.OANDATrade) []*servers.OANDATrade { return append(all, new(foreign)) })
	r.tell(bus.CloseAll)
	r.agrees()
	Equal(t, r.fake.Trades(), []servers.OANDATrade{foreign})
	closed := only(r.ledger, trading.Closed)[0]
	Equal(t, []string{closed.Swap.String(), closed.Spread.String(), closed.Profit.String()}, []string{"-0.37", "-1.00", "-1.37"})
	Equal(t, r.detail(nil).Halts, []string{byOperator})
}

func TestAnExpiredTokenStopsOrdersUntilItIsReplaced(t *testing.T) {
	r := newRig(t, "oanda")
	r.fake.Do(func(s *servers.OANDAState) { s.Token = "a-new-token" })
	r.gateway.urge()
	r.until("the warning", func() bool { return strings.Contains(r.detail(r.gateway).Describe(time.Now()), "unauthorized") })
	r.bar(1.1, long)
	t.Setenv("BARCAST_OANDA_TOKEN", "a-new-token")
	r.until("the broker", func() bool { return r.detail(r.gateway).Warnings == nil })
	r.bar(1.1, long)
	Equal(t, r.outcome(), []string{"rejection unreachable", "open buy 0.1 1.1001"})
}
