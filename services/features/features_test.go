package features

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/simulate"
)

func compute(bars []market.Bar, timeframe market.Timeframe) []market.Features {
	s, rows := &state{}, make([]market.Features, len(bars))
	for i, bar := range bars {
		s.next(bar, options{timeframe, true, 0}, &rows[i])
	}
	return rows
}

func TestFeaturesMatchTheReference(t *testing.T) {
	for name, file := range map[string]string{"EURUSD_H1": "EURUSD_H1_2023_2025", "EURUSD_M1": "EURUSD_M1_2025"} {
		bars := reference.Bars(t, file+".csv.gz")
		rows := compute(bars, map[string]market.Timeframe{"EURUSD_H1": market.Hour, "EURUSD_M1": market.Minute}[name])
		s, raw := &state{}, make([][market.BarValues]float64, len(bars))
		for i, bar := range bars {
			raw[i], s.Previous = s.barValues(bar, rows[i].ATR), bar
			s.Bars++
		}
		for _, want := range reference.Table(t, reference.Path(t, "reference", "golden", "features_"+name+".csv")) {
			time := want.Time(t, "time")
			at, _ := slices.BinarySearchFunc(bars, time, func(b market.Bar, time int64) int { return int(b.Time - time) })
			row := rows[at]
			check := func(column string, got, relative, absolute float64) {
				value := want.Number(t, column)
				Near(t, name+" "+want["time"]+" "+column, got, value, relative*math.Abs(value)+absolute)
			}
			check("log_return", row.LogReturn, 1e-9, 1e-15)
			check("volatility", row.Volatility, 1e-9, 0)
			for i := range market.BarValues {
				check(fmt.Sprint("raw_", i), raw[at][i], 1e-8, 1e-8*float64(row.Std[i]))
				check(fmt.Sprint("mean_", i), float64(row.Mean[i]), 1e-7, 1e-8*float64(row.Std[i]))
				check(fmt.Sprint("std_", i), float64(row.Std[i]), 1e-7, 0)
			}
			for i, got := range row.ConcatDiff {
				check(fmt.Sprint("concat_diff_", i), float64(got), 1e-7, 1e-7)
			}
			for i, got := range row.Harmonics {
				check(fmt.Sprint("harmonics_", i), float64(got), 0, 1e-7)
			}
		}
	}
}

func TestRollingMomentsEqualThoseOfTheWindow(t *testing.T) {
	Property(t, func(r *rapid.T) {
		window := rapid.IntRange(1, 12).Draw(r, "window")
		values := rapid.SliceOfN(rapid.SampledFrom([]float64{math.NaN(), 0.1, 0.1, 0.1, -3, 1e6}), 1, 60).Draw(r, "values")
		var moving rolling
		for i, x := range values {
			got, known := moving.push(x, window), slices.DeleteFunc(slices.Clone(values[max(i+1-window, 0):i+1]), math.IsNaN)
			if int(got.Count) != len(known) {
				r.Fatalf("%v values, want %d", got.Count, len(known))
			}
			if len(known) == 0 {
				continue
			}
			mean, variance := stat.PopMeanVariance(known, nil)
			if flat := slices.Min(known) == slices.Max(known); flat && got.Squares != 0 ||
				math.Abs(got.Mean-mean) > 1e-9 || !flat && math.Abs(got.Squares/got.Count/variance-1) > 1e-9 {
				r.Fatalf("got %+v for %v", got, known)
			}
		}
	})
}

func TestTheWalksVarianceIsAWeightedMeanOfSquares(t *testing.T) {
	rows := compute(simulate.Market{Bars: 700, Seed: 1}.Generate(), market.Hour)
	for _, at := range []int{200, 201, 699} {
		var squares, weights []float64
		for back := range 200 {
			squares, weights = append(squares, rows[at-back].LogReturn*rows[at-back].LogReturn), append(weights, math.Pow(0.94, float64(back)))
		}
		Near(t, "the ratio", rows[at].WalkVariance/stat.Mean(squares, weights), 1, 1e-12)
	}
}

func TestAMissingValueEntersAsZero(t *testing.T) {
	const volume = 3
	bars := simulate.Market{Bars: 400, Seed: 2}.Generate()
	whole := compute(bars, market.Hour)
	for i := 200; i < 300; i++ {
		bars[i].Volume = math.NaN()
	}
	rows := compute(bars, market.Hour)
	for i := 200; i < 300; i++ {
		want := whole[i].ConcatDiff
		want[volume], want[market.BarValues+volume] = 0, 0
		Equal(t, rows[i].ConcatDiff, want)
		Equal(t, rows[i].Missing, 1<<volume)
	}
	if back := rows[300]; back.Missing != 0 || back.ConcatDiff[volume] == 0 || back.ConcatDiff[market.BarValues+volume] != 0 {
		t.Errorf("when the volume is back, it should have a value and no change: %+v", back.Inputs)
	}
}

func TestHidingTakesItsShare(t *testing.T) {
	s, missing, bars := &state{}, 0, simulate.Market{Bars: 20000, Seed: 3}.Generate()
	for _, bar := range bars {
		var row market.Features
		s.next(bar, options{market.Hour, true, 0.25}, &row)
		missing += bits.OnesCount64(uint64(row.Missing))
	}
	Near(t, "the missing share", float64(missing)/float64(market.BarValues*len(bars)), 0.25, 0.015)
}
