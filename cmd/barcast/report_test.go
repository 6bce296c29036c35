package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
)

// tab is a page in headless Chromium. A script's error or a request for anything else fails the test.
type tab struct {
	*testing.T
	ctx context.Context
}

func openPage(t *testing.T, folder string) tab {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		Lacks(t, "chromium on the PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.WindowSize(1280, 2400), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, stop = context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	address := (&url.URL{Scheme: "file", Path: filepath.Join(folder, report.PageName)}).String()
	Check(t, chromedp.Do(ctx))
	Check(t, chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Error(e.ExceptionDetails)
		case *network.EventRequestWillBeSent:
			if e.Request.URL != address {
				t.Error("the page asks for", e.Request.URL)
			}
		}
	}))
	page := tab{t, ctx}
	page.do(chromedp.Navigate(address), chromedp.WaitReady("body[data-drawn]"))
	return page
}

func (p tab) do(actions ...chromedp.Action[chromedp.Void]) { Check(p, chromedp.Do(p.ctx, actions...)) }

func (p tab) text(expression string) string {
	return Must(chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")")))(p)
}

func (p tab) shows(selector, want string) {
	p.Helper()
	if got := p.text(`document.querySelector("` + selector + `").textContent`); !strings.Contains(got, want) {
		p.Errorf("%s shows %.300q, and not %q", selector, got, want)
	}
}

// picture is what a chart has painted.
func (p tab) picture(id string) string {
	return p.text(`document.querySelector("#` + id + ` canvas").toDataURL()`)
}

func TestThePageOfARun(t *testing.T) {
	t.Parallel()
	const symbol = `</script><img src=x onerror="alert(1)">`
	bars := edgeBars(3000, 1)
	out := run(t, with(models["gp"], save(t, "bars", bars), "--symbol", symbol)...)
	s, page := out.summary(t), openPage(t, string(out))
	page.shows("#verdict", "There is evidence of an edge")
	page.shows("h1", symbol)
	page.shows("#series", symbol)
	page.shows(".columns", "Total Trades"+fmt.Sprint(s.Trading.Trades))
	Equal(t, page.text("document.images.length"), "0")
	Equal(t, s.Evidence.Interval[0] > 0 && s.Yardsticks.Random.High < s.Evidence.Return, true)
	for _, chart := range []string{"price", "equity", "drawdown", "coverage", "pit", "fit"} {
		Equal(t, len(page.picture(chart)) > 5000, true)
	}

	// Dragging zooms, the legend reads a bar's own close, and the other theme repaints.
	edge := Must(chromedp.Run(page.ctx, chromedp.Evaluate[map[string]float64](`document.querySelector("#price .u-over").getBoundingClientRect().toJSON()`)))(t)
	mouse := func(kind input.DispatchMouseEventType, fromRight float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, edge["right"]-fromRight, edge["top"]+50, chromedp.ButtonLeft, chromedp.ClickCount(1), func(p *input.DispatchMouseEventParams) {
			p.Buttons = map[bool]int64{true: 1}[fromRight < 40 && fromRight != 1]
		})
	}
	whole := page.picture("price")
	page.do(mouse(chromedp.MouseMoved, 40), mouse(chromedp.MousePressed, 40), mouse(chromedp.MouseMoved, 20), mouse(chromedp.MouseMoved, 0.5), mouse(chromedp.MouseReleased, 0.5), mouse(chromedp.MouseMoved, 1), chromedp.Sleep(200*time.Millisecond))
	legend := regexp.MustCompile(`time(.{16}).*close(.*)`).FindStringSubmatch(page.text(`document.querySelector("#price .u-legend").textContent`))
	pointed := slices.IndexFunc(bars, func(bar market.Bar) bool {
		return strings.HasPrefix(market.Stamp(bar.Time), strings.Replace(legend[1], " ", "T", 1))
	})
	Equal(t, legend[2], fmt.Sprintf("%.5f", bars[pointed].Close))
	zoomed, paper := page.picture("price"), page.text("getComputedStyle(document.body).backgroundColor")
	page.do(chromedp.Click("#theme"), chromedp.Sleep(200*time.Millisecond))
	Equal(t, []bool{zoomed == whole, page.picture("price") == zoomed, page.text("getComputedStyle(document.body).backgroundColor") == paper}, []bool{false, false, false})

	written := out.text(t, report.PageName)
	Check(t, os.Remove(out.path(report.PageName)))
	barcast(t, "report", string(out))
	Equal(t, len(out.text(t, report.PageName))/100, len(written)/100)
	refused(t, "is not the folder of a finished run", "report", t.TempDir())
}

func TestSeedsAndRunsGoSideBySide(t *testing.T) {
	t.Parallel()
	files := []string{save(t, "EURUSD", edgeBars(2500, 1)), save(t, "GBPUSD", edgeBars(2500, 2))}
	seeds, naive, all := run(t, with(models["ginar"], files[0], files[1], "--seeds", "2")...), run(t, files[0], "--model", "naive"), t.TempDir()
	first := results(seeds.path("seed-1"))
	s := first.summary(t)
	Equal(t, []int{s.Evidence.Trials, s.Symbols[1].Evidence.Trials, s.Symbols[0].Trades + s.Symbols[1].Trades}, []int{2, 4, s.Trading.Trades})
	page := openPage(t, string(first))
	page.shows("#symbols", "GBPUSD")
	Equal(t, len(page.picture("training")) > 2000, true)
	openPage(t, string(seeds)).shows("#verdict", "2 of 2 show evidence of an edge")
	openPage(t, string(naive)).shows("#verdict", "no proven direction")

	barcast(t, "report", string(seeds), string(naive), "--trials", "5", "--out", all)
	page = openPage(t, all)
	page.shows("#verdict", "corrected for 15 trials")
	page.shows("#comparison", "seed-2")
	Equal(t, len(page.picture("equity")) > 5000, true)
}

func TestALiveRunHasAReport(t *testing.T) {
	b, bars, out := startSystem(t), edgeBars(1500, 1), t.TempDir()
	barcast(t, with([]string{"replay", save(t, "EURUSD", bars[:1490]), "--name", "live", "--follow"}, models["gp"]...)...)
	f := following{TB: t, bus: b, run: Must(b.Find(t.Context(), "live"))(t), bars: bars}
	f.feed(1500)
	servers.Eventually(t, "the scores", func() bool { return f.status(f.topic(bus.Calibrated)).Count == 1500 })
	barcast(t, "report", "live", "--out", out)
	page := openPage(t, out)
	page.shows("section:last-of-type", "1500 bars")
	page.shows("#verdict", "evidence of an edge")
	refused(t, `there is no run "dead"`, "report", "dead", "--out", out)
}
