package metatraderfeed

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	"github.com/barcast/barcast/internal/terminaltest"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/feed/toy"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

type state = terminaltest.State

// rig is a terminal that calls the series' symbol EURUSD.m, and has its bars up to the present.
type rig struct {
	*testing.T
	*terminaltest.Terminal
	series  market.Series
	bars    []market.Bar
	options feed.Options
	sink    feed.Stored
}

func upToNow(timeframe market.Timeframe, count int) (bars []market.Bar) {
	length := int64(timeframe)
	for ago := int64(count - 1); ago >= 0; ago-- {
		bars = append(bars, toy.Bar(timeframe, (time.Now().Unix()/length-ago)*length))
	}
	return bars
}

func newRig(t *testing.T, count int) *rig {
	r := &rig{T: t, Terminal: terminaltest.Start(t), series: market.Series{Symbol: "EURUSD", Timeframe: market.Hour}}
	r.bars = upToNow(market.Hour, count)
	r.options.From = settings.Time(r.bars[0].Time)
	r.options.MetaTrader = settings.MetaTrader{TerminalFolder: r.Folder, TerminalZone: "mt5", SymbolSuffix: ".m"}
	r.sink = feed.Stored{Store: store.Directory(t.TempDir())}
	r.Do(func(s *state) {
		s.Torn = true
		s.Symbols = map[string]*terminaltest.Symbol{"EURUSD.m": terminaltest.Currencies(1.1, 1.1)}
		s.Bars["EURUSD.m_M1"] = upToNow(market.Minute, 5)
	})
	r.show(r.bars)
	return r
}

func (r *rig) show(bars []market.Bar) { r.Do(func(s *state) { s.Bars["EURUSD.m_H1"] = bars }) }

func (r *rig) follow(ctx context.Context) error {
	return Must(Open(r.series.String(), r.options))(r).Follow(ctx, r.sink)
}

// serve follows the series again after each error, as the service does.
func (r *rig) serve() {
	ended := make(chan bool)
	go func() {
		defer close(ended)
		for retry.Sleep(r.Context(), 10*time.Millisecond) == nil {
			r.Log(r.follow(r.Context()))
		}
	}()
	r.Cleanup(func() { <-ended })
}

func (r *rig) stored() []market.Bar {
	_, bars, err := r.sink.Latest(r.Context(), r.series, len(r.bars))
	Check(r, err)
	return bars
}

func (r *rig) await(count int) []market.Bar {
	servers.Eventually(r, "the bars", func() bool { return len(r.stored()) >= count })
	return r.stored()
}

func TestAYearComesInPagesAcrossTheChangesOfTheClocks(t *testing.T) {
	r := newRig(t, 9000)
	// Like any market in currencies, this one rests when the clocks change.
	r.bars = slices.DeleteFunc(r.bars, func(bar market.Bar) bool {
		opened := time.Unix(bar.Time, 0).UTC()
		return opened.Weekday() == time.Sunday && time.Since(opened) > 3*time.Hour
	})
	r.show(r.bars)
	r.options.From -= 3 * pageBars * 3600
	r.serve()
	closed := r.bars[:len(r.bars)-1]
	Equal(t, r.await(len(closed)), closed)
}

func TestAnOutageLeavesNoHalfBarAndNoGap(t *testing.T) {
	r := newRig(t, 200)
	half := r.bars[150]
	half.Close = half.Open
	r.show(append(slices.Clone(r.bars[:150]), half))
	r.serve()
	Equal(t, r.await(150), r.bars[:150])

	r.Stop()
	r.Quote("EURUSD.m", 1.1, 1.10012)
	r.show(r.bars)
	r.Restart()
	want := slices.Clone(r.bars[:199])
	want[198].Spread = 12
	Equal(t, r.await(199), want)
}

func TestARestartAtAnyStepLosesNoBar(t *testing.T) {
	for _, moment := range slices.DeleteFunc(slices.Clone(terminaltest.Steps), func(s terminaltest.Step) bool {
		return s == terminaltest.Sent
	}) {
		for _, command := range []string{"SUBSCRIBE_SYMBOLS", ",H1,", "marker"} {
			r := newRig(t, 120)
			var struck atomic.Bool
			r.Do(func(s *state) {
				s.At = func(step terminaltest.Step, text string) bool {
					if step == moment && strings.Contains(text, command) && !struck.Swap(true) {
						r.Restart()
					}
					return false
				}
			})
			r.serve()
			Equal(t, r.await(119), r.bars[:119])
			if !struck.Load() {
				t.Errorf("%s never reached the step %s", command, moment)
			}
		}
	}
}

func TestWhatTheFeedRefuses(t *testing.T) {
	for saying, arrange := range map[string]func(*rig){
		"has no symbol EURUSD: ": func(r *rig) { r.options.MetaTrader.SymbolSuffix = "" },
		"cannot carry the symbol": func(r *rig) {
			r.options.MetaTrader.SymbolNames = map[string]string{"EURUSD": "A,B"}
		},
		"needs --timezone":            func(r *rig) { r.options.MetaTrader.TerminalZone = "" },
		"attach DWX Connect":          func(r *rig) { r.Stop() },
		"by --timezone UTC its clock": func(r *rig) { r.options.MetaTrader.TerminalZone = "UTC" },
		"by --timezone Asia/Tokyo its clock": func(r *rig) {
			r.options.MetaTrader.TerminalZone = "Asia/Tokyo"
			r.Do(func(s *state) {
				s.At = func(terminaltest.Step, string) bool {
					r.Do(func(s *state) { s.Bars["EURUSD.m_M1"][4].Volume++ })
					return false
				}
			})
		},
		"by --timezone Europe/London its clock": func(r *rig) {
			// A fresh terminal has its bars of a minute only after a while.
			r.options.MetaTrader.TerminalZone = "Europe/London"
			r.Do(func(s *state) { s.Bars["EURUSD.m_M1"] = nil })
			time.AfterFunc(2*time.Second, func() {
				r.Do(func(s *state) { s.Bars["EURUSD.m_M1"] = upToNow(market.Minute, 5) })
			})
		},
		"prints only five decimals": func(r *rig) { r.bars[3].Low = 0.00002 },
		"would leave a gap": func(r *rig) {
			listing := market.Listing{Series: r.series, Zone: "UTC"}
			Must(r.sink.Add(r.Context(), feed.Batch{Listing: listing, Source: archive.File, Bars: r.bars[:30]}))(r)
			r.show(r.bars[40:])
		},
	} {
		t.Run(saying, func(t *testing.T) {
			r := newRig(t, 50)
			arrange(r)
			before := r.stored()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			Fails(t, r.follow(ctx), saying)
			Equal(t, r.stored(), before)
		})
	}
	_, err := Open("EURUSD:S5", feed.Options{})
	Fails(t, err, "MetaTrader has no S5 bars")
}
