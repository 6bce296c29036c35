package report

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
)

func TestPackedRowsComeBackWhole(t *testing.T) {
	Property(t, func(t *rapid.T) {
		rows := rapid.SliceOf(rapid.SliceOfN(rapid.Int64Range(-1<<52, 1<<52), 3, 3)).Draw(t, "rows")
		var p packer
		for _, row := range rows {
			p.add(row...)
		}
		packed, err := p.packed()
		if err != nil {
			t.Fatal(err)
		}
		var got [][]int64
		err = unpack(packed, 3, func(row []int64) { got = append(got, slices.Clone(row)) })
		if err != nil || !slices.EqualFunc(got, rows, slices.Equal) {
			t.Fatalf("got %v and %v, want %v", got, err, rows)
		}
	})
}

// unpackCandles reads a candlePacker's rows as the page does, for prices of five digits.
func unpackCandles(t *testing.T, packed []byte) (candles []market.Bar) {
	before := int64(0)
	Check(t, unpack(packed, candleWidth, func(row []int64) {
		first := before + row[2]
		last := row[1]
		candles = append(candles, market.Bar{
			Time:  row[0],
			Open:  float64(first) / 1e5,
			High:  float64(max(first, last)+row[3]) / 1e5,
			Low:   float64(min(first, last)-row[4]) / 1e5,
			Close: float64(last) / 1e5,
		})
		before = last
	}))
	return candles
}

func TestAChartOfJoinedBarsKeepsSingleOnesAroundItsLargestTrade(t *testing.T) {
	bars := simulate.Market{Bars: 402, Seed: 1}.Generate()
	var rows []market.Calibrated
	for i := range bars {
		bars[i].Volume = 0
		bars[i].Spread = 0
		var row market.Calibrated
		row.Bar = bars[i]
		rows = append(rows, row)
	}
	in := trading.Instrument{}
	in.Timeframe = market.Hour
	in.Digits = 5
	builder := newChartBuilder(&in, 1, len(bars), 4*mostCandles)
	for i := range rows {
		builder.see(&rows[i])
	}
	Check(t, builder.finish())
	trades := []trade{
		{opened: bars[60].Time, closed: bars[61].Time, profit: 5},
		{opened: bars[160].Time, closed: bars[162].Time, profit: -9},
	}
	parts := func(yield func([]market.Calibrated, error) bool) {
		if yield(rows[:150], nil) {
			yield(rows[150:], nil)
		}
	}
	for _, err := range builder.revisit(parts, trades, 0) {
		Check(t, err)
	}
	chart := Must(builder.withTrades(trades))(t)

	var joined []market.Bar
	for four := range slices.Chunk(bars, 4) {
		candle := four[0]
		for _, bar := range four {
			candle.High = max(candle.High, bar.High)
			candle.Low = min(candle.Low, bar.Low)
			candle.Close = bar.Close
		}
		joined = append(joined, candle)
	}
	Equal(t, unpackCandles(t, chart.Candles), joined)
	Equal(t, unpackCandles(t, chart.Details), bars[160-barsBefore:162+barsAfter+1])
}

func TestTheTopSaysWhetherTheBandsHeld(t *testing.T) {
	row := func(symbol string, horizon, forecasts int, narrow, wide float64) scores.Horizon {
		h := scores.Horizon{Series: market.Series{Symbol: symbol, Timeframe: market.Hour}, Horizon: horizon}
		h.Forecasts = forecasts
		h.Calibrated = scores.Scores{Coverage68: narrow, Coverage95: wide}.WithIntervals(forecasts, horizon)
		return h
	}
	good := row("A", 1, math.MaxInt32, 0.68, 0.95)
	for headline, rows := range map[string][]scores.Horizon{
		"The bands held":                                         {good, row("A", 7, 200, 0.6, 0.9)},
		"The bands were too narrow":                              {good, row("A", 7, 20000, 0.68, 0.9)},
		"The bands were too wide":                                {row("A", 1, 5000, 0.8, 0.99)},
		"The bands held, but not for B:H1 at horizon 1":          {good, row("B", 1, 5000, 0.5, 0.8)},
		"The 95% band was too narrow, and the 68% band too wide": {row("A", 1, 70000, 0.71, 0.936)},
		"It is too early to judge the bands":                     {row("A", 1, 20, 0.1, 0.2)},
	} {
		s := Summary{Calibration: rows}
		Equal(t, s.bandsFinding().Headline, headline)
	}
}
