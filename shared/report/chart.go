package report

import (
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

const (
	// mostCandles bounds those of a page, and holds a year of minutes. Beyond it, each stands for several bars.
	mostCandles = 530_000
	// Coverage and a GP's fit are drawn with about this many points, each of at least leastStretch forecasts.
	stretches    = 150
	leastStretch = 200
)

// Chart is what a page draws of one series. Its bands and its coverage are those of the shortest horizon.
// In its packed rows, prices are in points.
type Chart struct {
	Name       string `json:"name"`
	Digits     int    `json:"digits"`
	BarSeconds int64  `json:"bar_seconds"`
	// Every is the number of bars in each of the Candles. Where that is not 1, Details has single bars around the
	// largest trades. Both are the rows of a candlePacker.
	Every   int    `json:"every"`
	Candles []byte `json:"candles"`
	Details []byte `json:"details,omitempty"`
	// ComingBars has a network's forecasts of bars: the time of the bar that it saw last, the horizon, and the open,
	// high, low and close.
	ComingBars []byte `json:"coming_bars,omitempty"`
	// Deals has a row for each trade, which packTrades describes. Its sizes are in units of LotUnit.
	Deals     []byte    `json:"deals,omitempty"`
	LotUnit   float64   `json:"lot_unit"`
	Reasons   []string  `json:"reasons,omitempty"`
	Stretches []Stretch `json:"stretches"`
	Folds     []Fold    `json:"folds,omitempty"`

	// Format 1 has these in place of Candles and Deals.
	Bars   []byte `json:"bars,omitempty"`
	Trades []byte `json:"trades,omitempty"`
}

// Stretch sums up some forecasts in a row.
type Stretch struct {
	Time int64 `json:"time"`
	// Coverage is of the calibrated narrow and wide bands, then of the raw ones.
	Coverage [4]float64 `json:"coverage"`
	// Fit is the geometric mean of a GP's length scale, signal variance and noise variance.
	Fit [3]float64 `json:"fit"`
}

// chartBuilder makes a series' Chart from its calibrated rows.
type chartBuilder struct {
	Chart
	candles candlePacker
	// mostDetails is the series' share of the bars that Details may have.
	mostDetails int
	// stretch adds up the forecasts until there are stretchLength of them.
	stretch               Stretch
	summed, stretchLength int
	// jittered counts the forecasts whose fit needed jitter.
	jittered int
	// behind has the forecast that each trade came from, by the time of its bar.
	behind  map[int64]tradedForecast
	details packer
}

func newChartBuilder(in *trading.Instrument, horizon, bars, runBars int) chartBuilder {
	every := max((runBars+mostCandles-1)/mostCandles, 1)
	return chartBuilder{
		Chart: Chart{
			Name:       in.String(),
			Digits:     in.Digits,
			BarSeconds: int64(in.Timeframe),
			Every:      every,
			LotUnit:    in.LotsFloat(1),
			Stretches:  []Stretch{},
		},
		candles:       newCandlePacker(in.Digits, horizon, every),
		mostDetails:   bars / every / 2,
		stretchLength: max(bars/stretches, leastStretch),
	}
}

func (c *chartBuilder) see(row *market.Calibrated) {
	then := c.candles.turn(row)
	c.candles.draw(&then, row)
	if row.Checkpoint != "" && row.Usable() {
		c.extendFold(row)
	}
	if then.close == 0 {
		return
	}
	outcome := math.Log(row.Close / then.close)
	c.addToStretch(&then, row, outcome)
	if fold := findFold(c.Folds, then.checkpoint); fold != nil {
		fold.score(&then, outcome)
	}
}

func inBand(d *market.Distribution, sigmas int, outcome float64) bool {
	lower, upper := d.Band(sigmas)
	return lower <= outcome && outcome <= upper
}

func (c *chartBuilder) addToStretch(then *drawnForecast, row *market.Calibrated, outcome float64) {
	for i, d := range [...]*market.Distribution{&then.calibrated, &then.raw} {
		if inBand(d, 1, outcome) {
			c.stretch.Coverage[2*i]++
		}
		if inBand(d, 2, outcome) {
			c.stretch.Coverage[2*i+1]++
		}
	}
	if row.LengthScale > 0 {
		for i, value := range [...]float64{row.LengthScale, row.SignalVariance, row.NoiseVariance + row.Jitter} {
			c.stretch.Fit[i] += math.Log(max(value, 1e-12))
		}
	}
	if row.Jitter > 0 {
		c.jittered++
	}
	c.stretch.Time = row.Time
	c.summed++
	if c.summed == c.stretchLength {
		c.endStretch()
	}
}

func (c *chartBuilder) endStretch() {
	for i := range c.stretch.Coverage {
		c.stretch.Coverage[i] /= float64(c.summed)
	}
	for i := range c.stretch.Fit {
		c.stretch.Fit[i] = math.Exp(c.stretch.Fit[i] / float64(c.summed))
	}
	c.Stretches = append(c.Stretches, c.stretch)
	c.stretch = Stretch{}
	c.summed = 0
}

// finish packs the candles.
func (c *chartBuilder) finish() (err error) {
	if c.summed >= leastStretch/2 {
		c.endStretch()
	}
	c.Candles, err = c.candles.finish()
	return err
}

// withTrades is the finished chart.
func (c *chartBuilder) withTrades(trades []trade) (chart Chart, err error) {
	chart = c.Chart
	chart.Folds = c.foldsWith(trades)
	chart.Details, err = c.details.packed()
	if err != nil {
		return chart, err
	}
	chart.Deals, chart.Reasons, err = c.packTrades(trades)
	return chart, err
}
