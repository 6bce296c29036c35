//go:build long

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
)

func TestHonestyBandsHoldForEveryModel(t *testing.T) {
	for _, file := range []string{
		"EURUSD_H1_2023_2025.csv.gz", "USDJPY_H1.csv", "GBPUSD_M5_2023_2024.csv.gz",
		"XAUUSD_M5_2023_2024.csv.gz", "EURUSD_M1_2025.csv.gz",
	} {
		for _, model := range append([]string{market.Naive, "gp"}, encoders...) {
			t.Run(file+"/"+model, func(t *testing.T) {
				t.Parallel()
				checkBands(t, file, model)
			})
		}
	}
}

func checkBands(t *testing.T, file, model string) {
	out := run(t, reference.Path(t, "data", "bars", file), "--model", model)
	shortest := out.summary(t).Calibration[0]
	bars := reference.Bars(t, file)
	walk := map[int64]float64{}
	for i, variance := range reference.WalkVariances(bars) {
		walk[bars[i].Time] = float64(shortest.Horizon) * variance
	}
	var scored []reference.Scored
	for _, row := range withOutcomes(t, out) {
		if row.Number(t, "horizon") != float64(shortest.Horizon) {
			continue
		}
		at := row.Time(t, "bar_time")
		scored = append(scored, reference.Scored{
			Time: at, Forecast: distribution(t, row), Walk: walk[at], Outcome: row.Number(t, "realized_move"),
		})
	}
	reference.CheckBands(t, shortest.Timeframe, 20000, scored)
}

func TestHonestyMarketsWithNoEdgeRarelyGetOne(t *testing.T) {
	const each = 50
	edges := 0
	for kind, c := range controls {
		causes := map[report.Cause]int{}
		var trades, profits int
		for seed := range each {
			s := c.run(t, uint64(1000*(kind+1)+seed))
			causes[s.Evidence.Cause]++
			trades += s.Trading.Trades
			if s.Trading.NetProfit > 0 {
				profits++
			}
			if s.Verdict == report.Edge {
				edges++
			}
		}
		t.Logf("%s: %d trades on average, %d of %d made a profit, and the causes were %v",
			c.name, trades/each, profits, each, causes)
		if c.free {
			AtLeast(t, "the "+c.name+" markets with a profit", profits, each/4)
		}
	}
	t.Logf("%d of %d were called an edge", edges, each*len(controls))
	AtMost(t, "the edges", edges, 4)
}

// mirrored is bars turned over at random, which keeps their volatility and leaves nothing to earn.
func mirrored(bars []market.Bar, seed uint64) (turned []market.Bar) {
	random := rand.New(rand.NewPCG(seed, 0))
	price := bars[0].Open
	for _, bar := range bars {
		way := float64(2*random.IntN(2) - 1)
		at := func(level float64) float64 { return math.Round(1e5*price*math.Pow(level/bar.Open, way)) / 1e5 }
		turned = append(turned, market.Bar{
			Time:   bar.Time,
			Open:   price,
			High:   max(at(bar.High), at(bar.Low)),
			Low:    min(at(bar.High), at(bar.Low)),
			Close:  at(bar.Close),
			Volume: bar.Volume,
		})
		price = at(bar.Close)
	}
	return turned
}

// Half of the controls are simulated, and half are real bars turned over at random.
func TestHonestyAnUntrainedNetworkIsRarelyBetter(t *testing.T) {
	const count = 6000
	source := reference.Bars(t, "EURUSD_H1_2023_2025.csv.gz")
	classes := map[string]int{}
	var ratios []float64
	for seed := range 100 {
		bars := simulate.Market{Bars: count, Seed: uint64(seed)}.Generate()
		if seed%2 == 1 {
			bars = mirrored(source[100*seed:][:count], uint64(seed))
		}
		model := encoders[seed%len(encoders)] + "-tiny"
		flags := with(untrained, "--model", model, "--seed", fmt.Sprint(seed+1), "--horizons", "1,7,24")
		s := run(t, with(flags, save(t, "EURUSD", bars))...).summary(t)
		classes[s.Class]++
		ratios = append(ratios, *s.Ratio)
		if s.Class != report.Same {
			t.Log(model, seed, s.Sentence)
		}
	}
	t.Logf("of 100 controls: %v, with ratios from %.4f to %.4f", classes, slices.Min(ratios), slices.Max(ratios))
	AtMost(t, "the untrained networks that were called better", classes[report.Better], 5)
}

func TestHonestyARealEdgeSurvives(t *testing.T) {
	t.Parallel()
	file := reference.Path(t, "data", "bars", "CONTROL_H1_edge.csv.gz")
	s := run(t, file, "--symbol", "EURUSD", "--model", "ginar").summary(t)
	raw := s.Calibration[0].Raw.Correlation
	calibrated := s.Calibration[0].Calibrated.Correlation
	t.Logf("the correlation is %.3f raw and %.3f calibrated. %s", raw, calibrated, s.Sentence)
	Near(t, "the calibrated correlation", calibrated, raw, 0.01)
	Equal(t, s.Verdict, report.Edge)
	Equal(t, s.Class, report.Better)
}
