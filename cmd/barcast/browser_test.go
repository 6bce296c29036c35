package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	browserlog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/report"
)

// browser is the headless Chromium that the tests share. It runs while any of them has a tab.
var browser struct {
	sync.Mutex
	tabs int
	ctx  context.Context
	stop func()
}

func useBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		Lacks(t, "chromium on the PATH")
	}
	browser.Lock()
	defer browser.Unlock()
	if browser.tabs == 0 {
		options := append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(path),
			chromedp.WSURLReadTimeout(time.Minute),
			chromedp.DisableGPU,
			chromedp.Flag("disable-quic", true),
			chromedp.Flag("disable-component-update", true),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		)
		allocated, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
		browser.ctx, _ = chromedp.NewContext(allocated) // It ends with the allocator.
		browser.stop = stop
		Check(t, chromedp.Do(browser.ctx))
	}
	browser.tabs++
	t.Cleanup(func() {
		browser.Lock()
		defer browser.Unlock()
		browser.tabs--
		if browser.tabs == 0 {
			browser.stop()
		}
	})
	return browser.ctx
}

// tab is a page. An error in the browser's console fails the test, and so does a request to anywhere else.
type tab struct {
	*testing.T
	ctx context.Context
	// outage is set while the test has stopped a server, so that requests must fail.
	outage *atomic.Bool
}

// newTab may load only addresses that have a prefix.
func newTab(t *testing.T, allowed string) tab {
	ctx, stop := chromedp.NewContext(useBrowser(t), chromedp.WithNewBrowserContext())
	t.Cleanup(stop)
	Check(t, chromedp.Do(ctx))
	ctx, stop = context.WithTimeout(ctx, 10*time.Minute)
	t.Cleanup(stop)
	page := tab{t, ctx, new(atomic.Bool)}
	t.Cleanup(func() { page.outage.Store(true) })
	Check(t, chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("the page's script failed: %.500v", e.ExceptionDetails)
		case *runtime.EventConsoleAPICalled:
			t.Errorf("the page wrote to the browser's console: %s", e.Type)
		case *browserlog.EventEntryAdded:
			if e.Entry.Level == "error" && !page.outage.Load() {
				t.Errorf("the browser's console has an error: %.500s at %.100s", e.Entry.Text, e.Entry.URL)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, allowed) && !strings.HasPrefix(e.Request.URL, "data:") {
				t.Error("the page asks for", e.Request.URL)
			}
		}
	}))
	call(page, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	page.resize(desk.width)
	return page
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// openPage opens the report in a folder.
func openPage(t *testing.T, folder string) tab {
	page := newTab(t, "file://")
	page.open(fileURL(filepath.Join(folder, report.PageName)))
	return page
}

func (p tab) open(address string) {
	p.do(chromedp.Navigate(address), chromedp.WaitReady("body[data-drawn]"))
}

func (p tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	Check(p, chromedp.Do(p.ctx, actions...))
}

func call[Params, Result any](p tab, command cdp.Command[Params, Result], params Params) (result Result) {
	p.Helper()
	p.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) (err error) {
		result, err = cdp.Call(ctx, target, command, params)
		return err
	}))
	return result
}

func (p tab) resize(width int64) { p.do(chromedp.EmulateViewport(width, 900, chromedp.EmulateTouch)) }

// text gives the value of an expression.
func (p tab) text(expression string) string {
	p.Helper()
	return Must(p.evaluate(expression))(p)
}

func (p tab) evaluate(expression string) (string, error) {
	return chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

// back goes to the page before, and returns once this one has been left.
func (p tab) back() {
	p.Helper()
	leaving, _ := json.Marshal(p.text("location.href")) // A string always encodes.
	_, _ = p.evaluate("history.back()")                 // The page may be gone before it answers.
	p.await("location.href !== "+string(leaving), "true")
}

// find is the expression for the first element that matches a selector.
func find(selector string) string {
	quoted, _ := json.Marshal(selector) // A string always encodes.
	return "document.querySelector(" + string(quoted) + ")"
}

// await waits until an expression's value holds a text, and shows the value if it never does. A page that is being
// left gives an error and no value, and is asked again.
func (p tab) await(expression, want string) {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got, err := p.evaluate(expression)
		if err == nil && strings.Contains(got, want) {
			return
		}
		if time.Now().After(deadline) {
			p.Fatalf("%s is %.1000q, without %q (error: %v)", expression, got, want, err)
		}
	}
}

func (p tab) shows(selector, want string) {
	p.Helper()
	p.await(find(selector)+"?.textContent", want)
}

// click uses the mouse, so that what is hidden or covered cannot be clicked.
func (p tab) click(selector string) {
	p.Helper()
	p.await(find(selector)+"?.checkVisibility()", "true")
	box := p.box(selector)
	p.do(chromedp.MouseClickXY(box.Left+min(box.Width/2, 30), box.Top+box.Height/2))
}

type rectangle struct{ Left, Top, Width, Height float64 }

// box brings an element into view, and says where it is.
func (p tab) box(selector string) (box rectangle) {
	p.text(find(selector) + `.scrollIntoView({block: "center", inline: "start"})`)
	Check(p, json.Unmarshal([]byte(p.text("JSON.stringify("+find(selector)+".getBoundingClientRect())")), &box))
	return box
}

// settle waits until the browser has drawn what is due.
func (p tab) settle() {
	const frames = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(1))))"
	Must(chromedp.Run(p.ctx, chromedp.Evaluate[int](frames, chromedp.EvalAwaitPromise)))(p)
}

// picture is what a chart has painted.
func (p tab) picture(id string) string {
	p.settle()
	return p.text(find("#"+id+" canvas") + ".toDataURL()")
}

// drew wants a chart to have painted more than its axes.
func (p tab) drew(id string, leastBytes int) {
	p.Helper()
	AtLeast(p, "the size of the picture of "+id, len(p.picture(id)), leastBytes)
}

// view is the span of time that a chart shows.
func (p tab) view(id string) string { return p.text(find("#"+id) + ".dataset.view") }

// labels makes a chart paint again, and gives what it writes. It fails if any of that is cut off.
func (p tab) labels(id string) []string {
	p.Helper()
	p.text(fmt.Sprintf(`(() => {
		const canvas = %s, context = canvas.getContext("2d");
		window.written = [];
		context.fillText = (text, x, y) => {
			const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = context.measureText(text);
			written.push(x - left < 0 || x + right > canvas.width ? "cut off: " + text : text);
			CanvasRenderingContext2D.prototype.fillText.call(context, text, x, y);
		};
		document.getElementById("theme").click();
		document.getElementById("theme").click();
	})()`, find("#"+id+" canvas")))
	p.settle()
	written := p.text(`written.join("|")`)
	Omits(p, written, "cut off")
	return strings.Split(written, "|")
}

// mouse sends an event at a share of a chart's width.
func (p tab) mouse(id string, kind input.DispatchMouseEventType, share float64, buttons int64) {
	box := p.box("#" + id + " .u-over")
	held := func(event *input.DispatchMouseEventParams) { event.Buttons = buttons }
	x := box.Left + share*box.Width
	p.do(chromedp.MouseEvent(kind, x, box.Top+50, chromedp.ButtonLeft, chromedp.ClickCount(1), held))
}

func (p tab) drag(id string, from, to float64) {
	p.mouse(id, chromedp.MouseMoved, from, 0)
	p.mouse(id, chromedp.MousePressed, from, 1)
	p.mouse(id, chromedp.MouseMoved, to, 1)
	p.mouse(id, chromedp.MouseReleased, to, 0)
	p.settle()
}

// pinch spreads two fingers on a chart.
func (p tab) pinch(id string) {
	box := p.box("#" + id + " .u-over")
	fingers := func(kind input.DispatchTouchEventType, apart float64) {
		event := input.DispatchTouchEventParams{Type: kind, TouchPoints: []*input.TouchPoint{}}
		for _, way := range []float64{-1, 1} {
			if apart > 0 {
				finger := &input.TouchPoint{X: box.Left + box.Width/2 + way*apart, Y: box.Top + 80}
				event.TouchPoints = append(event.TouchPoints, finger)
			}
		}
		call(p, input.DispatchTouchEvent, event)
	}
	fingers("touchStart", 20)
	fingers("touchMove", 60)
	fingers("touchMove", 120)
	fingers("touchEnd", 0)
	p.settle()
}

// A screen is a width and a theme.
type screen struct {
	width int64
	theme string
}

var (
	desk  = screen{1280, "light"}
	phone = screen{390, "dark"}
)

// use puts the page on a screen, which it must fit.
func (p tab) use(s screen) {
	p.Helper()
	p.resize(s.width)
	p.await("document.documentElement.scrollWidth <= innerWidth", "true")
	const theme = "document.documentElement.style.colorScheme"
	for range 2 { // The first press only leaves the system's theme.
		if p.text(theme) != s.theme {
			p.click("#theme")
		}
	}
	Equal(p, p.text(theme), s.theme)
	p.settle()
}

// fitsInBothThemes wants the page to change its colours with the theme, and to fit a phone's screen and a desk's.
func (p tab) fitsInBothThemes() {
	p.Helper()
	const paper = "getComputedStyle(document.body).backgroundColor"
	for _, width := range []int64{phone.width, desk.width} {
		p.use(screen{width, "dark"})
		dark := p.text(paper)
		p.use(screen{width, "light"})
		Omits(p, p.text(paper), dark)
	}
}
