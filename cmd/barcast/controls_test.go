package main

import (
	"math"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/simulate"
)

// A control is a kind of market that has no edge, with a model that goes after what looks like one.
type control struct {
	name, symbol string
	market       simulate.Market
	model        string
	// free takes the spread away, so that luck alone decides the profit.
	free bool
}

// A stop fills at its own price, though the simulated price jumps past it. With no spread that gift is a slight
// edge of its own, so the free markets are traded with stops that are seldom reached.
const farStops = " --stop-atr 8 --target-atr 20"

var controls = []control{
	{
		name: "plain", symbol: "EURUSD", free: true,
		model: "--horizons 1 --gp-lengths 2 --gp-signals 0.1 --gp-noises 1" + farStops,
	},
	{
		name: "drifting", symbol: "EURUSD", market: simulate.Market{Drift: 2e-4}, free: true,
		model: "--horizons 6 --gp-window 200 --gp-lengths 64 --gp-signals 0.0001 --gp-noises 1" + farStops,
	},
	{
		name: "bouncing", symbol: "ACME", market: simulate.Market{Tick: 0.002},
		model: "--horizons 1 --gp-window 20 --gp-lengths 8 --gp-signals 100 --gp-noises 0.1",
	},
	{
		name: "sagging", symbol: "EURUSD", market: simulate.Market{Sag: 0.00045, Volatility: 0.0002},
		model: "--horizons 1 --gp-window 72 --gp-time --gp-lengths 0.5 --gp-signals 0.5 --gp-noises 1 " +
			"--min-z 0.4 --stop-atr 4",
	},
}

// run trades the market with nothing to hold the gate back, so that only costs and statistics stand in the way.
func (c control) run(t *testing.T, seed uint64) report.Summary {
	t.Helper()
	const unguarded = "--calibrate=false --min-z 0 --risk 0.002 --max-drawdown 1 --max-daily-loss 1 --deposit 100000"
	c.market.Bars = 3000
	c.market.Seed = seed
	bars := c.market.Generate()
	for i := range bars {
		bars[i].Spread = 0
	}
	args := with(strings.Fields(unguarded+" "+c.model), save(t, c.symbol, bars))
	if c.free {
		args = with(args, "--instruments", "{"+c.symbol+": {spread_floor: 0}}")
	}
	s := run(t, args...).summary(t)
	AtLeast(t, "the trades in a "+c.name+" market", s.Trading.Trades, 30)
	return s
}

func TestMarketsWithNoEdgeGetNone(t *testing.T) {
	t.Parallel()
	for _, c := range controls {
		s := c.run(t, 1)
		t.Logf("%s: %d trades made %s: %s", c.name, s.Trading.Trades, s.Trading.NetProfit, s.Evidence.Reason)
		Equal(t, s.Verdict, report.NoEvidence)
	}
}

// Without its true costs a trap does pay, which shows that the control's model really goes after it.
func TestTheTrapsWouldPassForAnEdgeWithNoSpread(t *testing.T) {
	t.Parallel()
	for _, c := range controls[2:] {
		c.free = true
		s := c.run(t, 1)
		t.Logf("%s: %d trades made %s: %s", c.name, s.Trading.Trades, s.Trading.NetProfit, s.Evidence.Reason)
		Equal(t, s.Verdict, report.Edge)
	}
}

func TestAPlantedEdgeIsFoundInARisingMarketToo(t *testing.T) {
	t.Parallel()
	bars := simulate.Market{Bars: 6000, Seed: 1, Edge: 0.3, Drift: 1e-4}.Generate()
	s := run(t, save(t, "EURUSD", bars), "--horizons", "1").summary(t)
	AtLeast(t, "the profit from drift", s.Evidence.DriftProfit, 1)
	Equal(t, s.Verdict, report.Edge)
}

func TestBeingLongInARisingMarketIsNoEdge(t *testing.T) {
	t.Parallel()
	const flags = "--gp-window 1000 --gp-lengths 64 --gp-signals 0.0001 --gp-noises 1 --horizons 24 " +
		"--calibrate=false --min-z 0 --stop-atr 8 --target-atr 20 --deposit 100000"
	file := reference.Path(t, "data", "cases", "13-drift", "XAUUSD_H1.csv")
	s := run(t, with(strings.Fields(flags), file)...).summary(t)
	AtMost(t, "the chance of such a profit by luck", *s.Evidence.PValue, 0.01)
	Equal(t, s.Verdict, report.NoEvidence)
	Equal(t, s.Evidence.Cause, report.Drift)
	Contains(t, s.Evidence.Reason, "the market's drift explains the profit")
}

// untrained flags leave a network with the weights that it starts from.
var untrained = strings.Fields("--steps 1 --learning-rate 1e-12 --batch 4 --device cpu")

func TestAnUntrainedNetworkHasNoSkillAndATrainedOneHas(t *testing.T) {
	t.Parallel()
	noEdge := save(t, "EURUSD", simulate.Market{Bars: 3000, Seed: 1}.Generate())
	s := run(t, with(untrained, noEdge, "--model", "ginar-tiny")...).summary(t)
	Equal(t, s.Class, report.Same)
	Near(t, "the untrained network's ratio", *s.Ratio, 1, 0.01)
	Equal(t, s.Evidence.Cause, report.NoDirection)

	out := run(t, with(models["ginar"], save(t, "EURUSD", edgeBars(3000, 1)))...)
	Contains(t, out.text(t, report.SummaryName), `"skill": "better"`, `"skill_ratio": 0.`, `"proven": true`)
	AtMost(t, "the upper end of the trained network's ratio", out.summary(t).Interval[1], 0.99)
}

// A walk-forward run without calibration differs the most from a naive run, in when it forecasts and in how.
func TestTheBaselineIsANaiveRunsForecastsOfTheSameOutcomes(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(1700, 1))
	walked := run(t, with(models["walk-forward"], file)...)
	s := walked.summary(t)
	const horizon = "2"
	forecast := map[string]bool{}
	for _, row := range withOutcomes(t, walked) {
		if row["horizon"] == horizon {
			forecast[row["bar_time"]] = true
		}
	}
	naive := run(t, file, "--model", market.Naive, "--horizons", horizon)
	var want scores.Tally
	crps := 0.0
	for _, row := range withOutcomes(t, naive) {
		if forecast[row["bar_time"]] {
			want.Add(distribution(t, row), row.Number(t, "realized_move"))
			crps += row.Number(t, "crps")
		}
	}
	Equal(t, s.Calibration[1].Forecasts, int(want.Count))
	got := s.Calibration[1].RandomWalk
	Equal(t, []float64{got.Coverage68, got.Coverage95}, []float64{want.Scores().Coverage68, want.Scores().Coverage95})
	Near(t, "the wide band's score", got.IntervalScore95, want.Scores().IntervalScore95, 1e-4)
	Near(t, "the CRPS", got.CRPS, 1e4*crps/want.Count, 1e-5)

	own := naive.summary(t)
	Equal(t, own.Class, report.Same)
	Equal(t, *own.Ratio, 1)
	Equal(t, *own.Interval, scores.Interval{1, 1})
}

// distribution has the bands of a row of forecasts.csv.
func distribution(t *testing.T, row reference.Row) market.Distribution {
	moments := market.Moments{Mean: row.Number(t, "pred_mean"), Variance: row.Number(t, "pred_variance")}
	var shape market.Shape
	for k := range shape {
		column := "upper_95"
		switch score := market.KnotScore(k); {
		case score <= -2:
			column = "lower_95"
		case score <= 0:
			column = "lower_68"
		case score < 2:
			column = "upper_68"
		}
		shape[k] = float32((row.Number(t, column) - moments.Mean) / math.Sqrt(moments.Variance))
	}
	return market.NewDistribution(moments, &shape)
}
