package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/trading"
)

// models are small cases that trade on edgeBars. The networks train on the first 1,200 or so.
var models = map[string][]string{
	"gp": strings.Fields("--model gp --horizons 1 --min-z 0.1"),
	"ginar": strings.Fields(`--model ginar-tiny --steps 600 --learning-rate 0.003 --train-until 2021-03-15
		--device cpu`),
	"walk-forward": strings.Fields(`--model ginar-tiny --steps 100 --batch 16 --train-until 2021-03-01 --device cpu
		--calibrate=false --min-z 0.05 --retrain-every 4w --retrain-from last`),
	"agent": strings.Fields(`--model ginar-tiny --steps 200 --batch 16 --learning-rate 0.01 --train-until 2021-03-15
		--device cpu --policy agent --agent-size width=4,layers=1,hidden=8 --offline-steps 60 --offline-rate 0.01
		--online-steps 10 --min-size 0.02 --agent-proof off`),
	"raft": strings.Fields(`--model raft-tiny --steps 200 --batch 16 --train-until 2021-03-15 --device cpu
		--calibrate=false --min-z 0.05`),
}

func eachModel(t *testing.T, test func(t *testing.T, args []string)) {
	for name, args := range models {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, args)
		})
	}
}

func addsUp(t *testing.T, r results) {
	t.Helper()
	total := trading.Money(0)
	account := r.summary(t).Trading
	trades := reference.Table(t, r.path(report.TradesName))
	for _, trade := range trades {
		total += trading.MoneyOf(trade.Number(t, "profit"))
	}
	Equal(t, total, account.NetProfit)
	Equal(t, account.Deposit+total, account.Balance)
	Equal(t, len(trades), account.Trades)
	Equal(t, strings.Count(r.text(t, report.ForecastsName), ",true,"), account.Trades)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	out := results(t.TempDir())
	firstWord, _, _ := strings.Cut(barcast(t, "demo", "--out", string(out)), " ")
	Contains(t, firstWord, "SIMULATED")
	s := out.summary(t)
	if !s.Simulated {
		t.Error("the summary does not say that the market is simulated")
	}
	Equal(t, s.Verdict, report.Edge)
	addsUp(t, out)
}

func TestGinARFindsAnEdgeOnlyWhereThereIsOne(t *testing.T) {
	t.Parallel()
	on := func(control string) results {
		return run(t, reference.Path(t, "data", "bars", "CONTROL_H1_"+control+".csv.gz"), "--symbol", "EURUSD",
			"--model", "ginar")
	}
	edge := on("edge")
	found := edge.summary(t)
	none := on("no_edge").summary(t)
	AtLeast(t, "the raw correlation with an edge", found.Calibration[0].Raw.Correlation, 0.22)
	AtLeast(t, "the calibrated one", found.Calibration[0].Calibrated.Correlation, 0.22)
	AtLeast(t, "the count of trades", found.Trading.Trades, 200)
	AtLeast(t, "the profit", found.Trading.NetProfit, 1)
	Near(t, "the raw correlation with no edge", none.Calibration[0].Raw.Correlation, 0, 0.05)
	Equal(t, none.Verdict, report.NoEvidence)
	addsUp(t, edge)
}

func TestLaterBarsChangeNothingEarlier(t *testing.T) {
	eachModel(t, func(t *testing.T, args []string) {
		const cut = 1700
		bars := edgeBars(2000, 1)
		// before gives all that was decided by the close of the last common bar, without what came of it.
		before := func(bars []market.Bar) (forecasts, trades []reference.Row) {
			out := run(t, with(args, save(t, "EURUSD", bars))...)
			forecasts = slices.DeleteFunc(reference.Table(t, out.path(report.ForecastsName)),
				func(row reference.Row) bool {
					delete(row, "realized_move")
					delete(row, "crps")
					lastWithOutcomes := bars[min(cut, len(bars)-3)-1]
					return row.Time(t, "bar_time") > lastWithOutcomes.Time
				})
			return forecasts, slices.DeleteFunc(reference.Table(t, out.path(report.TradesName)),
				func(row reference.Row) bool {
					return row.Time(t, "close_time") > bars[cut-1].Time
				})
		}
		wantForecasts, wantTrades := before(bars)
		AtLeast(t, "the count of trades", len(wantTrades), 11)

		// Other later bars leave even the last forecasts and orders as they were.
		changed := slices.Concat(bars[:cut], edgeBars(2000, 2)[cut:])
		forecasts, trades := before(changed)
		Equal(t, forecasts, wantForecasts)
		Equal(t, trades, wantTrades)

		forecasts, trades = before(bars[:cut])
		AtLeast(t, "the count of forecasts", len(forecasts), len(wantForecasts)-9)
		Equal(t, forecasts, wantForecasts[:len(forecasts)])
		Equal(t, trades, wantTrades)
	})
}

func TestOneBarAMessageGivesTheSameResults(t *testing.T) {
	eachModel(t, func(t *testing.T, args []string) {
		args = with(args, save(t, "EURUSD", edgeBars(1500, 3)))
		same(t, run(t, with(args, "--batch-rows", "1")...), run(t, args...))
	})
}

func TestAKilledRunGoesOnToTheSameResults(t *testing.T) {
	eachModel(t, func(t *testing.T, args []string) {
		args = with(args, save(t, "EURUSD", edgeBars(3000, 4)), save(t, "GBPUSD", edgeBars(2500, 5)), "--batch-rows",
			"16", "--backlog", "8")
		began := time.Now()
		want := run(t, args...)
		took := time.Since(began)
		out := t.TempDir()
		random := rand.New(rand.NewPCG(1, 1))
		for range 6 {
			p := launch(t, append([]string{"run", "--out", out}, args...)...)
			time.Sleep(time.Duration(random.Float64() * float64(took) / 3))
			p.kill()
		}
		barcast(t, append([]string{"run", "--out", out}, args...)...)
		same(t, results(out), want)
	})
}

func TestAFolderKeepsItsRun(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(500, 6))
	out := run(t, file)
	written := Must(os.Stat(out.path(report.SummaryName)))(t).ModTime()
	barcast(t, "run", file, "--out", string(out))
	refused(t, "other settings (min_z is 0.2 there, not 0.3)", "run", file, "--out", string(out), "--min-z", "0.3")
	refused(t, "other bars", "run", save(t, "EURUSD", edgeBars(501, 7)), "--out", string(out))
	Equal(t, Must(os.Stat(out.path(report.SummaryName)))(t).ModTime(), written)

	want := out.text(t, report.ForecastsName)
	Check(t, os.Remove(out.path(report.ForecastsName)))
	barcast(t, "run", file, "--out", string(out))
	Equal(t, out.text(t, report.ForecastsName), want)
	Check(t, os.RemoveAll(out.path(client.StateFolder)))
	refused(t, "would overwrite", "run", file, "--out", string(out))
}

func TestThePublishedPresetTradesUncalibratedWithFixedLots(t *testing.T) {
	t.Parallel()
	out := run(t, save(t, "EURUSD", edgeBars(1000, 7)), "--preset", "published")
	for _, row := range reference.Table(t, out.path(report.ForecastsName)) {
		Equal(t, []string{row["pred_mean"], row["pred_variance"], row["bands"]},
			[]string{row["raw_mean"], row["raw_variance"], "gaussian"})
		AtMost(t, "the noise variance", row.Number(t, "noise_var"), 0.1)
	}
	trades := reference.Table(t, out.path(report.TradesName))
	for _, trade := range trades {
		Equal(t, trade["lots"], "0.1")
		Omits(t, trade["reason"], trading.ByHorizon)
	}
	AtLeast(t, "the count of trades", len(trades), 11)
	addsUp(t, out)
}

func TestASymbolStaysText(t *testing.T) {
	t.Parallel()
	const symbol = `=../a b.*,>"é`
	out := run(t, save(t, "X", edgeBars(300, 8)), "--symbol", symbol, "--model", "naive")
	Equal(t, reference.Table(t, out.path(report.ForecastsName))[0]["symbol"], "'"+symbol)
	Equal(t, out.summary(t).Series[0].Symbol, symbol)
}

func TestMistakesGetOneClearLine(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(700, 9))
	short := save(t, "EURUSD", edgeBars(50, 9))
	out := filepath.Join(t.TempDir(), "out")
	cases := map[string][]string{
		"missing.csv: no such file":             {"missing.csv"},
		"has 50 bars, and gp needs at least 68": {short},
		`there is no policy "luck"`:             {file, "--policy", "luck"},
		`unknown model "gnar"`:                  {file, "--model", "gnar"},
		"did you mean --model?":                 {file, "--modle", "gp"},
		"--steps: -1 is outside":                {file, "--steps", "-1"},
		`unknown device "tpu"`:                  {file, "--device", "tpu"},
		`no size "node"`:                        {file, "--model", "ginar", "--size", "node=3"},
		"segments must be a multiple of 4":      {file, "--model", "timefound", "--size", "segments=6"},
		"too few bars to train on: 24":          {file, "--model", "ginar", "--train-until", "2021-01-05"},
		"training diverged": {
			file, "--model", "ginar-tiny", "--learning-rate", "1e6", "--steps", "50",
		},
		`"Mars/Base" is neither`:                    {file, "--timezone", "Mars/Base"},
		"no rate to USD is known":                   {file, save(t, "EURJPY", edgeBars(700, 9))},
		"checkpoint nowhere: there is no such":      {file, "--checkpoint", "nowhere"},
		"trade-horizon 2 is not one of the model's": {file, "--trade-horizon", "2"},
	}
	if devices := opencl.Devices(); len(devices) == 0 || !devices[0].Info.GPU {
		cases["device gpu: no "] = []string{file, "--model", "ginar", "--device", "gpu"}
	}
	for cause, args := range cases {
		refused(t, cause, append([]string{"run", "--out", out}, args...)...)
	}
	Equal(t, Must(filepath.Glob(filepath.Join(out, "[^.]*")))(t), nil)
	barcast(t, "run", "--out", out, file) // none of that has spoilt the folder
	refused(t, "no servers available", "status", "--nats", "nats://127.0.0.1:1")
	refused(t, `unknown service "trader"`, "serve", "trader")
	refused(t, "not a case such as ginar:64", "bench", "train", "ginar")
}
