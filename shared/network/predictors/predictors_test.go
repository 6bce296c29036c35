package predictors

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/simulate"
)

var horizons = []int{1, 7, 24}

// describe gives each bar's row and units.
func describe(bars []market.Bar, timeframe market.Timeframe) (rows [][]float32, units [][]float64) {
	var state State
	for _, bar := range bars {
		features := market.Features{Context: market.Context{Bar: bar}}
		row := make([]float32, Layout{Horizons: len(horizons)}.Width())
		units = append(units, state.Next(&features, market.Series{Timeframe: timeframe}, horizons, row))
		rows = append(rows, row)
	}
	return rows, units
}

func TestTheLevelOfPricesMakesNoDifference(t *testing.T) {
	bars := simulate.Market{Bars: 1000, Seed: 1}.Generate()
	want, _ := describe(bars, market.Hour)
	for i := range bars {
		for _, price := range []*float64{&bars[i].Open, &bars[i].High, &bars[i].Low, &bars[i].Close} {
			*price /= 1 << 30
		}
	}
	got, _ := describe(bars, market.Hour)
	Near(t, "the distance between the rows", Distance(slices.Concat(got...), slices.Concat(want...)), 0, 1e-3)
}

func TestAUnitIsTheSizeOfTheReturnThatFollows(t *testing.T) {
	bars := simulate.Market{Bars: 5000, Seed: 2}.Generate()
	for i := range bars { // A feed of closes alone has far smaller ranges.
		bars[i].Open = bars[i].Close
		bars[i].High = bars[i].Close
		bars[i].Low = bars[i].Close
	}
	_, units := describe(bars, market.Hour)
	const from, to = 2000, 4999
	sum := 0.0
	for i := from; i < to; i++ {
		sum += math.Abs(math.Log(bars[i+1].Close/bars[i].Close)) / units[i][0]
	}
	Near(t, "the mean size in units", sum/(to-from), meanSize, 0.05)
}

func TestEveryValueIsBoundedWhateverTheBars(t *testing.T) {
	timeframes := []market.Timeframe{market.Minute, market.Hour, market.Day, market.Week}
	Property(t, func(t *rapid.T) {
		timeframe := rapid.SampledFrom(timeframes).Draw(t, "timeframe")
		prices := rapid.SliceOfN(rapid.SampledFrom([]float64{1e-15, 1, 1, 1, 1.0001, 1e13}), 1, 100).Draw(t, "prices")
		volume := rapid.SampledFrom([]float64{0, 1e18, math.NaN()})
		var bars []market.Bar
		for i, price := range prices {
			bar := market.Bar{Time: int64(i-50) * int64(timeframe), Open: price, High: price, Low: price, Close: price}
			bar.Volume = volume.Draw(t, "volume")
			bars = append(bars, bar)
		}
		rows, _ := describe(bars, timeframe)
		for i, row := range rows {
			for column, value := range row {
				if !(math.Abs(float64(value)) <= mostUnits) {
					t.Fatalf("column %d of bar %d is %v", column, i, value)
				}
			}
		}
	})
}

// Stored checkpoints were trained on these very numbers, some of which come from package calibration.
func TestThePredictorsHaveNotChanged(t *testing.T) {
	rows, units := describe(simulate.Market{Bars: 2000, Seed: 3}.Generate(), market.Hour)
	Near(t, "the norm of all rows", Norm(slices.Concat(rows...)), 176.3436, 1e-3)
	Near(t, "the last unit in basis points", 1e4*units[1999][2], 88.7389, 1e-4)
}
