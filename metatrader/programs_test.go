// Package metatrader_test runs the two MQL5 programs as C++, in the shim that testdata holds.
package metatrader_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// translations are all that is not C++ in the subset of MQL5 that the programs use.
var translations = []struct{ mql, cpp string }{
	{`(?m)^#(property|include) .*$`, ""},
	{`(?m)^input `, ""},
	{`(double|string) (&?)(\w+)\[\]`, "Array<$1> $2$3"},
}

// A program is an MQL5 file that has been compiled with the part of a terminal that it needs.
type program struct {
	*testing.T
	folder string
}

func compile(t *testing.T, source, host string) program {
	if _, err := exec.LookPath("g++"); err != nil {
		Lacks(t, "g++")
	}
	text := Must(os.ReadFile(source))(t)
	for _, translation := range translations {
		text = regexp.MustCompile(translation.mql).ReplaceAll(text, []byte(translation.cpp))
	}
	p := program{t, t.TempDir()}
	Check(t, os.WriteFile(filepath.Join(p.folder, "program.h"), text, 0o600))
	compiler := exec.Command("g++", "-std=c++17", "-Wall", "-Werror", "-I", p.folder,
		"-o", filepath.Join(p.folder, "program"), filepath.Join("testdata", host))
	if said, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return p
}

func (p program) run(input, argument string) []string {
	command := exec.Command(filepath.Join(p.folder, "program"), argument)
	command.Dir = p.folder
	command.Stdin = strings.NewReader(input)
	return strings.Split(strings.TrimSpace(string(Must(command.Output())(p))), "\n")
}

const (
	// friday is 18:00 UTC, four bars before the weekend in which New York's clocks went forward in 2025.
	friday = 1741370400
	hour   = 3600
)

var series = market.Series{Symbol: "EURUSD", Timeframe: market.Hour}

func TestTheIndicatorDrawsAtTheBarThatIsForecast(t *testing.T) {
	p := compile(t, "BarcastForecast.mq5", "chart.cpp")
	profile := metatrader.Profile{Zone: "mt5", Suffix: ".m"}
	const sunday = friday + 51*hour
	opens := []int64{friday, friday + hour, friday + 2*hour, friday + 3*hour, sunday, sunday + hour}
	// The chart's clock goes from 23:00 on Friday to midnight on Monday.
	const chartTimes = "1741377600 1741381200 1741384800 1741388400 1741564800 1741568400"
	Contains(t, p.run(chartTimes, "0")[0], `there is no barcast\metatrader.EURUSD_m.H1.csv`)

	chart := Must(profile.NewChart("metatrader", series, []int{1, 3}))(t)
	for i, opened := range opens[:len(opens)-1] {
		row := market.Calibrated{Horizons: []market.Distribution{
			market.NewDistribution(market.Moments{Variance: 1e-4}, nil),
			market.NewDistribution(market.Moments{Mean: math.Ln2, Variance: 1e-4}, nil),
		}}
		row.Made = true
		row.Bar = market.Bar{Time: opened, Close: float64(10 + i)}
		chart.Add([]market.Calibrated{row})
	}
	Check(t, metatrader.NewFolder(p.folder, profile).Draw(t.Context(), chart.File, chart.Text()))

	means := func(lines []string) []string {
		return slices.DeleteFunc(lines, func(line string) bool { return strings.Fields(line)[1] != "0" })
	}
	// Bar 5 is forming.
	shortest := p.run(chartTimes, "0")
	Equal(t, shortest[:5], []string{"1 0 10.000000", "1 1 9.900498", "1 2 10.100502", "1 3 9.801987", "1 4 10.202013"})
	Contains(t, shortest[len(shortest)-1], "1 bars after 2025.03.10 00:00:00, mean 14.000000")
	Equal(t, means(shortest), []string{"1 0 10.000000", "2 0 11.000000", "3 0 12.000000", "4 0 13.000000"})
	longer := means(p.run(chartTimes, "3"))
	Equal(t, longer, []string{"3 0 20.000000", "4 0 22.000000", "6 0 26.000000", "7 0 28.000000"})
	Equal(t, p.run(chartTimes, "2"), []string{"barcast: the run has no forecast at this horizon yet"})
}

// tradeAtRandom has the simulated broker open, add, reduce, move, reverse and close, on bars that go straight from
// their open to their close. It gives those as ticks, at a spread of 10 points.
func tradeAtRandom(t *testing.T, zone trading.Zone) (ledger []trading.Entry, ticks string) {
	account := settings.Defaults[settings.Account]()
	terms := Must(trading.NewTerms([]market.Listing{{Series: series, Zone: "UTC", Digits: 5}}, account))(t)
	terms.Instruments[0].Rollover = false
	books := trading.Broker{Terms: terms, Account: new(terms.Open())}
	random := rand.New(rand.NewPCG(25, 0))
	points := 110000
	for i := range int64(1500) {
		bar := market.Bar{Time: friday + i*hour, Open: float64(points) / 1e5}
		points += random.IntN(401) - 200
		bar.Close = float64(points) / 1e5
		bar.High = max(bar.Open, bar.Close)
		bar.Low = min(bar.Open, bar.Close)
		books.Advance([]trading.Arrival{{Bar: bar}})
		ticks += fmt.Sprintln(zone.Wall(bar.Time), bar.Open, bar.Open+0.0001, 1)
		ticks += fmt.Sprintln(zone.Wall(bar.Time)+hour-1, bar.Close, bar.Close+0.0001, 1)
		aim := trading.Order{
			Side:   []trading.Side{trading.Buy, trading.Sell}[(i/7)%2],
			Lots:   trading.LotsOf(0.05 * float64(random.IntN(5))),
			Stop:   trading.PriceOf(0.0015),
			Target: trading.PriceOf(0.0018),
		}
		exit, order := books.Towards(0, aim)
		books.PlaceExit(0, exit)
		if order.Lots > 0 {
			books.Place(0, order)
		}
	}
	return books.Ledger, ticks
}

// addUp joins the fills of one time, side and price, which a hedging account makes position by position.
func addUp(deals []string) (sums []string) {
	lots := map[string]float64{}
	for _, deal := range deals {
		var time, entry, side, price string
		var size float64
		_, _ = fmt.Sscan(deal, &time, &entry, &side, &size, &price) // Any other line will differ.
		lots[strings.Join([]string{time, entry, side, price}, " ")] += size
	}
	for fill, size := range lots {
		sums = append(sums, fmt.Sprintf("%s %.2f", fill, size))
	}
	slices.Sort(sums)
	return sums
}

func TestTheAdvisorPlaysARunsOrders(t *testing.T) {
	p := compile(t, "BarcastOrders.mq5", "tester.cpp")
	const oneTick = "1 1.1 1.1001 1"
	Contains(t, p.run(oneTick, "hedging")[0], "has no EURUSD.H1.orders.csv")
	Check(t, os.Mkdir(filepath.Join(p.folder, "Common"), 0o700))
	save := func(text []byte) {
		Check(t, os.WriteFile(filepath.Join(p.folder, "Common", "EURUSD.H1.orders.csv"), text, 0o600))
	}

	t.Run("to the fills of the simulated broker", func(t *testing.T) {
		zone := Must(trading.ParseZone("Asia/Tokyo"))(t)
		ledger, ticks := tradeAtRandom(t, zone)
		script := metatrader.NewScript(zone)
		var want []string
		for _, e := range ledger {
			script.Add(&e)
			when := zone.Wall(e.Time)
			if e.Reason == trading.ByStop || e.Reason == trading.ByTarget {
				when += hour - 1
			}
			if e.Kind == trading.Opened || e.Kind == trading.Closed {
				price := e.Scale.PriceFloat(e.Price)
				want = append(want, fmt.Sprintf("%d %s %s %s %.5f", when, e.Kind, e.Side, e.Lots, price))
			}
		}
		text, _ := script.Text()
		Contains(t, string(text), ",open,", ",add,", ",reduce,", ",move,", ",close,")
		save(text)
		AtLeast(t, "the fills", len(want), 1000)
		for _, mode := range []string{"hedging", "netting"} {
			deals := p.run(ticks, mode)
			Equal(t, addUp(deals), addUp(want))
			judgeReport(t, deals, ledger, "Asia/Tokyo")
		}
		Equal(t, p.run(ticks, "chart"), []string{"print BarcastOrders runs only in the Strategy Tester."})
	})

	t.Run("from the test's start, when the market opens, and back in step", func(t *testing.T) {
		save([]byte("time,action,side,lots,stop,target,levels\r\n" +
			"1970.01.01 00:00:05,open,buy,9,0,0,prices\r\n" +
			"1970.01.01 00:00:20,open,buy,0.1,0,0,prices\r\n" +
			"1970.01.01 00:00:40,open,sell,0.2,1.3,0,prices\r\n" +
			"1970.01.01 00:00:50,add,sell,0.3,0,0,prices\r\n"))
		Equal(t, p.run("10 1 1 1  20 1 1 0  30 1.1 1.1 1  40 1.2 1.2 1  50 1.4 1.4 1", "hedging"), []string{
			"30 open buy 0.10 1.10000 0.00", "40 close buy 0.10 1.20000 1000.00",
			"40 open sell 0.20 1.20000 0.00", "50 close sell 0.20 1.30000 -2000.00",
		})
	})
}
