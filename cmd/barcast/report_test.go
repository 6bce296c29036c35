package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
)

func TestThePageOfARun(t *testing.T) {
	t.Parallel()
	const symbol = `</script><img src=x onerror="alert(1)">`
	bars := edgeBars(3000, 1)
	out := run(t, with(models["gp"], save(t, "bars", bars), "--symbol", symbol, "--max-leverage", "1.5")...)
	s := out.summary(t)
	page := openPage(t, string(out))
	page.shows("#verdict", "There is evidence of an edge")
	page.shows("#skill", "Skill: better")
	page.shows("#skill", s.Sentence)
	page.shows("h1", symbol)
	page.shows("#series", symbol)
	page.shows(".columns", "Total Trades"+fmt.Sprint(s.Trading.Trades))
	coverage := s.Calibration[0].Calibrated.Coverage68Interval
	page.shows("#scores", fmt.Sprintf("(%.1f to %.1f)", 100*coverage[0], 100*coverage[1]))
	Equal(t, page.text("document.images.length"), "0")
	AtLeast(t, "the lower end of the return", s.Evidence.Interval[0], 0)
	AtMost(t, "the return of lucky random entries", s.Yardsticks.Random.High, s.Evidence.Return)
	for _, chart := range []string{"price", "equity", "drawdown", "coverage", "pit", "fit"} {
		page.drew(chart, 5000)
	}
	checkZoomAndTheme(page, bars)

	written := out.text(t, report.PageName)
	Check(t, os.Remove(out.path(report.PageName)))
	barcast(t, "report", string(out))
	Equal(t, len(out.text(t, report.PageName))/100, len(written)/100)
	refused(t, "is not the folder of a finished run", "report", t.TempDir())
}

// checkZoomAndTheme wants dragging to zoom, the legend to read a bar's own close, and the other theme to repaint.
func checkZoomAndTheme(page tab, bars []market.Bar) {
	whole := page.picture("price")
	page.zoomToTheEnd("price")
	zoomed := page.picture("price")
	if zoomed == whole {
		page.Error("dragging did not zoom")
	}
	legend := page.text(`document.querySelector("#price .u-legend").textContent`)
	shown := regexp.MustCompile(`time(.{16}).*close(.*)`).FindStringSubmatch(legend)
	pointed := slices.IndexFunc(bars, func(bar market.Bar) bool {
		return strings.HasPrefix(market.Stamp(bar.Time), strings.Replace(shown[1], " ", "T", 1))
	})
	Equal(page, shown[2], fmt.Sprintf("%.5f", bars[pointed].Close))

	const background = "getComputedStyle(document.body).backgroundColor"
	paper := page.text(background)
	page.do(chromedp.Click("#theme"), chromedp.Sleep(200*time.Millisecond))
	Omits(page, page.text(background), paper)
	if page.picture("price") == zoomed {
		page.Error("the other theme did not repaint the chart")
	}
}

func TestSeedsAndRunsGoSideBySide(t *testing.T) {
	t.Parallel()
	files := []string{save(t, "EURUSD", edgeBars(2500, 1)), save(t, "GBPUSD", edgeBars(2500, 2))}
	seeds := run(t, with(models["ginar"], files[0], files[1], "--seeds", "2")...)
	first := results(seeds.path("seed-1"))
	s := first.summary(t)
	Equal(t, s.Evidence.Trials, 2)
	Equal(t, s.Symbols[1].Evidence.Trials, 4)
	Equal(t, s.Symbols[0].Trades+s.Symbols[1].Trades, s.Trading.Trades)
	page := openPage(t, string(first))
	page.shows("#symbols", "GBPUSD")
	page.drew("training", 2000)
	Contains(t, seeds.text(t, report.PageName), "2 of 2 show evidence of an edge", "CRPS over that of seed-1")

	// Naive has one of the two series, one of the three horizons, and many more bars.
	naive := run(t, files[0], "--model", "naive")
	Contains(t, naive.text(t, report.PageName), "no proven direction")
	all := t.TempDir()
	barcast(t, "report", string(seeds), string(naive), "--trials", "5", "--out", all)
	page = openPage(t, all)
	page.shows("#verdict", "corrected for 15 trials")
	page.shows("#verdict", "The accounts cover different days")
	page.shows("#comparison", "seed-2")
	shared := s.Calibration[2]
	page.shows("#comparison", "Forecasts"+strings.Repeat(fmt.Sprintf("1,%03d", shared.Forecasts-1000), 3))
	ratio := shared.Calibrated.CRPS / shared.RandomWalk.CRPS
	page.shows("#comparison", fmt.Sprintf("interval)%.4f (", ratio))
	page.drew("equity", 5000)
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
		Omits(t, all.text(t, report.PageName), "CRPS", "Rank correlation")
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
	page.shows("section:last-of-type", "1500 bars")
	page.shows("#verdict", "This run has not ended")
	replayed := run(t, with(models["gp"], save(t, "EURUSD", bars))...)
	page.shows("#skill", replayed.summary(t).Sentence)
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
