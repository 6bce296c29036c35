package features

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/simulate"
)

func compute(bars []market.Bar, timeframe market.Timeframe) []market.Features {
	var s state
	rows := make([]market.Features, len(bars))
	for i, bar := range bars {
		s.next(bar, options{timeframe, true, 0}, &rows[i])
	}
	return rows
}

// tools/golden writes these bars and their expected features. The M1 bars have a gap, a flat stretch and a spike.
func TestFeaturesMatchTheReference(t *testing.T) {
	for _, timeframe := range []market.Timeframe{market.Hour, market.Minute} {
		var bars []market.Bar
		for _, r := range reference.Table(t, "testdata/bars_"+timeframe.String()+".csv.gz") {
			bars = append(bars, market.Bar{
				Time:   r.Time(t, "time"),
				Open:   r.Number(t, "open"),
				High:   r.Number(t, "high"),
				Low:    r.Number(t, "low"),
				Close:  r.Number(t, "close"),
				Volume: r.Number(t, "tick_volume"),
			})
		}
		compareFeatures(t, bars, timeframe, "testdata/features_"+timeframe.String()+".csv.gz")
	}
}

func TestFeaturesMatchTheReferenceOnRealBars(t *testing.T) {
	hourly := reference.Path(t, "reference", "golden", "features_EURUSD_H1.csv")
	compareFeatures(t, reference.Bars(t, "EURUSD_H1_2023_2025.csv.gz"), market.Hour, hourly)
	minutely := reference.Path(t, "reference", "golden", "features_EURUSD_M1.csv")
	compareFeatures(t, reference.Bars(t, "EURUSD_M1_2025.csv.gz"), market.Minute, minutely)
}

func compareFeatures(t *testing.T, bars []market.Bar, timeframe market.Timeframe, expected string) {
	rows := compute(bars, timeframe)
	var s state
	raw := make([][market.BarValues]float64, len(bars))
	for i, bar := range bars {
		raw[i] = s.barValues(bar, rows[i].ATR)
		s.Previous = bar
		s.Bars++
	}
	table := reference.Table(t, expected)
	AtLeast(t, "the expected rows", len(table), 50)
	for _, want := range table {
		opened := want.Time(t, "time")
		at := slices.IndexFunc(bars, func(b market.Bar) bool { return b.Time == opened })
		row := rows[at]
		check := func(column string, got, relative, absolute float64) {
			value := want.Number(t, column)
			Near(t, expected+" "+want["time"]+" "+column, got, value, relative*math.Abs(value)+absolute)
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

// A power of two scales a price without rounding, so what a network reads must stay the same to the bit.
func TestInputsDoNotDependOnTheLevelOfPrices(t *testing.T) {
	bars := simulate.Market{Bars: 1200, Seed: 4}.Generate()
	want := compute(bars, market.Hour)
	for _, scale := range []float64{0x1p-30, 0x1p31} { // These take the prices to about 1e-9 and 2e9.
		scaled := slices.Clone(bars)
		for i := range scaled {
			scaled[i].Open *= scale
			scaled[i].High *= scale
			scaled[i].Low *= scale
			scaled[i].Close *= scale
		}
		for i, got := range compute(scaled, market.Hour) {
			Equal(t, got.ConcatDiff, want[i].ConcatDiff)
			Equal(t, []float64{got.Volatility, got.WalkVariance}, []float64{want[i].Volatility, want[i].WalkVariance})
			Equal(t, got.ATR, scale*want[i].ATR)
			Equal(t, got.Std[0], float32(scale)*want[i].Std[0])
		}
	}
}

func TestMonthlyBarsTellTheMonthOfTheYear(t *testing.T) {
	at := func(text string) [market.Harmonics]float32 {
		return harmonics(Must(time.Parse(time.DateTime, text))(t).Unix(), market.Month)
	}
	april := at("2024-04-01 00:00:00")
	Near(t, "the sine of the year in April", float64(april[2]), 1, 1e-6)
	Near(t, "the cosine of the quarter in April", float64(april[1]), 1, 1e-6)
	for _, opened := range []string{"1957-04-01 00:00:00", "2023-04-03 13:30:00", "2022-03-31 21:00:00"} {
		Equal(t, at(opened), april)
	}
}

func TestRollingMomentsEqualThoseOfTheWindow(t *testing.T) {
	Property(t, func(r *rapid.T) {
		window := rapid.IntRange(1, 12).Draw(r, "window")
		values := rapid.SliceOfN(rapid.SampledFrom([]float64{math.NaN(), 0.1, 0.1, 0.1, -3, 1e6}), 1, 60).Draw(r,
			"values")
		var moving rolling
		for i, x := range values {
			got := moving.push(x, window)
			known := slices.DeleteFunc(slices.Clone(values[max(i+1-window, 0):i+1]), math.IsNaN)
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
			squares = append(squares, rows[at-back].LogReturn*rows[at-back].LogReturn)
			weights = append(weights, math.Pow(0.94, float64(back)))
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
	if back := rows[300]; back.Missing != 0 || back.ConcatDiff[volume] == 0 ||
		back.ConcatDiff[market.BarValues+volume] != 0 {
		t.Errorf("when the volume is back, it should have a value and no change: %+v", back.Inputs)
	}
}

func TestHidingTakesItsShare(t *testing.T) {
	s := &state{}
	missing := 0
	bars := simulate.Market{Bars: 20000, Seed: 3}.Generate()
	for _, bar := range bars {
		var row market.Features
		s.next(bar, options{market.Hour, true, 0.25}, &row)
		missing += bits.OnesCount64(uint64(row.Missing))
	}
	Near(t, "the missing share", float64(missing)/float64(market.BarValues*len(bars)), 0.25, 0.015)
}
