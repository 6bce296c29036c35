package report

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/klauspost/compress/gzip"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/trading"
)

const (
	// mostPoints bounds the bars that a page draws. Beyond it, every so many are.
	mostPoints = 400_000
	// Coverage and a GP's fit are drawn with about this many points, each of at least leastStretch forecasts.
	stretches    = 150
	leastStretch = 200
)

// Chart is what a page draws of one series, at its shortest horizon.
type Chart struct {
	Name   string `json:"name"`
	Digits int    `json:"digits"`
	// Every is 1 where each bar is drawn.
	Every int `json:"every"`
	// Bars are packed rows of: the time, the close, and the forecast that was made for that close as its
	// mean less the close, and the half-widths of its bands. Prices are in points.
	Bars []byte `json:"bars"`
	// Trades are packed rows of: the opening time and price, the closing time and price, the side,
	// and the profit in hundredths.
	Trades    []byte    `json:"trades"`
	Stretches []Stretch `json:"stretches"`
}

// Stretch sums up some forecasts in a row.
type Stretch struct {
	Time int64 `json:"time"`
	// Coverage is of the calibrated narrow and wide bands, then of the raw ones.
	Coverage [4]float64 `json:"coverage"`
	// Fit is the geometric mean of a GP's length scale, signal variance and noise variance.
	Fit [3]float64 `json:"fit"`
}

// A packer writes each value as a signed varint of its difference from the one above it, and gzips the lot.
type packer struct {
	data []byte
	last [6]int64
}

func (p *packer) add(row ...int64) {
	for i, value := range row {
		p.data = binary.AppendVarint(p.data, value-p.last[i])
		p.last[i] = value
	}
}

func (p *packer) packed() ([]byte, error) {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.HuffmanOnly)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(p.data); err != nil {
		return nil, err
	}
	err = w.Close()
	return out.Bytes(), err
}

// chartBuilder makes a series' Chart from its calibrated rows.
type chartBuilder struct {
	Chart
	// points is the number of points in a unit of price.
	points float64
	bars   int
	packer packer
	// waiting holds the forecasts of the last bars, by their number modulo the horizon.
	waiting []drawnForecast
	// stretch adds up the forecasts until there are stretchLength of them.
	stretch               Stretch
	summed, stretchLength int
	// jittered counts the forecasts whose fit needed jitter.
	jittered int
}

// drawnForecast has a close of 0 where none was made.
type drawnForecast struct {
	close           float64
	calibrated, raw market.Distribution
}

func newChartBuilder(in *trading.Instrument, horizon, bars, runBars int) chartBuilder {
	every := max((runBars+mostPoints-1)/mostPoints, 1)
	return chartBuilder{
		Chart:         Chart{Name: in.String(), Digits: in.Digits, Every: every, Stretches: []Stretch{}},
		points:        math.Pow10(in.Digits),
		stretchLength: max(bars/stretches, leastStretch),
		waiting:       make([]drawnForecast, horizon),
	}
}

func (c *chartBuilder) inPoints(price float64) int64 { return int64(math.Floor(price*c.points + 0.5)) }

func (c *chartBuilder) see(row *market.Calibrated) {
	slot := &c.waiting[c.bars%len(c.waiting)]
	then := *slot
	*slot = drawnForecast{}
	if row.Usable() {
		*slot = drawnForecast{row.Close, row.Horizons[0], scores.Gaussian(row.Raw[0])}
	}
	if c.bars%c.Every == 0 {
		c.draw(&then, row)
	}
	if then.close != 0 {
		c.addToStretch(&then, row)
	}
	c.bars++
}

func (c *chartBuilder) draw(then *drawnForecast, row *market.Calibrated) {
	if then.close == 0 {
		c.packer.add(row.Time, c.inPoints(row.Close), 0, -1, -1)
		return
	}
	d := &then.calibrated
	c.packer.add(row.Time, c.inPoints(row.Close),
		c.inPoints(then.close*(1+d.Mean)-row.Close), c.inPoints(then.close*d.Narrow), c.inPoints(then.close*d.Wide))
}

func (c *chartBuilder) addToStretch(then *drawnForecast, row *market.Calibrated) {
	outcome := math.Log(row.Close / then.close)
	for i, d := range [...]*market.Distribution{&then.calibrated, &then.raw} {
		miss := math.Abs(outcome - d.Mean)
		if miss <= d.Narrow {
			c.stretch.Coverage[2*i]++
		}
		if miss <= d.Wide {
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

// finish packs the bars.
func (c *chartBuilder) finish() (err error) {
	if c.summed >= leastStretch/2 {
		c.endStretch()
	}
	c.Bars, err = c.packer.packed()
	c.packer = packer{}
	return err
}

// withTrades is the finished chart.
func (c *chartBuilder) withTrades(trades []trade) (chart Chart, err error) {
	var p packer
	for _, t := range trades {
		p.add(t.opened, c.inPoints(t.openPrice), t.closed, c.inPoints(t.closePrice), int64(t.side), int64(t.profit))
	}
	chart = c.Chart
	chart.Trades, err = p.packed()
	return chart, err
}
