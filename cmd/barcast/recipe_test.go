package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
)

// moveTo makes a bar go straight from one price to the tick nearest another, and gives its close.
func moveTo(bar *market.Bar, from, to float64) float64 {
	bar.Open = from
	bar.Close = math.Round(1e5*to) / 1e5
	bar.High = max(from, bar.Close)
	bar.Low = min(from, bar.Close)
	return bar.Close
}

// follower makes some bars' moves again, some bars later, mixed with as much noise.
func follower(leader []market.Bar, lag int) []market.Bar {
	bars := simulate.Market{Bars: len(leader), Seed: 99}.Generate()
	price := 1.1
	for i := range bars {
		move := bars[i].Close / bars[i].Open
		if i >= lag {
			move *= leader[i-lag].Close / leader[i-lag].Open
		}
		price = moveTo(&bars[i], price, price*move)
	}
	return bars
}

// correlationOf is that of a symbol's raw forecasts with their outcomes, at the shortest horizon.
func correlationOf(t *testing.T, out results, symbol string) float64 {
	for _, horizon := range out.summary(t).Calibration {
		if horizon.Symbol == symbol {
			return horizon.Raw.Correlation
		}
	}
	t.Fatalf("there are no scores of %s", symbol)
	return 0
}

func TestAJointNetworkSeesOneSeriesLeadAnother(t *testing.T) {
	t.Parallel()
	bars := simulate.Market{Bars: 4000, Seed: 1}.Generate()
	leader := save(t, "EURUSD", bars)
	following := save(t, "GBPUSD", follower(bars, 1))
	args := strings.Fields("--model ginar-tiny --steps 300 --learning-rate 0.003 --policy none --device cpu")

	joint := run(t, with(args, "--joint", leader, following)...)
	AtLeast(t, "the follower's correlation", correlationOf(t, joint, "GBPUSD"), 0.5)
	Near(t, "the leader's", correlationOf(t, joint, "EURUSD"), 0, 0.1)
	AtLeast(t, "the follower's attention to the leader", joint.summary(t).Checkpoint.Graph[1][0], 0.7)

	late := run(t, with(args, "--joint", leader, save(t, "GBPUSD", follower(bars, 24)))...)
	Near(t, "the correlation of one that follows out of sight", correlationOf(t, late, "GBPUSD"), 0, 0.1)

	// The checkpoint is joint without being told, and takes a run that lacks one of its series.
	alone := run(t, following, "--checkpoint", string(joint), "--policy", "none")
	Near(t, "the correlation without the leader", correlationOf(t, alone, "GBPUSD"), 0, 0.1)

	try := []string{"run", "--out", t.TempDir()}
	refused(t, "AUDUSD:H1 is not among them", with(try, save(t, "AUDUSD", bars), "--checkpoint", string(joint))...)
	refused(t, "an agent takes each series alone",
		with(try, leader, following, "--model", "ginar", "--joint", "--policy", "agent")...)
}

func TestLinearFindsAnEdgeAtAnyHorizons(t *testing.T) {
	t.Parallel()
	out := run(t, save(t, "EURUSD", edgeBars(4000, 1)), "--model", "linear", "--horizons", "1..5", "--device", "cpu")
	s := out.summary(t)
	Equal(t, len(s.Calibration), 5)
	AtLeast(t, "the correlation", correlationOf(t, out, "EURUSD"), 0.4)
	Equal(t, s.Class, report.Better)
}

func TestAnEnsembleStartsWithTheNetworkOfItsSeedAndCanBeFineTuned(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(1500, 1))
	args := []string{file, "--model", "ginar-tiny", "--steps", "60", "--batch", "16", "--device", "cpu"}
	single := run(t, args...)
	ensemble := run(t, with(args, "--ensemble", "3")...)
	Equal(t, ensemble.summary(t).Checkpoint.Curve, single.summary(t).Checkpoint.Curve)
	means := func(out results) (all []string) {
		for _, row := range reference.Table(t, out.path(report.ForecastsName)) {
			all = append(all, row["raw_mean"])
		}
		return all
	}
	if slices.Equal(means(ensemble), means(single)) {
		t.Error("three members forecast just as the first does alone")
	}
	AtLeast(t, "the ensemble's correlation", correlationOf(t, ensemble, "EURUSD"), 0.3)

	tuned := run(t, file, "--checkpoint", string(ensemble), "--steps", "5", "--device", "cpu")
	Equal(t, tuned.summary(t).Checkpoint.Network.Members, 3)
	AtLeast(t, "the correlation after fine-tuning", correlationOf(t, tuned, "EURUSD"), 0.3)
}

func TestThePublishedPresetKeepsThePublishedRecipe(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(800, 1))
	out := run(t, file, "--model", "ginar-tiny", "--preset", "published", "--batch", "2", "--device", "cpu")
	manifest := out.summary(t).Checkpoint
	Equal(t, manifest.Network.Recipe, "")
	Equal(t, manifest.StepsTaken(), 1000)
	refused(t, "has the published recipe",
		"run", file, "--out", t.TempDir(), "--checkpoint", string(out), "--recipe", "quantiles")
}

// byTheClock is a market whose moves go on in the first half of each day, and turn back in the second.
func byTheClock(count int) []market.Bar {
	bars := simulate.Market{Bars: count, Seed: 1}.Generate()
	price := 1.1
	move := 0.0
	for i := range bars {
		carried := 0.3 * move
		if market.Phase(bars[i].Time, int64(market.Day)) >= 12*int64(market.Hour) {
			carried = -carried
		}
		move = carried + math.Log(bars[i].Close/bars[i].Open)
		price = moveTo(&bars[i], price, price*math.Exp(move))
	}
	return bars
}

func TestANetworkBeatsLinearWhereAnEdgeFollowsTheClock(t *testing.T) {
	t.Parallel()
	args := []string{save(t, "EURUSD", byTheClock(6000)), "--horizons", "1", "--steps", "150", "--device", "cpu"}
	Near(t, "linear's correlation", correlationOf(t, run(t, with(args, "--model", "linear")...), "EURUSD"), 0, 0.08)
	AtLeast(t, "the network's", correlationOf(t, run(t, with(args, "--model", "ginar-tiny")...), "EURUSD"), 0.2)
}

func TestTheBarsAfterTheCutOffChangeNoCheckpoint(t *testing.T) {
	t.Parallel()
	bars := edgeBars(17000, 1)
	weightsFrom := func(bars []market.Bar) string {
		out := run(t, save(t, "EURUSD", bars), "--model", "linear", "--horizons", "1", "--steps", "20",
			"--policy", "none", "--device", "cpu", "--train-until", market.Stamp(bars[1000].Time))
		return out.summary(t).Checkpoint.WeightsSHA256
	}
	Equal(t, weightsFrom(bars), weightsFrom(bars[:1100]))
}
