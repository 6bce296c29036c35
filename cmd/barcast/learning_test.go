//go:build long

package main

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
)

var encoders = []string{"ginar", "timefound", "raft"}

// fiveSeeds runs on a file of bars, and logs how each seed traded.
func fiveSeeds(t *testing.T, file string, args ...string) (all []results) {
	t.Parallel()
	out := run(t, with(args, reference.Path(t, "data", "bars", file), "--symbol", "EURUSD", "--seeds", "5")...)
	for seed := 1; seed <= 5; seed++ {
		all = append(all, results(out.path(fmt.Sprint("seed-", seed))))
		s := all[seed-1].summary(t)
		t.Logf("%s seed %d: %d trades, profit %s, profit factor %.2f, drawdown %.1f%%, %s, refused %v", t.Name(), seed,
			s.Trading.Trades, s.Trading.NetProfit, -s.Trading.GrossProfit.Float()/s.Trading.GrossLoss.Float(),
			100*s.Trading.Drawdown, s.Verdict, s.Trading.Refusals)
	}
	return all
}

func TestLearningAgentsFindAnEdge(t *testing.T) {
	t.Parallel()
	for _, model := range encoders {
		t.Run(model, func(t *testing.T) {
			good := 0
			for _, out := range fiveSeeds(t, "CONTROL_H1_edge.csv.gz", "--model", model, "--policy", "agent") {
				if trading := out.summary(t).Trading; trading.Trades >= 200 && *trading.ProfitFactor >= 1.3 {
					good++
				}
			}
			AtLeast(t, "the seeds that found the edge", good, 4)
		})
	}
}

func TestLearningAgentsFindNoEdgeWhereThereIsNone(t *testing.T) {
	t.Parallel()
	for _, model := range encoders {
		t.Run(model, func(t *testing.T) {
			var profits []float64
			for _, out := range fiveSeeds(t, "CONTROL_H1_no_edge.csv.gz", "--model", model, "--policy", "agent") {
				profits = append(profits, out.summary(t).Trading.NetProfit.Float())
			}
			const t95 = 2.132 // one-sided, with four degrees of freedom
			if mean, std := stat.MeanStdDev(profits, nil); mean > t95*std/math.Sqrt(5) {
				t.Errorf("the mean profit is %.2f, with a spread of %.2f", mean, std)
			}
		})
	}
}

func TestLearningAWalkForwardAgentFollowsAFlip(t *testing.T) {
	t.Parallel()
	args := []string{
		reference.Path(t, "data", "bars", "CONTROL_H1_flip.csv.gz"), "--symbol", "EURUSD", "--model", "ginar",
		"--policy", "agent", "--max-drawdown", "1", "--max-daily-loss", "1",
	}
	frozen := lateProfit(t, run(t, args...))
	walked := lateProfit(t, run(t, with(args, "--retrain-every", "8w", "--train-window", "26w")...))
	t.Logf("on the last 2,000 bars the frozen agent makes %.2f, and the retrained one %.2f", frozen, walked)
	AtMost(t, "the frozen agent's profit", frozen, -0.01)
	AtLeast(t, "the retrained agent's profit", walked, 0.01)
}

// The results are only logged, since they are whatever they are. But no trade may lie outside the tested span.
func TestLearningThePublishedExperiments(t *testing.T) {
	t.Parallel()
	for _, model := range encoders {
		for name, args := range map[string][]string{
			"default":   nil,
			"published": {"--preset", "published", "--deposit", "100"},
		} {
			t.Run(model+"/"+name, func(t *testing.T) {
				config := Must(filepath.Abs(filepath.Join("..", "..", "experiments", model+".yaml")))(t)
				for _, out := range fiveSeeds(t, "EURUSD_H1_2023_2025.csv.gz", with(args, "--config", config)...) {
					s := out.summary(t).Settings
					for _, trade := range reference.Table(t, out.path("trades.csv")) {
						AtLeast(t, "a trade's opening", trade.Time(t, "open_time"), int64(s.TrainUntil)+1)
						AtMost(t, "a trade's closing", trade.Time(t, "close_time"), int64(s.Until))
					}
				}
			})
		}
	}
}
