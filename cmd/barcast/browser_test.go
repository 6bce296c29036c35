package main

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	. "github.com/barcast/barcast/internal/testkit"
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
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser),
		chromedp.WindowSize(1280, 2400),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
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

// drew wants a chart to have painted more than its axes.
func (p tab) drew(id string, leastBytes int) {
	p.Helper()
	AtLeast(p, "the size of the picture of "+id, len(p.picture(id)), leastBytes)
}

// zoomToTheEnd drags over the last 40 pixels of a chart, and leaves the pointer on its last one.
func (p tab) zoomToTheEnd(id string) {
	bounds := `document.querySelector("#` + id + ` .u-over").getBoundingClientRect().toJSON()`
	box := Must(chromedp.Run(p.ctx, chromedp.Evaluate[map[string]float64](bounds)))(p)
	mouse := func(kind input.DispatchMouseEventType, fromRight float64, buttons int64) chromedp.Action[chromedp.Void] {
		held := func(event *input.DispatchMouseEventParams) { event.Buttons = buttons }
		x := box["right"] - fromRight
		return chromedp.MouseEvent(kind, x, box["top"]+50, chromedp.ButtonLeft, chromedp.ClickCount(1), held)
	}
	p.do(
		mouse(chromedp.MouseMoved, 40, 0),
		mouse(chromedp.MousePressed, 40, 0),
		mouse(chromedp.MouseMoved, 20, 1),
		mouse(chromedp.MouseMoved, 0.5, 1),
		mouse(chromedp.MouseReleased, 0.5, 1),
		mouse(chromedp.MouseMoved, 1, 0),
		chromedp.Sleep(200*time.Millisecond),
	)
}
