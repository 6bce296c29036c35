package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/barcast/barcast/client"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
)

func TestLossesThatAreLeftOpenCountInTheVerdict(t *testing.T) {
	t.Parallel()
	bars := simulate.Market{Bars: 4000, Seed: 1}.Generate()
	// This trader goes both ways every day, closes the winner a day later, and never closes the loser.
	const header = "side,lots,open_time,open_price,close_time,close_price\n"
	var winners, losers string
	for at := 0; at+24 < len(bars); at += 24 {
		from := bars[at]
		to := bars[at+24]
		side := "buy"
		if to.Open < from.Open {
			side = "sell"
		}
		opening := fmt.Sprint(",0.01,", market.Stamp(from.Time), ",", from.Open, ",")
		winners += fmt.Sprint(side, opening, market.Stamp(to.Time), ",", to.Open, "\n")
		losers += strings.NewReplacer("buy", "sell", "sell", "buy").Replace(side) + opening + ",\n"
	}
	judge := func(trades string) report.Summary {
		return judged(t, saveText(t, "trades.csv", header+trades), "--bars", save(t, "EURUSD", bars)).summary(t)
	}
	closed := judge(winners)
	all := judge(winners + losers)
	Equal(t, []string{closed.Verdict, all.Verdict}, []string{report.Edge, report.NoEvidence})
	Equal(t, all.Trading.NetProfit, closed.Trading.NetProfit)
	Contains(t, fmt.Sprint(all.Notes), "The open trades count in the equity")
	Contains(t, judge(winners+"buy,1,1999-01-04T00:00:00Z,1.1,,\n").Evidence.Reason, "may hide a loss")
}

func TestJudgeFindsBarsPricesAndTermsAsATraderMeansThem(t *testing.T) {
	t.Parallel()
	bars := saveText(t, "US500.csv", `date,open,high,low,close
2024-03-07,5000,5020,4990,5010
2024-03-08,5010,5030,5000,5020
2024-03-11,5100,5120,5090,5110
2024-03-12,5110,5130,5100,5120
`)
	// It was opened on a Saturday, so not at Friday's close.
	trades := saveText(t, "trades.csv", `symbol,side,lots,open_time,close_time
us500.cash,buy,1,2024-03-09 12:00,2024-03-12 00:00
`)
	terms := "{index: {contract_size: 10, spread_floor: 0, spread_bps: 0}}"
	Equal(t, judged(t, trades, "--bars", bars, "--instruments", terms).summary(t).Trading.NetProfit.String(), "100.00")
}

func TestTradesWithNoPricesMustBeOnTheClockOfTheirBars(t *testing.T) {
	t.Parallel()
	bars := simulate.Market{Bars: 3000, Seed: 1}.Generate()
	// This trader follows the last five hours, on a clock that is five hours behind that of the bars.
	const behind = 5
	trades := "side,lots,open_time,close_time\n"
	for at := behind; at+behind < len(bars); at += 2 * behind {
		side := "buy"
		if bars[at].Open < bars[at-behind].Open {
			side = "sell"
		}
		trades += fmt.Sprint(side, ",1000,", zoneless(bars[at-behind].Time), ",", zoneless(bars[at].Time), "\n")
	}
	args := []string{saveText(t, "trades.csv", trades), "--bars", roundTheClock(t, bars, "Z"),
		"--instruments", "{coin: {fee_bps: 0, spread_bps: 0}}"}
	refused(t, "trades.csv with --timezone", with([]string{"judge", "--out", t.TempDir()}, args...)...)
	Equal(t, judged(t, with(args, "--timezone", "UTC")...).summary(t).Verdict, report.Edge)
	Equal(t, judged(t, with(args, "--timezone", "Etc/GMT+5")...).summary(t).Verdict, report.NoEvidence)
}

func TestADateWithNoPriceTakesThatDaysClose(t *testing.T) {
	t.Parallel()
	bars := simulate.Market{Bars: 100 * 24, Seed: 1}.Generate()
	// Each evening this trader follows that day's move, which the day's open has yet to show.
	trades := "side,lots,open_time,close_time\n"
	var want []float64
	for at := 0; at+48 <= len(bars); at += 24 {
		side := "buy"
		if bars[at+23].Close < bars[at].Open {
			side = "sell"
		}
		trades += fmt.Sprintf("%s,1000,%.10s,%.10s\n", side, zoneless(bars[at].Time), zoneless(bars[at+24].Time))
		want = append(want, bars[at+23].Close)
	}
	for _, timeframe := range []string{"H1", "D1"} {
		r := judged(t, saveText(t, "trades.csv", trades), "--bars", roundTheClock(t, bars, "Z"),
			"--timeframe", timeframe, "--instruments", "{coin: {fee_bps: 0, spread_bps: 0}}")
		var got []float64
		for _, row := range r.rowsOf(t, report.TradesName) {
			got = append(got, Must(strconv.ParseFloat(row[4], 64))(t))
		}
		Equal(t, got, want)
		Equal(t, r.summary(t).Verdict, report.NoEvidence)
	}
}

func TestJudgeLeavesAnUnfinishedRunAlone(t *testing.T) {
	t.Parallel()
	trades := saveText(t, "trades.csv", `symbol,side,lots,open_time,open_price,close_time,close_price
EURUSD,buy,1,2024-03-05 10:00,1.1,2024-03-05 12:00,1.101
`)
	for _, kept := range []string{"seed-1/" + report.SummaryName, client.StateFolder + "/run.json"} {
		out := t.TempDir()
		Check(t, store.Directory(out).Put(t.Context(), kept, []byte("{}")))
		refused(t, "already holds", "judge", trades, "--out", out)
		Equal(t, results(out).text(t, kept), "{}")
		barcast(t, "judge", trades, "--out", out, "--force")
	}
}
