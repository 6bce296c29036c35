package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
)

// A consoleProcess is `barcast console` on an installation.
type consoleProcess struct {
	*installation
	*process
	port string
	args []string
}

func startConsole(in *installation, args ...string) *consoleProcess {
	c := &consoleProcess{installation: in, port: fmt.Sprint(servers.FreePorts(in, 1)[0]), args: args}
	c.launch()
	return c
}

func (c *consoleProcess) url() string { return "http://127.0.0.1:" + c.port }

func (c *consoleProcess) launch() {
	c.process = launch(c.TB, c.connected(with([]string{"console", "--http", c.port}, c.args...)...)...)
	c.awaitListening()
}

func (c *consoleProcess) awaitListening() { servers.Eventually(c.TB, "the console", c.isListening) }

func (c *consoleProcess) isListening() bool {
	response, err := http.Get(c.url() + "/livez")
	if err != nil {
		return false
	}
	return response.Body.Close() == nil
}

// ask gives an answer's status and body as one text. A request with a body is a POST. Headers are names and values.
func (c *consoleProcess) ask(path, body string, headers ...string) string {
	reader := strings.NewReader(body)
	request := Must(http.NewRequestWithContext(c.Context(), http.MethodGet, c.url()+path, reader))(c.TB)
	if body != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response := Must(http.DefaultClient.Do(request))(c.TB)
	defer response.Body.Close()
	return response.Status + " " + string(Must(io.ReadAll(response.Body))(c.TB))
}

func secretFile(t testing.TB, secret string) string {
	path := filepath.Join(t.TempDir(), "secret")
	Check(t, os.WriteFile(path, []byte(secret+"\r\n"), 0o600))
	return path
}

// recovers waits until the page is up to date by itself. Requests from the outage may still fail after that, so it then
// loads the page again, and only from there on do errors count.
func (p tab) recovers() {
	p.Helper()
	p.shows("#link", "up to date")
	p.open(p.text("location.href"))
	p.outage.Store(false)
}

// confirm gives a command in the page's dialogue, and waits for its outcome.
func (p tab) confirm(selector, outcome string) {
	p.Helper()
	p.click(selector)
	p.click("#proceed")
	p.shows("#outcome", outcome)
	p.click("#cancel")
}

func TestTheConsoleFollowsAndCommandsARun(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	c, hook := startAlertingConsole(in)
	page := newTab(t, c.url())
	page.open(c.url())
	page.shows("#attention", "Nothing needs attention")

	bars := edgeBars(1500, 1)
	count := 1400
	feed := func(more int) {
		count += more
		in.do("ingest", save(t, "bars", bars[:count]), "--symbol", markup)
	}
	feed(0)
	in.do("replay", markup+":H1", "--name", "live", "--follow", "--model", "drift", "--horizons", "1,50",
		"--trade-horizon", "50", "--calibrate=false", "--min-z", "0", "--stop-atr", "30", "--target-atr", "30",
		"--trade-from", market.Stamp(bars[count-5].Time))
	page.shows("#runs", markup)
	page.fitsInBothThemes()
	page.click("#runs a")
	showsLastBar := func() { page.await(find("#price")+"?.dataset.lastBar", market.Stamp(bars[count-1].Time)) }
	showsLastBar()
	feed(1)
	showsLastBar()
	page.shows("#price .legend", fmt.Sprintf("close %.5f", bars[count-1].Close))
	checkTheFan(page, in, bars[count-1])
	page.shows("#signal", "Not traded. A position is already open.")
	page.shows("#risk", "Loss if every stop is met")
	held := in.account("live").Positions[0]
	page.shows("#positions", markup)
	Contains(t, strings.Join(page.labels("price"), "|"), fmt.Sprintf("stop %.5f", held.Stop))
	page.shows("#equity .legend", "equity")
	page.drew("equity", 2000)
	page.fitsInBothThemes()

	page.use(phone)
	page.click("[data-action=halt]")
	page.click("#cancel")
	Equal(t, c.ask("/api/runs/live/commands", ""), "200 OK []\n")
	hook.refuses.Store(true)
	page.confirm("[data-action=halt]", "HALTED: operator")
	page.shows("#attention", "Trading is halted (operator)")
	const halted = "ALERT, barcast run live: Trading is halted"
	page.click("h1 a")
	page.shows("#attention", "Alerts are held up, and will be tried again: the webhook answered with status 500")
	Omits(t, c.ask("/api/overview", ""), "hush")
	hook.refuses.Store(false)
	hook.hearsOnce(halted)
	page.shows("#attention", "Needs attention: 1")
	page.click("#attention a")
	showsLastBar()
	servers.Eventually(t, "its record", func() bool { return len(Must(in.store.List(t.Context(), "console"))(t)) == 2 })

	// The page gets over a restart of the console, and one of NATS.
	page.outage.Store(true)
	Check(t, c.Process.Signal(syscall.SIGTERM))
	Check(t, c.Wait())
	Contains(t, c.stderr.String(), `"run":"live","action":"halt"`, "status 500")
	Omits(t, c.stderr.String()+c.stdout.String(), "hush")
	page.shows("#lost", "The console does not answer")
	feed(1)
	c.launch()
	showsLastBar()
	in.stop()
	page.shows("#lost", "NATS does not answer")
	in.start()
	feed(1)
	showsLastBar()
	page.recovers()
	page.shows("#attention", "Needs attention: 1halted")

	page.confirm("[data-action=close_all]", " 0 open")
	page.shows("#trades", "operator")
	page.confirm("[data-action=resume]", "Done")
	Equal(t, in.account("live").Halts, nil)
	page.shows("#log", "close all")
	hook.hearsOnce("Ended, barcast run live: Trading is halted")
	hook.hearsOnce(halted)
	page.use(desk)
	feed(1)
	page.shows("#signal", "Traded. The policy ordered to")
	page.shows("#orders tbody", "openits fill")
	Equal(t, page.text("document.images.length"), "0")

	page.click("#report")
	page.shows("#verdict", "This run has not ended")
	page.shows("#price .legend", markup)
	page.outage.Store(true)
	page.do(chromedp.Navigate(c.url() + "/runs/" + url.PathEscape(markup)))
	page.shows("#lost", "there is no run")
	page.shows("#name", markup)
	Equal(t, page.text("document.images.length"), "0")
}

// checkTheFan wants the chart to show, ahead of the last bar, what `barcast forecast` says.
func checkTheFan(page tab, in *installation, last market.Bar) {
	var forecasts []report.Prediction
	Check(page, json.Unmarshal([]byte(in.do("forecast", "--run", "live", "--json")), &forecasts))
	furthest := forecasts[len(forecasts)-1]
	closes := Must(time.Parse(time.RFC3339, furthest.TargetTime))(page).Add(time.Hour)
	page.await(find("#price")+".dataset.fanFrom", market.Stamp(last.Time))
	page.mouse("price", chromedp.MouseMoved, 0.9, 0)
	page.shows("#price .legend", "close at horizon 50, at "+onPage(market.Stamp(closes.Unix())))
	page.shows("#price .legend", fmt.Sprintf("97.5%% %.5f", furthest.Quantiles["0.975"]))
	page.shows("#signal", fmt.Sprintf("the traded horizon of 50 is %.5f", furthest.Quantiles["0.5"]))
}

func TestATrainingsCurveGrowsOnItsPage(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	c := startConsole(in)
	page := newTab(t, c.url())
	page.open(c.url())
	page.use(phone)
	// The training is scored at every tenth of its steps, and the test ends it after the first or so.
	file := save(t, "EURUSD", edgeBars(1500, 1))
	launch(t, in.connected("train", file, "--model", "ginar-tiny", "--batch", "16", "--steps", "100000")...)
	page.shows("#trainings", "running")
	page.click("#trainings a")
	scores := find("#training") + "?.dataset.scores"
	page.await(scores+" > 0", "true")
	page.await(scores+" > "+page.text(scores), "true")
	page.shows("#about", "running")
	in.do("runs", "cancel", page.text(find("#name")+".textContent"))
	page.shows("#about", "cancelled")
	page.drew("training", 2000)
	page.fitsInBothThemes()
}

func TestTheConsolePromotesAndRollsBack(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	c := startConsole(in)
	in.do("ingest", save(t, "EURUSD", edgeBars(1500, 1)))
	training := []string{"train", "EURUSD:H1", "--model", "ginar-tiny", "--steps", "20", "--train-until", "2021-03-15"}
	first := strings.TrimSpace(in.do(training...))
	second := strings.TrimSpace(in.do(with(training, "--seed", "2")...))
	in.do("replay", "EURUSD:H1", "--name", "live", "--follow", "--checkpoint", first)

	page := newTab(t, c.url())
	page.open(c.url() + "/runs/live")
	page.shows("#checkpoints tbody tr", first+"in use")
	for _, s := range []screen{desk, phone} {
		page.use(s)
		page.confirm("[data-action=promote]", second+" is used from the next bar")
		page.shows("#checkpoints tbody tr", second+"in use")
		page.confirm("[data-action=roll_back]", first+" is used from the next bar")
		page.shows("#checkpoints tbody tr", first+"in use")
	}
	page.shows("#log", "promote")
	page.shows("#log", "roll back")
	page.drew("training", 2000)
	folder := filepath.Join(string(in.store), "checkpoints", second)
	byFolder := fmt.Sprintf(`{"action": "promote", "confirm": "live", "checkpoint": %q}`, folder)
	Contains(t, c.ask("/api/runs/live/commands", byFolder), "422", "the store has no checkpoint")

	// A page that is left open shows the next run of that name, and nothing of this one.
	page.outage.Store(true)
	in.do("runs", "cancel", "live")
	in.do("runs", "delete", "live", "--yes")
	page.shows("#lost", "there is no run")
	in.do("replay", save(t, "GBPUSD", edgeBars(300, 2)), "--name", "live", "--follow", "--model", "naive")
	page.shows("#price .legend", "GBPUSD:H1 2021")

	// So does one that was hidden while the name changed hands.
	const hide = `void Object.defineProperty(document, "hidden", {value: %v, configurable: true})`
	page.text(fmt.Sprintf(hide, true))
	time.Sleep(2 * time.Second) // Each repeated read takes its last turn.
	in.do("runs", "delete", "live", "--yes")
	in.do("replay", save(t, "USDCHF", edgeBars(300, 3)), "--name", "live", "--follow", "--model", "naive")
	page.text(fmt.Sprintf(hide, false))
	page.text(`document.dispatchEvent(new Event("visibilitychange"))`)
	page.shows("#price .legend", "USDCHF:H1 2021")
}

func TestTheConsolesGuards(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	in.do("replay", save(t, "EURUSD", edgeBars(300, 1)), "--name", "live", "--follow", "--model", "naive")
	in.awaitBars("live", 300)
	const commands = "/api/runs/live/commands"
	const halt = `{"action": "halt", "confirm": "live"}`

	open := startConsole(in)
	Contains(t, open.ask("/api/overview", ""), "200 OK", `"name":"live"`)
	Contains(t, open.ask("/api/runs/live/bars?most=2", ""), `"first":298,"next":300`)
	Contains(t, open.ask("/api/runs/live/bars?from=300&wait=1", ""), `"next":300`, `"bars":[]`)
	Contains(t, open.ask("/api/runs/live/bars?from=9999&most=5", ""), `"first":295`)
	Contains(t, open.ask("/api/runs/live/bars?most=many", ""), "422", "most must be a whole number")
	Contains(t, open.ask("/api/runs/gone/account", ""), "404", "there is no run")
	for _, headers := range [][]string{
		{"Origin", "http://other.example"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
		{"Host", "other.example:" + open.port},
	} {
		Contains(t, open.ask("/api/overview", "", headers...), "403")
		Contains(t, open.ask(commands, halt, headers...), "403")
	}
	Contains(t, open.ask(commands, halt, "Content-Type", "text/plain"), "400")
	Contains(t, open.ask(commands, `{"action": "halt"}`), "400", "confirm")
	Contains(t, open.ask(commands, `{"action": "sell", "confirm": "live"}`), "400", "is none of close_all, halt")
	checkAnotherSiteIsKeptOut(t, open)

	const token = "0123456789abcdef"
	guarded := startConsole(in, "--console-token-file", secretFile(t, token), "--read-only")
	for _, path := range []string{"/", "/api/overview", "/runs/live/report", "/assets/run.js"} {
		Contains(t, guarded.ask(path, ""), "401")
		Contains(t, guarded.ask(path, "", "Authorization", "Bearer "+token[1:]), "401")
		Contains(t, guarded.ask(path, "", "Authorization", "Bearer "+token, "Host", "console.example"), "200 OK")
	}
	Contains(t, guarded.ask(commands, halt, "Authorization", "Bearer "+token), "403", "read-only")
	page := newTab(t, "http://")
	page.open("http://me:" + token + "@127.0.0.1:" + guarded.port + "/runs/live")
	page.shows("#figures", "10,000.00")
	Equal(t, page.text(`document.querySelectorAll("[data-action]").length`), "0")
	Equal(t, in.account("live").Serial, 0)

	in.refuses("is not on loopback", "console", "--http", "0.0.0.0:0")
	in.refuses("at least 16 characters", "console", "--console-token-file", secretFile(t, "short"))
	in.refuses("is empty", "console", "--console-token-file", secretFile(t, ""))
	for _, flag := range []string{"--console-token-file", "--alert-webhook-file"} {
		mistaken := launch(t, in.connected("console", flag, "hush-0123456789abcdef")...)
		Fails(t, mistaken.Wait(), "exit status 1")
		Contains(t, mistaken.stderr.String(), flag+": it must name a file")
		Omits(t, mistaken.stderr.String(), "hush")
	}
	in.refuses("must be at most 64 letters", "replay", "EURUSD:H1", "--name", markup)
	in.refuses("must be a URL", "console", "--alert-webhook-file", secretFile(t, "hooks/hush"))
	in.refuses("choose another --http", "console", "--http", open.port)
}

// checkAnotherSiteIsKeptOut has a page from another port try to read the console and to halt a run.
func checkAnotherSiteIsKeptOut(t *testing.T, c *consoleProcess) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><link rel="icon" href="data:,"><body data-drawn><script type="module">
			const body = '{"action": "halt", "confirm": "live"}';
			const tries = await Promise.allSettled([
				fetch("%[1]s/api/overview"),
				fetch("%[1]s/api/runs/live/commands", {method: "POST", body, mode: "no-cors"}),
			]);
			document.body.textContent = "read " + tries[0].status;
		</script>`, c.url())
	}))
	defer site.Close()
	page := newTab(t, "http://127.0.0.1:")
	page.outage.Store(true)
	page.open(site.URL)
	page.shows("body", "read rejected")
	Equal(t, c.ask("/api/runs/live/commands", ""), "200 OK []\n")
}

func TestTheLiveDemo(t *testing.T) {
	t.Parallel()
	port := fmt.Sprint(servers.FreePorts(t, 1)[0])
	demo := launch(t, "demo", "--live", "--http", port, "--device", "cpu")
	c := &consoleProcess{installation: &installation{TB: t}, port: port}
	c.awaitListening()
	page := newTab(t, c.url())
	page.open(c.url())
	page.shows("#attention", "SIMULATED-DEAD:S2 has had no bar")
	page.shows("#attention", "driftoverconfident")
	page.open(c.url() + "/runs/gp") // A click might miss, since new runs move the rows.
	page.await(find("#simulated")+"?.checkVisibility()", "true")
	page.shows("#signal", "raded. ")
	shown := page.text(find("#price") + ".dataset.lastBar")
	page.await(find("#price")+".dataset.lastBar > '"+shown+"'", "true")
	page.click("h1 a")
	page.shows("#sweeps", "sweepdone30")
	page.shows("#trainings", "done")
	page.fitsInBothThemes()
	page.open(c.url() + "/runs/sweep")
	page.shows("#figures", "Trials30")
	page.fitsInBothThemes()
	page.open(c.url() + "/runs/replay")
	page.shows("#price .legend", "SIMULATED:H1 2023-05-26 23:00")
	page.shows("#trades", "horizon")
	page.outage.Store(true)
	Check(t, demo.Process.Signal(os.Interrupt))
	Check(t, demo.Wait())
	Contains(t, demo.stdout.String(), "simulated", c.url())
}
