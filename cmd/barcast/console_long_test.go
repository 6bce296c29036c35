//go:build long

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
)

// These tests go by the clock, so they need a quiet machine.

// opensSoon times a page until a chart's legend shows a close.
func opensSoon(page tab, what, address string) {
	began := time.Now()
	page.open(address)
	page.shows("#price .legend", "close")
	page.settle()
	page.Logf("%s opens in %.2f s", what, time.Since(began).Seconds())
	AtMost(page, "the time to open "+what, time.Since(began), 2*time.Second)
}

func TestLargePagesOpenSoon(t *testing.T) {
	year := edgeBars(525_600, 1)
	for i := range year {
		year[i].Time = year[0].Time + 60*int64(i)
	}
	many := t.TempDir()
	for i := range 200 {
		path := filepath.Join(many, fmt.Sprintf("S%03d.csv", i))
		bars := simulate.Market{Bars: 500, Seed: uint64(i), Edge: 0.2}.Generate()
		Check(t, os.WriteFile(path, simulate.CSV(bars), 0o600))
	}
	in := startInstallation(t)
	c := startConsole(in)
	page := newTab(t, "")
	page.open(c.url())
	for name, bars := range map[string]string{"year": save(t, "BTCUSD", year), "many": many} {
		model := []string{bars, "--model", "gp", "--horizons", "1", "--min-z", "0.25", "--risk", "0.0005"}
		out := run(t, model...)
		t.Logf("%s has %d trades", name, out.summary(t).Trading.Trades)
		opensSoon(page, "the report of "+name, fileURL(out.path(report.PageName)))
		in.do(with([]string{"replay", "--name", name, "--follow"}, model...)...)
		in.awaitBars(name, out.summary(t).Bars)
		opensSoon(page, "the console on "+name, c.url()+"/runs/"+name)
	}
	began := time.Now()
	page.open(c.url())
	t.Logf("the first page opens in %.2f s", time.Since(began).Seconds())
	AtMost(t, "the time to open the first page", time.Since(began), 2*time.Second)
}

func TestAClosedBarIsSoonOnScreen(t *testing.T) {
	port := fmt.Sprint(servers.FreePorts(t, 1)[0])
	launch(t, "demo", "--live", "--http", port)
	c := &consoleProcess{installation: &installation{TB: t}, port: port}
	c.awaitListening()
	page := newTab(t, c.url())
	page.open(c.url())
	page.shows("#runs", "gprunning")
	page.open(c.url() + "/runs/gp")
	page.shows("#price .legend", "close")
	page.text(`(window.delays = [], new MutationObserver(() => requestAnimationFrame(() =>
		delays.push(Date.now() - Date.parse(price.dataset.lastBar) - 2000)
	)).observe(price, {attributeFilter: ["data-last-bar"]}))`)
	page.await("delays.length >= 5", "true")
	t.Logf("bars are on screen %s ms after they close", page.text("delays"))
	AtMost(t, "the longest delay in milliseconds", number(t, page.text("Math.max(...delays)")), 1000)
}
