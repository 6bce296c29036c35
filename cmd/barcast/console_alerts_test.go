package main

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
)

// slack stands in for a webhook.
type slack struct {
	testing.TB
	refuses atomic.Bool

	mutex sync.Mutex
	taken string
	// beforeAnswering, if set, is called once, with the next message taken and not yet answered.
	beforeAnswering func()
}

func startAlertingConsole(in *installation) (*consoleProcess, *slack) {
	hook := &slack{TB: in}
	server := httptest.NewServer(hook)
	in.Cleanup(server.Close)
	return startConsole(in, "--alert-webhook-file", secretFile(in, server.URL+"/T0/hush")), hook
}

func (s *slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var message struct{ Text string }
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil || s.refuses.Load() {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	s.taken += message.Text + "\n"
	if s.beforeAnswering != nil {
		s.beforeAnswering()
		s.beforeAnswering = nil
	}
}

func (s *slack) heard() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.taken
}

// hearsOnce waits for a text, and wants it to have come no more than once.
func (s *slack) hearsOnce(text string) {
	s.Helper()
	servers.Eventually(s, "the alert "+text, func() bool { return strings.Contains(s.heard(), text) })
	if strings.Count(s.heard(), text) != 1 {
		s.Errorf("%q came more than once:\n%s", text, s.heard())
	}
}

// stormAfter is a market whose moves, after some calm bars, grow by a twentieth with every bar.
func stormAfter(calm int) []market.Bar {
	const stormy, growth, volatility = 100, 1.05, 0.0004
	bars := simulate.Market{Bars: calm + stormy, Seed: 1, Volatility: volatility}.Generate()
	price := bars[calm].Open
	for i := range stormy {
		bar := &bars[calm+i]
		move := math.Copysign(volatility*math.Pow(growth, float64(i)), bar.Close-bar.Open)
		bar.Open = price
		price = math.Round(1e5*price*math.Exp(move)) / 1e5
		bar.Close = price
		bar.High = max(bar.Open, price)
		bar.Low = min(bar.Open, price)
	}
	return bars
}

func TestDriftAndAFailedStageAreShownAndToldOnce(t *testing.T) {
	t.Parallel()
	const calm = 600
	in := startInstallation(t)
	c, hook := startAlertingConsole(in)
	bars := stormAfter(calm)
	in.follow("live", save(t, "bars", bars[:calm]), "--symbol", "<!channel>", "--model", "naive")
	in.awaitBars("live", calm)
	page := newTab(t, c.url())
	page.open(c.url())
	page.shows("#runs", "running")
	page.shows("#attention", "Nothing needs attention")

	in.do("ingest", save(t, "bars", bars), "--symbol", "<!channel>")
	page.shows("#attention", "The bands of <!channel>:H1 at horizon 1 no longer hold what they claim.")
	page.shows("#runs", "livedrift")
	const drifts = "ALERT, barcast run live: The bands of &lt;!channel&gt;:H1"
	hook.hearsOnce(drifts)
	page.fitsInBothThemes()
	page.click("#attention a")
	page.shows("#about", "drift")
	page.use(phone)

	// A stage whose snapshots are all damaged fails. It goes on once they are back from a backup.
	in.awaitBars("live", len(bars))
	live := in.find("live")
	page.outage.Store(true)
	in.stop()
	backup := in.backUp()
	snapshots := in.snapshots(live.Topic(bus.Features, live.Series[0].Series))
	for _, key := range snapshots {
		Check(t, in.store.Put(t.Context(), key, []byte("damaged")))
	}
	in.start()
	page.shows("#attention li", "The stage features <!channel>:H1 has failed")
	page.recovers()
	page.shows("#attention", "Needs attention: 2")
	page.shows("#stages tbody tr", "is corrupt")
	hook.hearsOnce("ALERT, barcast run live: The stage features &lt;!channel&gt;:H1 has failed")
	page.fitsInBothThemes()
	for _, key := range snapshots {
		Check(t, in.store.Put(t.Context(), key, Must(backup.Get(t.Context(), key))(t)))
	}
	page.use(phone)
	page.confirm("[data-action=retry]", "failures cleared: 1")
	page.shows("#log", "retry")
	page.shows("#about", "drift")
	hook.hearsOnce("Ended, barcast run live: The stage features &lt;!channel&gt;:H1 has failed")
	hook.hearsOnce(drifts)
}

func TestADeadFeedIsShownAndToldOnce(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	c, hook := startAlertingConsole(in)
	// The console is told to stop while its first alert is on its way.
	hook.mutex.Lock()
	hook.beforeAnswering = func() {
		Check(t, c.Process.Signal(syscall.SIGTERM))
		servers.Eventually(t, "the console's port to close", func() bool { return !c.isListening() })
	}
	hook.mutex.Unlock()
	bars := aroundNow(310, 0, 3600)
	in.do("ingest", save(t, "BTCUSD", bars[:300]), "--timezone", "UTC")
	in.do("trade", "BTCUSD:H1", "--model", "naive")
	const dead = "barcast run paper: BTCUSD:H1 has had no bar since"
	hook.hearsOnce("ALERT, " + dead)
	Check(t, c.Wait())
	c.launch()

	page := newTab(t, c.url())
	page.open(c.url())
	page.shows("#attention", "dead feedpaperBTCUSD:H1 has had no bar since "+onPage(market.Stamp(bars[300].Time)))
	page.fitsInBothThemes()
	page.open(c.url() + "/runs/paper/report")
	page.shows("#price .legend", "There is no bar of BTCUSD:H1 to show yet.")
	page.open(c.url())
	in.do("ingest", save(t, "BTCUSD", bars), "--timezone", "UTC")
	page.shows("#attention", "Nothing needs attention")
	hook.hearsOnce("Ended, " + dead)
	hook.hearsOnce("ALERT, " + dead)
}

func TestAMismatchWithTheBrokerIsShownAndToldOnce(t *testing.T) {
	o := startAtOANDA(t)
	address := strings.TrimPrefix(os.Getenv("BARCAST_NATS"), "nats://")
	in := &installation{TB: t, address: address, store: store.Directory(os.Getenv("BARCAST_STORE"))}
	c, hook := startAlertingConsole(in)
	barcast(t, with(tradeAtOANDA, holding...)...)
	page := newTab(t, c.url())
	page.open(c.url())
	page.click("#runs a")
	page.shows("#positions", "EURUSD:S2")
	setStop := func(price float64) {
		o.fake.Meddle(func(trades []*servers.OANDATrade) []*servers.OANDATrade {
			trades[0].Stop = price
			return trades
		})
	}
	stop := o.fake.Trades()[0].Stop

	setStop(0)
	page.shows("#attention", "mismatchThe broker differs on EURUSD:S2: trade")
	page.shows("#attention", "has no stop at the broker")
	const differs = "barcast run oanda: The broker differs on EURUSD:S2"
	hook.hearsOnce("ALERT, " + differs)
	page.fitsInBothThemes()
	page.click("h1 a")
	page.shows("#runs", "oandamismatch")
	page.click("#attention a")
	page.shows("#about", "mismatch")
	page.use(phone)

	setStop(stop)
	page.confirm("[data-action=resume]", "Done")
	hook.hearsOnce("Ended, " + differs)
	page.confirm("[data-action=close_all]", " 0 open")
	o.checkFlat()
	hook.hearsOnce("ALERT, " + differs)
	Omits(t, c.ask("/api/runs/oanda", "")+c.ask("/runs/oanda/report", "")+hook.heard(), servers.OANDAToken)
}
