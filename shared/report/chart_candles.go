package report

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

// drawnForecast has a close of 0 where none was made.
type drawnForecast struct {
	close           float64
	checkpoint      string
	calibrated, raw market.Distribution
}

// BandPrices are the lower ends of a forecast's 95% and 68% bands, and their upper ends, from the price it was made at.
func BandPrices(price float64, d *market.Distribution) [4]float64 {
	lower68, upper68 := d.Band(1)
	lower95, upper95 := d.Band(2)
	ends := [...]float64{lower95, lower68, upper68, upper95}
	for i, move := range ends {
		ends[i] = price * math.Exp(move)
	}
	return ends
}

// points is the number of points in a unit of price.
type points float64

func (p points) of(price float64) int64 { return int64(math.Floor(price*float64(p) + 0.5)) }

// A candlePacker packs a row for each candle, in a form whose numbers are small:
//
//   - the time, the close, and the open less the close before it;
//   - the lengths of the upper wick and of the lower;
//   - the lower end of the 95% band that was forecast for that close, less the close;
//   - the distances from there to the ends of the 68% band and on to the upper end, which are -1 with no forecast.
type candlePacker struct {
	packer
	points points
	// every is the number of bars in a candle, and joined counts those in the one that is not yet packed.
	every, joined int
	candle        market.Bar
	forecast      drawnForecast
	lastClose     int64
	// waiting holds the forecasts of the last bars, by their number modulo the horizon.
	waiting []drawnForecast
	bars    int
}

const candleWidth = 9

func newCandlePacker(digits, horizon, every int) candlePacker {
	return candlePacker{points: points(math.Pow10(digits)), every: every, waiting: make([]drawnForecast, horizon)}
}

// turn takes the forecast that a row makes, and gives the one that was made for its close. It must see every row.
func (c *candlePacker) turn(row *market.Calibrated) drawnForecast {
	slot := &c.waiting[c.bars%len(c.waiting)]
	then := *slot
	*slot = drawnForecast{}
	if row.Usable() && row.Raw[0].Variance > 0 {
		*slot = drawnForecast{row.Close, row.Checkpoint, row.Horizons[0], row.RawDistribution(0)}
	}
	c.bars++
	return then
}

func (c *candlePacker) draw(then *drawnForecast, row *market.Calibrated) {
	if c.joined == 0 {
		c.candle = row.Bar
	}
	c.candle.High = max(c.candle.High, row.High)
	c.candle.Low = min(c.candle.Low, row.Low)
	c.candle.Close = row.Close
	c.forecast = *then
	c.joined++
	if c.joined == c.every {
		c.pack()
	}
}

func (c *candlePacker) pack() {
	in := c.points.of
	first := in(c.candle.Open)
	last := in(c.candle.Close)
	row := [candleWidth]int64{
		c.candle.Time, last, first - c.lastClose,
		in(c.candle.High) - max(first, last), min(first, last) - in(c.candle.Low),
		0, -1, -1, -1,
	}
	if then := &c.forecast; then.close != 0 {
		below := last
		for i, end := range BandPrices(then.close, &then.calibrated) {
			price := in(end)
			row[5+i] = price - below
			below = price
		}
	}
	c.add(row[:]...)
	c.lastClose = last
	c.joined = 0
}

// finish gives the packed rows, and lets go of their memory.
func (c *candlePacker) finish() ([]byte, error) {
	if c.joined > 0 {
		c.pack()
	}
	packed, err := c.packed()
	c.packer = packer{}
	return packed, err
}

// upgrade gives a chart of format 1 the rows of today. That kept only closes, and only a trade's times, prices, side
// and profit. Its bars have the time, the close, the forecast's mean less the close, and the bands' half-widths.
func (c *Chart) upgrade(timeframe market.Timeframe) (err error) {
	var candles, deals packer
	err = unpack(c.Bars, 5, func(bar []int64) {
		mean := bar[2]
		narrow := bar[3]
		wide := bar[4]
		if narrow < 0 {
			candles.add(bar[0], bar[1], 0, -1, -1, 0, -1, -1, -1)
			return
		}
		candles.add(bar[0], bar[1], 0, -1, -1, mean-wide, wide-narrow, 2*narrow, wide-narrow)
	})
	if err != nil {
		return err
	}
	err = unpack(c.Trades, 6, func(known []int64) {
		var row [dealWidth]int64
		copy(row[:], known)
		deals.add(row[:]...)
	})
	if err != nil {
		return err
	}
	c.BarSeconds = int64(timeframe)
	c.Bars = nil
	c.Trades = nil
	c.Candles, err = candles.packed()
	if err != nil {
		return err
	}
	c.Deals, err = deals.packed()
	return err
}
