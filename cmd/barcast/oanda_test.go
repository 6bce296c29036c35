package main

import (
	"bytes"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// atOANDA is the six services, each a process, with a new bar of EURUSD every two seconds and a fake OANDA.
type atOANDA struct {
	*testing.T
	fake      *servers.OANDA
	bus       *bus.Bus
	processes map[string]*process
}

var tradeAtOANDA = eagerly("trade", "EURUSD:S2", "--broker", "oanda", "--oanda-account", servers.OANDAAccount,
	"--order-expiry", "1", "--order-settle", "1", "--price-bound", "100")

func startAtOANDA(t *testing.T) atOANDA {
	const past, seconds = 300, 2
	o := atOANDA{T: t, fake: servers.StartOANDA(t)}
	urls := servers.StartNATS(t, 1).URLs
	t.Setenv("BARCAST_NATS", urls)
	t.Setenv("BARCAST_STORE", t.TempDir())
	t.Setenv("BARCAST_OANDA_URL", o.fake.URL)
	o.processes = launchServices(t)
	o.bus = Must(bus.Connect(t.Context(), settings.Bus{NATS: urls}))(t)
	t.Cleanup(o.bus.Close)
	js := jetStream(t)
	bars := aroundNow(past, 300, seconds)
	barcast(t, "ingest", save(t, "EURUSD", bars[:past]), "--timezone", "UTC")
	go func() {
		for _, bar := range bars[past:] {
			if retry.Sleep(t.Context(), time.Until(time.Unix(bar.Time+seconds, 0))) != nil {
				return
			}
			o.fake.Quote("EUR_USD", bar.Close, bar.Close+0.00001)
			message, _ := wire.Bars.Encode(nil, []market.Bar{bar})
			_, _ = js.Publish(t.Context(), "barcast-bars.EURUSD.S2", message) // A lost one is a gap in the market.
		}
	}()
	return o
}

// The moments in an order's life at which a test kills the executor.
const (
	requestLost = "with the request on its way, which is then lost"
	unanswered  = "with the request carried out, and unanswered"
	readingFill = "while it reads the fill from the history"
	fillBooked  = "once it has booked the fill"
)

// killExecutor does so at a moment in the life of the next request with some method, and starts another.
func (o atOANDA) killExecutor(method, moment string) {
	victim := o.processes["executor"]
	dead := make(chan bool)
	kill := func() {
		_ = victim.Process.Kill() // It is waited for below.
		close(dead)
	}
	var sent, struck atomic.Bool
	intercept := func(r *http.Request, serve func() (int, []byte)) (status int, reply []byte) {
		isOrder := r.Method == method && !sent.Swap(true)
		if !isOrder || moment != requestLost {
			status, reply = serve()
		}
		due := isOrder
		if moment == readingFill || moment == fillBooked {
			isHistory := bytes.Contains(reply, []byte(`"transactions":[`))
			due = sent.Load() && isHistory && bytes.Contains(reply, []byte("ORDER_FILL"))
		}
		if !due || struck.Swap(true) {
			return status, reply
		}
		if moment == fillBooked {
			time.AfterFunc(100*time.Millisecond, kill)
			return status, reply
		}
		kill()
		return 0, nil
	}
	o.fake.Do(func(s *servers.OANDAState) { s.Intercept = intercept })
	select {
	case <-dead:
	case <-time.After(2 * time.Minute):
		o.Fatalf("no %s came:\n%s", method, barcast(o, "status"))
	}
	victim.kill()
	o.processes["executor"] = launch(o, "serve", "executor")
}

// checkFlat wants the run halted with nothing open, and the broker's money to be the ledger's.
func (o atOANDA) checkFlat() {
	account := Must(executor.ReadAccount(o.Context(), o.bus, bus.Run{Name: "oanda"}))(o)
	Contains(o, account.Describe(time.Now()), " 0 open", "HALTED: operator")
	Equal(o, account.Orders, nil)
	Equal(o, o.fake.Trades(), nil)
	o.fake.Do(func(s *servers.OANDAState) {
		Equal(o, account.Balance, trading.MoneyOf(s.Balance-40000))
		Equal(o, slices.Max(slices.Collect(maps.Values(s.Orders))), 1)
	})
}

func TestAKilledExecutorLosesAndDoublesNoOrder(t *testing.T) {
	o := startAtOANDA(t)
	barcast(t, tradeAtOANDA...)
	second := with(tradeAtOANDA, "--name", "second")
	refused(t, "run oanda holds the account", second...)
	refused(t, "may be used without the risk limits", with(second, "--preset", "published")...)
	refused(t, "only `barcast trade` uses a real broker", append([]string{"replay"}, tradeAtOANDA[1:]...)...)

	o.fake.Do(func(s *servers.OANDAState) { s.Lag = 100 * time.Millisecond })
	for _, method := range []string{http.MethodPost, http.MethodPut} {
		for _, moment := range []string{requestLost, unanswered, readingFill, fillBooked} {
			o.killExecutor(method, moment)
		}
	}
	count := func(kind trading.EntryKind) int { return len(ofKind(t, o.bus, "oanda", kind)) }
	opened := count(trading.Opened)
	servers.Eventually(t, "another position", func() bool { return count(trading.Opened) > opened })
	barcast(t, "halt", "oanda", "--close")
	o.checkFlat()
	var changes int
	o.fake.Do(func(s *servers.OANDAState) { changes = s.Changes })
	AtMost(t, "the requests that changed the account", changes, count(trading.Ordered)+count(trading.Retried))
	AtLeast(t, "the positions opened", count(trading.Opened), 4)
	AtLeast(t, "the orders in doubt", count(trading.Unknown), 4)
	Equal(t, count(trading.Closed), count(trading.Opened))
	barcast(t, "report", "oanda", "--out", t.TempDir())
	barcast(t, "runs", "cancel", "oanda")
	barcast(t, second...)
}

func TestPositionsCanBeClosedWhateverElseHasFailed(t *testing.T) {
	o := startAtOANDA(t)
	barcast(t, with(tradeAtOANDA, "--time-exit=false", "--stop-atr", "20", "--target-atr", "20")...)
	awaitPosition := func() {
		servers.Eventually(t, "a position", func() bool {
			account := Must(executor.ReadAccount(t.Context(), o.bus, bus.Run{Name: "oanda"}))(t)
			return account.Unknown == "" && len(account.Positions) == 1
		})
	}

	// With no calibrator, the executor closes the position itself.
	awaitPosition()
	o.processes["calibrator"].kill()
	barcast(t, "halt", "--close")
	o.checkFlat()
	launch(t, "serve", "calibrator")
	barcast(t, "resume", "oanda")

	// With no executor and no store, the command goes to the broker.
	awaitPosition()
	o.processes["executor"].kill()
	noStore := filepath.Join(t.TempDir(), "missing")
	said := barcast(t, "halt", "--close", "--store", noStore)
	Contains(t, said, "no trade is left at the broker. Closed from here: 1")
	Equal(t, o.fake.Trades(), nil)
	Contains(t, barcast(t, "status", "oanda", "--store", noStore), "UNKNOWN: its executor has stopped", "last known: ")
	Omits(t, barcast(t, "status", "oanda", "--json"), `"equity"`)

	// The next executor books that closing, and stays halted.
	launch(t, "serve", "executor")
	servers.Eventually(t, "the closing to be booked", func() bool {
		return !Must(executor.ReadAccount(t.Context(), o.bus, bus.Run{Name: "oanda"}))(t).Exposed()
	})
	o.checkFlat()
}
