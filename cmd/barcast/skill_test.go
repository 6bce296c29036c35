//go:build long

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/report"
)

// These tests hold the networks to what real bars allow, as the reference's own script scores it. They need a GPU
// to end in good time, and each run needs 3 GB of disk while it lasts.

const skillSeeds = 3

// wordsOf runs a program that must succeed, and gives the words of each line that it printed.
func wordsOf(t *testing.T, program string, args ...string) (lines [][]string) {
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stderr = t.Output()
	for line := range strings.Lines(string(Must(command.Output())(t))) {
		lines = append(lines, strings.Fields(line))
	}
	return lines
}

func needPandas(t *testing.T) {
	if exec.CommandContext(t.Context(), "python", "-c", "import pandas, pyarrow, scipy").Run() != nil {
		t.Skip("the scores need python with pandas, pyarrow and scipy")
	}
}

// scoredByReference gives the last number of each row of its script that has one of some headings.
func scoredByReference(t *testing.T, headings []string, args ...string) (found []float64) {
	script := reference.Path(t, "reference", "skill", "score.py")
	for _, words := range wordsOf(t, "python", with([]string{script}, args...)...) {
		if slices.Contains(headings, words[0]) {
			found = append(found, Must(strconv.ParseFloat(words[len(words)-1], 64))(t))
		}
	}
	Equal(t, len(found), len(headings))
	return found
}

// mediansOfSeeds gives the median of each figure. Every seed is a test of its own, so that its files go when it ends.
func mediansOfSeeds(t *testing.T, name string, measure func(t *testing.T, seed string) []float64) (medians []float64) {
	var seeds [][]float64
	for seed := 1; seed <= skillSeeds; seed++ {
		t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
			figures := measure(t, strconv.Itoa(seed))
			t.Log(figures)
			seeds = append(seeds, figures)
		})
	}
	if len(seeds) < skillSeeds {
		t.Fatalf("%s has figures for only %d seeds", name, len(seeds))
	}
	for i := range seeds[0] {
		slices.SortFunc(seeds, func(a, b []float64) int { return cmp.Compare(a[i], b[i]) })
		medians = append(medians, seeds[skillSeeds/2][i])
	}
	return medians
}

// coinsDirection is a model's median rank correlation on some coins.
func coinsDirection(t *testing.T, coins, model string) float64 {
	needPandas(t)
	return mediansOfSeeds(t, model, func(t *testing.T, seed string) []float64 {
		out := run(t, with(strings.Fields("--model "+model), coins, "--train-until", "2024-06-15", "--seed", seed)...)
		s := out.summary(t)
		Equal(t, s.Class, report.Better)
		Equal(t, s.Verdict, report.NoEvidence)
		return scoredByReference(t, []string{"50%"}, "direction", string(out))
	})[0]
}

func TestSkillOnACoinsOwnBars(t *testing.T) {
	for _, model := range encoders {
		t.Run(model, func(t *testing.T) {
			AtLeast(t, "the rank correlation", coinsDirection(t, reference.Path(t, "data", "coins"), model), 0.030)
		})
	}
}

func TestSkillOnAllTheCoinsTogether(t *testing.T) {
	coins := reference.Path(t, "data", "coins")
	joint := coinsDirection(t, coins, "ginar --joint")
	AtLeast(t, "the rank correlation", joint, 0.044)
	AtLeast(t, "the lead over linear", joint-coinsDirection(t, coins, "linear --joint"), 0.0001)
}

func TestSkillGainsNothingFromCoinsThatAreDaysApart(t *testing.T) {
	const delay = `
import pathlib, sys, pandas
for days, file in enumerate(sorted(pathlib.Path(sys.argv[1]).iterdir())):
    bars = pandas.read_parquet(file)
    bars["time"] += pandas.Timedelta(days=days)
    bars.to_parquet(pathlib.Path(sys.argv[2], file.name))`
	needPandas(t)
	late := t.TempDir()
	wordsOf(t, "python", "-c", delay, reference.Path(t, "data", "coins"), late)
	const noise = 0.005
	AtMost(t, "the gain", coinsDirection(t, late, "ginar --joint")-coinsDirection(t, late, "ginar"), noise)
}

var poolHorizons = []string{"1", "7", "24"}

// naiveOfRelease gives release 0.1.0's runs of naive. It takes one horizon at a time, and cannot read these files.
func naiveOfRelease(t *testing.T, files []string) (runs []string) {
	const convert = "import sys, pandas; pandas.read_parquet(sys.argv[1]).to_csv(sys.argv[2], index=False)"
	release := os.Getenv("TEST_RELEASED_BARCAST")
	if release == "" {
		t.Skip("set TEST_RELEASED_BARCAST to the program of release 0.1.0")
	}
	for _, file := range files {
		text := filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(file), ".parquet")+".csv")
		wordsOf(t, "python", "-c", convert, file, text)
		for _, horizon := range poolHorizons {
			out := t.TempDir()
			wordsOf(t, release, "run", text, "--out", out,
				"--model", "naive", "--horizons", horizon, "--policy", "none")
			runs = append(runs, out)
		}
	}
	return runs
}

func TestSkillInThePoolsBands(t *testing.T) {
	needPandas(t)
	all := Must(filepath.Glob(reference.Path(t, "data", "pool", "*.parquet")))(t)
	naive := naiveOfRelease(t, all)
	var seen, unseen []string
	for _, file := range all {
		symbol, _, _ := strings.Cut(filepath.Base(file), "_")
		if slices.Contains([]string{"USDCAD", "XAGUSD", "DE40", "XRPUSDT"}, symbol) {
			unseen = append(unseen, file)
		} else {
			seen = append(seen, file)
		}
	}
	training := strings.Fields("--model timefound --train-until 2021-01-01 --horizons 1,7,24")
	calendar := []string{"--calendar", reference.Path(t, "data", "calendar.csv")}
	for _, c := range []struct {
		name          string
		args, applyTo []string
		limits        []float64
	}{
		{name: "all series", args: all, limits: []float64{0.99, 0.98, 0.96}},
		{name: "zero-shot", args: seen, applyTo: unseen, limits: []float64{0.995, 0.985, 0.965}},
		{name: "calendar", args: with(calendar, all...), limits: []float64{0.98}},
	} {
		ratios := mediansOfSeeds(t, c.name, func(t *testing.T, seed string) []float64 {
			out := run(t, slices.Concat(c.args, training, []string{"--seed", seed})...)
			if c.applyTo != nil {
				out = run(t, with(c.applyTo, "--checkpoint", string(out))...)
			}
			return scoredByReference(t, poolHorizons, with([]string{"bands", string(out)}, naive...)...)
		})
		for i, limit := range c.limits {
			AtMost(t, c.name+" at horizon "+poolHorizons[i], ratios[i], limit)
		}
	}
}

func TestSkillOnTheControls(t *testing.T) {
	for _, model := range encoders {
		t.Run(model, func(t *testing.T) {
			correlations := mediansOfSeeds(t, model, func(t *testing.T, seed string) (both []float64) {
				for _, file := range []string{"CONTROL_H1_edge.csv.gz", "CONTROL_H1_no_edge.csv.gz"} {
					out := run(t, reference.Path(t, "data", "bars", file), "--symbol", "EURUSD", "--model", model,
						"--seed", seed)
					both = append(both, correlationOf(t, out, "EURUSD"))
				}
				return both
			})
			AtLeast(t, "the correlation with an edge", correlations[0], 0.22)
			AtMost(t, "the correlation with none", correlations[1], 0.05)
		})
	}
}
