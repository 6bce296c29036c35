package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
)

func TestSeedsAndRunsGoSideBySide(t *testing.T) {
	t.Parallel()
	files := []string{save(t, "EURUSD", edgeBars(2500, 1)), save(t, "GBPUSD", edgeBars(2500, 2))}
	seeds := run(t, with(models["ginar"], files[0], files[1], "--seeds", "2")...)
	first := results(seeds.path("seed-1"))
	s := first.summary(t)
	Equal(t, s.Evidence.Trials, 2)
	Equal(t, s.Symbols[1].Evidence.Trials, 4)
	Equal(t, s.Symbols[0].Trades+s.Symbols[1].Trades, s.Trading.Trades)
	page := openPage(t, string(seeds))
	page.click(`#ranking a[href="./seed-1/report.html"]`)
	page.shows("#symbols", "GBPUSD")
	page.do(chromedp.WaitReady("body[data-drawn]"))
	page.drew("training", 2000)
	page.use(phone)
	checkBackKeepsTheSeries(page, fileURL(seeds.path(report.PageName)))
	checkMoreTrialsKeepTheSymbols(page, first)
	Contains(t, seeds.text(t, report.PageName), "2 of 2 show evidence of an edge", "CRPS over that of seed-1")

	// Naive has one of the two series, one of the three horizons, and many more bars.
	const name = `<img src=x onerror="alert(1)"> #1? 100%`
	naive := results(filepath.Join(t.TempDir(), name))
	barcast(t, "run", files[0], "--model", "naive", "--out", string(naive))
	Contains(t, naive.text(t, report.PageName), "no proven direction")
	all := t.TempDir()
	barcast(t, "report", string(seeds), string(naive), "--trials", "5", "--out", all)
	page.open(fileURL(results(all).path(report.PageName)))
	page.shows("#verdict", "corrected for 15 trials")
	page.shows("#verdict", "The accounts cover different days")
	page.shows("#comparison", "seed-2")
	shared := s.Calibration[2]
	page.shows("#comparison", "Forecasts"+strings.Repeat(fmt.Sprintf("1,%03d", shared.Forecasts-1000), 3))
	ratio := shared.Calibrated.CRPS / shared.RandomWalk.CRPS
	page.shows("#comparison", fmt.Sprintf("interval)%.4f (", ratio))
	page.drew("equity", 5000)
	page.shows("#verdict", "The runs are on different markets")
	checkTheRanking(page, seeds)
	Omits(t, page.text(find("#comparison")+".textContent"), "0.00 (0.00%)", "no losses")
	page.shows("#ranking", name)
	page.shows("#comparison", name)
	page.shows("#equity .legend", name)
	Equal(t, page.text("document.images.length"), "0")
	page.click("#ranking tbody tr:last-child a")
	page.shows("#verdict", "No trade was made")

	own := naive.text(t, report.PageName)
	path := barcast(t, "report", string(naive), string(first), "--out", string(naive))
	Equal(t, path, naive.path("comparison.html")+"\n")
	page.open(fileURL(naive.path("comparison.html")))
	page.shows("h1", "2 runs side by side")
	page.click(`#ranking a[href="./report.html"]`)
	page.shows("#verdict", "No trade was made")
	refused(t, "holds other results", "report", string(first), "--out", string(naive))
	Equal(t, naive.text(t, report.PageName), own)
}

// checkBackKeepsTheSeries wants the choice, the prices and the charts of coverage to name the same series.
func checkBackKeepsTheSeries(page tab, elsewhere string) {
	page.do(chromedp.Focus("#series"), chromedp.KeyEvent("G"))
	page.shows("#price .legend", "GBPUSD:H1")
	prices := page.picture("price")
	page.open(elsewhere)
	page.back()
	page.shows("#price .legend", "GBPUSD:H1")
	Equal(page, page.text(find("#series")+".value"), "GBPUSD:H1")
	Contains(page, page.text("document.body.innerText"), "Coverage over time: GBPUSD:H1", "PIT histogram: GBPUSD:H1")
	if page.picture("price") != prices {
		page.Error("the prices are not those of the series that was chosen")
	}
}

func checkMoreTrialsKeepTheSymbols(page tab, folder results) {
	again := results(page.TempDir())
	barcast(page, "report", string(folder), "--trials", "7", "--out", string(again))
	page.open(fileURL(again.path(report.PageName)))
	page.shows("#symbols tbody tr:last-child th", "GBPUSD")
	page.shows("#symbols tbody tr:last-child td:last-child", "14")
	page.fitsInBothThemes()
}

// checkTheRanking wants the better seed first and naive last, with returns that a phone shows whole.
func checkTheRanking(page tab, seeds results) {
	best := "seed-1"
	profit := func(seed string) float64 { return results(seeds.path(seed)).summary(page.T).Trading.NetProfit.Float() }
	if profit("seed-2") > profit(best) {
		best = "seed-2"
	}
	page.shows("#verdict h2", best+" did best")
	first := page.text(find("#ranking tbody td:nth-child(2)") + ".textContent")
	Near(page, "the first return, in percent", number(page, first), profit(best)/100, 0.051)
	page.shows("#ranking tbody tr:last-child", "0.0%no evidence")
	Contains(page, strings.Join(page.labels("equity"), "|"), "0%|")
	page.use(phone)
	for _, cell := range []string{"#ranking tbody td:nth-child(2)", "#comparison tbody td"} {
		right := number(page, page.text(find(cell)+".getBoundingClientRect().right"))
		AtMost(page, "the right edge of "+cell, right, 390)
	}
	page.fitsInBothThemes()
}

func TestRunsThatShareNoForecastsAreNotCompared(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(400, 1))
	naive := run(t, file, "--model", "naive")
	for _, other := range []results{
		run(t, file, "--model", "naive", "--horizons", "1"),
		run(t, save(t, "EURUSD", edgeBars(400, 2)), "--model", "naive"),
	} {
		all := results(t.TempDir())
		barcast(t, "report", string(naive), string(other), "--out", string(all))
		Contains(t, all.text(t, report.PageName), "The forecasts are not compared: the runs share none")
		Omits(t, all.text(t, report.PageName), "CRPS over that of", "Rank correlation")
	}
}

func TestALiveRunHasAReportThatIsTrueOrAnError(t *testing.T) {
	b := startSystem(t)
	bars := edgeBars(1500, 1)
	out := results(t.TempDir())
	file := save(t, "EURUSD", bars[:1490])
	barcast(t, with([]string{"replay", file, "--name", "live", "--follow"}, models["gp"]...)...)
	f := following{TB: t, bus: b, run: Must(b.Find(t.Context(), "live"))(t), bars: bars}
	f.feed(1500)
	servers.Eventually(t, "the scores", func() bool { return f.status(f.topic(bus.Calibrated)).Count == 1500 })
	barcast(t, "report", "live", "--out", string(out))
	page := openPage(t, string(out))
	page.shows("#notes", "1500 bars")
	Equal(t, out.summary(t).Bars, 1500)
	page.shows("#verdict", "This run has not ended")
	replayed := run(t, with(models["gp"], save(t, "EURUSD", bars))...)
	page.shows("#skill", replayed.summary(t).Sentence)
	Equal(t, len(out.table(t, report.ForecastsName)), len(replayed.table(t, report.ForecastsName)))
	Equal(t, out.table(t, report.TradesName)[:10], replayed.table(t, report.TradesName)[:10])
	barcast(t, "report", "live", string(replayed), "--out", string(out))
	Contains(t, out.text(t, report.PageName), "CRPS over that of", "<td>1.0000 (1.0000 to 1.0000)</td><td>1.0000 (")
	refused(t, `there is no run "dead"`, "report", "dead", "--out", string(out))
	refused(t, "store", "report", "live", "--store", t.TempDir(), "--out", string(out))

	key := f.topic(bus.Features).Key()
	Check(t, b.Cancel(t.Context(), f.run))
	servers.Eventually(t, "the failure to stand", func() bool {
		Check(t, b.Statuses.Put(t.Context(), key, bus.Status{Key: key, Failed: true, Error: "a damaged snapshot"}))
		return launch(t, "report", "live", "--out", string(out)).Wait() != nil
	})
	Contains(t, out.text(t, report.PageName), "This page ends where the run did", "a damaged snapshot")
	refused(t, "run live has failed at "+key, "report", "live", "--out", string(out))
}

func TestTheReportOfAWideRunHasTheScoresOfAllThatItsAccountHasSeen(t *testing.T) {
	t.Parallel()
	const series, bars = 120, 200
	args := []string{"--model", "naive"}
	for i := range series {
		args = append(args, save(t, fmt.Sprint("S", i), edgeBars(bars, uint64(i))))
	}
	in := startInstallation(t)
	in.do(with([]string{"replay", "--name", "wide", "--follow"}, args...)...)
	in.awaitBars("wide", series*bars)
	out := results(t.TempDir())
	in.do("report", "wide", "--out", string(out))
	Equal(t, out.summary(t).Calibration, run(t, args...).summary(t).Calibration)
}
