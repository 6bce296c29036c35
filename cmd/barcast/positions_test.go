package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/internal/reference"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
)

func saveText(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// zoneless writes a time as the files of save have it.
func zoneless(moment int64) string { return time.Unix(moment, 0).UTC().Format(time.DateTime) }

// saveColumn writes a file with a value for each bar, as pandas would.
func saveColumn(t *testing.T, name string, bars []market.Bar, value func(at int) float64) string {
	text := []byte("time," + name + "\n")
	for at, bar := range bars {
		text = fmt.Appendf(text, "%s,%v\n", zoneless(bar.Time), value(at))
	}
	return saveText(t, name+".csv", strings.ReplaceAll(string(text), "NaN", ""))
}

func (r results) rowsOf(t *testing.T, name string) [][]string {
	return Must(csv.NewReader(strings.NewReader(r.text(t, name))).ReadAll())(t)[1:]
}

var costless = []string{"--instruments", "{ACME: {spread_floor: 0, spread_bps: 0, lot_step: 1, min_lots: 1}}"}

func TestAPositionFillsAtTheNextOpenAndIsHeldUntilItChanges(t *testing.T) {
	t.Parallel()
	bars := saveText(t, "ACME.csv", `date,open,high,low,close
2024-03-04,100,101,99,100
2024-03-05,101,103,100,102
2024-03-06,102,104,101,100
2024-03-07,100,101,96,97
2024-03-08,97,99,96,98
2024-03-11,98,99,94,95
2024-03-12,95,97,94,96
2024-03-13,96,100,95,99
2024-03-14,99,100,70,71
2024-03-15,72,73,70,71
2024-03-18,71,73,70,72
`)
	positions := saveText(t, "positions.csv", `,position,stop,target
2024-03-04,0.2,98,
2024-03-05,,,
2024-03-07,0.2,,
2024-03-08,-0.5,,94.5
2024-03-09,1,,
2024-03-12,2,,
2024-03-13,1,,
`)
	r := run(t, with(costless, bars, "--positions", positions)...)
	var trades []string
	for _, row := range r.rowsOf(t, report.TradesName) {
		number := func(column int) float64 {
			value, _ := strconv.ParseFloat(row[column], 64) // A position with no stop has a blank.
			return value
		}
		trades = append(trades, fmt.Sprint(row[1], " ", number(2), " ", row[3][5:10], " ", number(4), " ",
			row[5][5:10], " ", number(6), " ", row[9]))
	}
	Equal(t, trades, []string{
		"buy 20 03-05 101 03-07 98 stop",
		"sell 50 03-11 98 03-11 94 target",
		"buy 92 03-13 96 03-14 99 signal", // The margin allows 200 in all.
		"buy 108 03-13 96 03-15 72 loss_limit",
	})
	Equal(t, r.summary(t).Outside.Unmatched, 1)
	Contains(t, r.summary(t).Notes[0], "1 of the 7 rows", "line 6")
}

func TestARowNeverLandsBeforeTheBarThatItSaw(t *testing.T) {
	t.Parallel()
	// These bars are on a broker's clock, two hours ahead of UTC. Its weeks end at Friday's midnight.
	text := "time,open,high,low,close\n"
	for at := time.Date(2024, 1, 8, 0, 0, 0, 0, time.UTC); at.Day() < 20; at = at.Add(time.Hour) {
		if at.Weekday() != time.Saturday && at.Weekday() != time.Sunday {
			text += fmt.Sprintf("%s,1.1,1.1011,1.099,1.10%02d\n", at.Format(time.DateTime), at.Hour()/3)
		}
	}
	bars := saveText(t, "EURUSD.csv", text)
	for rows, opens := range map[string]string{
		"2024-01-09 12:00:00,1":                          "2024-01-09T11:00:00Z",
		"2024-01-09T12:00:00Z,1":                         "2024-01-09T13:00:00Z",
		"2024-01-09T12:00:00Z,1\n2024-01-12T23:00:00Z,0": "2024-01-09T11:00:00Z",
		"2024-01-09,1":                                   "2024-01-09T22:00:00Z",
	} {
		r := run(t, bars, "--timezone", "mt5", "--positions", saveText(t, "mine.csv", "time,position\n"+rows+"\n"))
		Equal(t, r.rowsOf(t, report.TradesName)[0][3], opens)
	}
}

func TestABadFileIsRefusedByItsCause(t *testing.T) {
	t.Parallel()
	bars := edgeBars(300, 1)
	file := save(t, "EURUSD", bars)
	at := zoneless(bars[200].Time)
	for _, c := range [][3]string{
		{"--positions", "time,signal\nT,1\n", "has no column position, only signal"},
		{"--positions", "time,position\n1999-01-01,1\n", "no row of"},
		{"--positions", "time,symbol,position\nT,GBPUSD,1\n", `the first is for "GBPUSD"`},
		{"--positions", "time,position\nT,1\nT,-1\n", "line 3: it differs from line 2"},
		{"--positions", "time,position\nT,10000\n", "no share of equity"},
		{"--positions", "time,position,stop\nT,1,0.002\n", "not a distance"},
		{"--forecasts", "time,q_0.1,q_0.9\nT,-0.1,0.1\nT,-0.1,0.2\n", "line 3: it differs from line 2"},
		{"--forecasts", "time,mean\nT,1.08\n", "no log return"},
		{"--forecasts", "time,mean,variance\nT,0.001,-1\n", "a variance must be above zero"},
		{"--forecasts", "time,mean,horizon\nT,0.001,0.5\n", "a horizon is a whole number"},
	} {
		text := strings.ReplaceAll(c[1], "\nT", "\n"+at)
		refused(t, c[2], "run", file, c[0], saveText(t, "mine.csv", text), "--out", t.TempDir())
	}
}

func TestOurOwnForecastsGiveTheSameTrades(t *testing.T) {
	t.Parallel()
	files := []string{save(t, "EURUSD", edgeBars(2000, 1)), save(t, "GBPUSD", edgeBars(1800, 2))}
	for _, args := range [][]string{{"--model", "gp", "--horizons", "1,3"}, models["ginar"]} {
		first := run(t, with(files, args...)...)
		AtLeast(t, "trades", first.summary(t).Trading.Trades, 10)
		again := run(t, with(files, "--forecasts", first.path(report.ForecastsName))...)
		Equal(t, again.text(t, report.TradesName), first.text(t, report.TradesName))
		Equal(t, again.summary(t).Verdict, first.summary(t).Verdict)
	}
}

func TestAFileThatLooksAheadGetsNoEdge(t *testing.T) {
	t.Parallel()
	bars := edgeBars(12000, 1)
	file := save(t, "EURUSD", bars)
	closes := closesOf(bars)
	judge := func(flag, column string, value func(at int) float64) report.Evidence {
		return run(t, file, flag, saveColumn(t, column, bars, value)).summary(t).Evidence
	}
	honest := judge("--forecasts", "mean", func(at int) float64 { return lastReturn(closes, at) / 2 })
	Equal(t, honest.Cause, "")
	shifted := judge("--forecasts", "mean", func(at int) float64 { return lastReturn(closes, at+1) })
	Equal(t, shifted.Cause, report.LookAhead)
	Contains(t, shifted.Reason, "off-by-one", "one bar early")
	early := judge("--positions", "position", func(at int) float64 { return crossover(closes, at+1, 0) })
	Equal(t, early.Cause, report.LookAhead)
	Contains(t, early.Reason, "off-by-one", "one bar early")
	longer := judge("--positions", "position", func(at int) float64 { return crossover(closes, at-at%8+7, 0) })
	Equal(t, longer.Cause, report.LookAhead)
	aroundIt := toyPlugins["centred"].answer
	centred := judge("--positions", "position", func(at int) float64 { return aroundIt(closes, at, 0) })
	Equal(t, centred.Cause, report.LookAhead)
	Contains(t, centred.Reason, "centred window")
}

func TestAFileOnAnotherClockGetsNoEdge(t *testing.T) {
	t.Parallel()
	isWeekend := func(bar market.Bar) bool { return time.Unix(bar.Time, 0).UTC().Weekday()%6 == 0 }
	bars := slices.DeleteFunc(simulate.Market{Bars: 1000, Seed: 1}.Generate(), isWeekend)
	file := save(t, "EURUSD", bars)
	closes := closesOf(bars)
	movedBy := func(hours int64) report.Summary {
		moved := slices.Clone(bars)
		for i := range moved {
			moved[i].Time += hours * int64(market.Hour)
		}
		positions := saveColumn(t, "position", moved, func(at int) float64 { return crossover(closes, at-at%40, 0) })
		return run(t, file, "--positions", positions).summary(t)
	}
	Equal(t, movedBy(0).Outside.LookAhead, "")
	Contains(t, movedBy(-5).Evidence.Reason, "seems to look ahead", "only 5 h later")
	Contains(t, fmt.Sprint(movedBy(2).Notes), "2 h earlier")
}

// roundTheClock saves some bars of a market that never closes, with or without a zone.
func roundTheClock(t *testing.T, bars []market.Bar, zone string) string {
	text := "time,open,high,low,close\n"
	for _, b := range bars {
		text += fmt.Sprintf("%s%s,%v,%v,%v,%v\n", zoneless(b.Time), zone, b.Open, b.High, b.Low, b.Close)
	}
	return saveText(t, "BTCUSD.csv", text)
}

func TestAZoneThatOnlyOneFileStatesIsAskedFor(t *testing.T) {
	t.Parallel()
	bars := simulate.Market{Bars: 600, Seed: 1}.Generate()
	closes := closesOf(bars)
	inUTC := roundTheClock(t, bars, "Z")
	moved := func(hours int64) []market.Bar {
		all := slices.Clone(bars)
		for i := range all {
			all[i].Time += hours * int64(market.Hour)
		}
		return all
	}
	signal := func(at int) float64 { return crossover(closes, at, 0) / 100 }
	for flag, column := range map[string]string{"--positions": "position", "--forecasts": "mean"} {
		options := []string{"--horizons", "1", "--calibrate=false", "--deposit", "1e6", flag}
		want := run(t, with(options, saveColumn(t, column, bars, signal), inUTC, "--timezone", "UTC")...)
		AtLeast(t, "trades", want.summary(t).Trading.Trades, 10)

		// Either would put each row five bars before the one that it saw.
		behind := saveColumn(t, column, moved(-5), signal)
		labelled := string(Must(os.ReadFile(saveColumn(t, column, bars, signal)))(t))
		labelled = saveText(t, "mine.csv", strings.ReplaceAll(labelled, ":00,", ":00Z,"))
		for _, c := range []struct{ rows, bars, unknown, zone string }{
			{behind, inUTC, behind, "Etc/GMT+5"},
			{labelled, roundTheClock(t, moved(5), ""), "BTCUSD:H1", "Etc/GMT-5"},
		} {
			args := with(options, c.rows, c.bars)
			cause := "name the clock of " + c.unknown + " with --timezone"
			refused(t, cause, with([]string{"run", "--out", t.TempDir()}, args...)...)
			got := run(t, with(args, "--timezone", c.zone)...)
			Equal(t, got.text(t, report.TradesName), want.text(t, report.TradesName))
		}
	}

	// Dates need no zone, and nor do times that match daily bars.
	day := market.Stamp(bars[300].Time)[:len(time.DateOnly)]
	date := saveText(t, "mine.csv", "time,position\n"+day+",1\n")
	Equal(t, run(t, inUTC, "--positions", date).summary(t).Trading.Trades, 1)
	midnight := saveText(t, "mine.csv", "time,position\n"+day+"T00:00:00Z,1\n")
	daily := run(t, roundTheClock(t, bars, ""), "--timeframe", "D1", "--positions", midnight)
	Equal(t, daily.summary(t).Trading.Trades, 1)
}

func TestOurOwnForecastsAreRefusedOnAnotherClock(t *testing.T) {
	t.Parallel()
	file := roundTheClock(t, edgeBars(600, 1), "")
	const cause = "give the --timezone and the --adjust of the run that wrote it"
	try := []string{"run", file, "--out", t.TempDir(), "--forecasts"}
	zoned := run(t, file, "--model", "gp", "--timezone", "Etc/GMT-3")
	refused(t, cause, with(try, zoned.path(report.ForecastsName))...)
	asWritten := run(t, file, "--model", "gp")
	refused(t, cause, with(try, asWritten.path(report.ForecastsName), "--timezone", "Etc/GMT+1")...)
	again := run(t, file, "--forecasts", zoned.path(report.ForecastsName), "--timezone", "Etc/GMT-3")
	Equal(t, again.text(t, report.TradesName), zoned.text(t, report.TradesName))
}

func TestLevelsOnTheWrongSideAreRefused(t *testing.T) {
	t.Parallel()
	bars := edgeBars(300, 1)
	text := "time,position,stop\n"
	for at := 100; at < 120; at++ { // These stops are of prices before they were adjusted for dividends.
		side := float64(1 - 2*(at%2))
		text += fmt.Sprintln(zoneless(bars[at].Time), ",", side, ",", 1.2*bars[at].Close*(1-side/100))
	}
	refused(t, "10 of 20 new positions in EURUSD:H1 have a stop or a target on the wrong side",
		"run", save(t, "EURUSD", bars), "--positions", saveText(t, "mine.csv", text), "--out", t.TempDir())
}

func TestAHorizonWithNoQuantilesLeavesTheOthersTheirs(t *testing.T) {
	t.Parallel()
	bars := edgeBars(300, 1)
	text := "time,horizon,q_0.1,q_0.5,q_0.9\n"
	for at, bar := range bars[:200] {
		text += zoneless(bar.Time) + ",1,-0.001,0,0.001\n"
		if at%20 == 0 {
			text += zoneless(bar.Time) + ",24,-0.005,0,0.005\n"
		}
	}
	r := run(t, save(t, "EURUSD", bars), "--forecasts", saveText(t, "mine.csv", text))
	Equal(t, len(r.rowsOf(t, report.ForecastsName)), 200+10)
}

func TestAVolatilityTargetIsMet(t *testing.T) {
	t.Parallel()
	bars := simulate.Market{Bars: 12000, Seed: 1}.Generate()
	long := saveColumn(t, "position", bars, func(int) float64 { return 1 })
	file := save(t, "EURUSD", bars)
	years := float64(bars[len(bars)-1].Time-bars[0].Time) / (365.25 * float64(market.Day))
	r := run(t, file, "--positions", long, "--vol-target", "0.2", "--limits=false", "--deposit", "1e6")
	var returns []float64
	before := 1e6
	for _, row := range r.rowsOf(t, report.EquityName) {
		equity := Must(strconv.ParseFloat(row[2], 64))(t)
		returns = append(returns, equity/before-1)
		before = equity
	}
	Near(t, "the volatility", stat.StdDev(returns, nil)*math.Sqrt(float64(len(returns))/years), 0.2, 0.03)

	firstLots := func(target string) float64 {
		r := run(t, save(t, "EURUSD", edgeBars(1000, 1)), "--horizons", "1", "--vol-target", target, "--deposit", "1e6")
		return Must(strconv.ParseFloat(r.rowsOf(t, report.TradesName)[0][2], 64))(t)
	}
	Near(t, "the gate's size at twice the target", firstLots("0.1")/firstLots("0.05"), 2, 0.01)
}

func judged(t *testing.T, args ...string) results {
	t.Helper()
	out := t.TempDir()
	barcast(t, with([]string{"judge", "--out", out}, args...)...)
	return results(out)
}

func TestJudgeAgreesWithARunOnItsTrades(t *testing.T) {
	t.Parallel()
	bars := edgeBars(4000, 1)
	file := save(t, "EURUSD", bars)
	first := run(t, file, "--commission", "3")
	trades := first.path(report.TradesName)
	again := judged(t, trades, "--bars", file).summary(t)
	Equal(t, again.Trading.Tester, first.summary(t).Trading.Tester)
	Equal(t, []string{first.summary(t).Verdict, again.Verdict}, []string{report.Edge, report.Edge})
	Equal(t, judged(t, trades).summary(t).Evidence.Cause, report.NoBars)
	for i := range bars {
		bars[i].Time += 7 * int64(market.Hour)
	}
	Contains(t, judged(t, trades, "--bars", save(t, "EURUSD", bars)).summary(t).Evidence.Reason, "different clocks")
	refused(t, "--force would replace", "judge", trades, "--out", string(first), "--force")
}

func TestJudgeGivesTheFiguresOfATestersReport(t *testing.T) {
	t.Parallel()
	got := judged(t, reference.Path(t, "data", "oracles", "tester_GBPUSD_H1.html")).summary(t).Trading
	figures := fmt.Sprintf("%s %s %s %s %.2f %d %d %d %s %.2f", got.Deposit, got.NetProfit, got.GrossProfit,
		got.GrossLoss, *got.ProfitFactor, got.Trades, got.Wins, got.Deals,
		got.BalanceDrawdown.Maximal.Amount, got.LRStandardError)
	Equal(t, figures, "3000.00 1301.40 3698.60 -2397.20 1.54 179 52 358 369.60 152.97")
	holding := []int64{got.LeastHolding, got.MostHolding, got.AverageHolding}
	Equal(t, holding, []int64{40, 92*3600 + 3*60 + 40, 8*3600 + 10*60 + 2})
}

func TestPositionsAreReadFromTheGivenS3Endpoint(t *testing.T) {
	s3 := settings.S3Settings{S3Endpoint: servers.StartS3(t, "mine")}
	bucket := Must(store.Open(t.Context(), "s3://mine", s3))(t)
	bars := edgeBars(300, 1)
	text := "time,position\n" + zoneless(bars[200].Time) + ",1\n"
	Check(t, bucket.Put(t.Context(), "mine.csv", []byte(text)))
	r := run(t, save(t, "EURUSD", bars), "--s3-endpoint", s3.S3Endpoint, "--positions", "s3://mine/mine.csv")
	Equal(t, r.summary(t).Trading.Trades, 1)
}
