package report

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"math"

	"github.com/klauspost/compress/gzip"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/trading"
)

const (
	// mostPoints bounds the bars that a page draws. Beyond it, every so many are.
	mostPoints = 400_000
	// stretches is about how many points coverage and the GP's fit are drawn with, each of at least leastStretch forecasts.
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
	// Trades are packed rows of: opening time, opening price, closing time, closing price, side, and profit in hundredths.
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
		p.data, p.last[i] = binary.AppendVarint(p.data, value-p.last[i]), value
	}
}

func (p *packer) packed() ([]byte, error) {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.HuffmanOnly) // the level is valid
	_, err := w.Write(p.data)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

// survey gathers a series' Chart, and its first and last price, from its calibrated rows.
type survey struct {
	Chart
	prices
	horizon int
	// from is when the first bar that counts opens, if the run trades only from some time.
	from   int64
	points float64

	bars, usable, length int
	packer               packer
	// waiting holds the forecasts of the last bars, by their number modulo the horizon.
	waiting []waiting
	sum     Stretch
	summed  int
	// jittered counts the forecasts whose fit needed jitter.
	jittered int
}

type waiting struct {
	close           float64 // 0 where there is no forecast
	calibrated, raw market.Distribution
}

func newSurvey(in *trading.Instrument, run bus.Run, bars int) *survey {
	horizon, allBars, from := run.Settings.Horizons[0], run.Bars(), int64(math.MinInt64)
	if t := run.Settings.TradeFrom; t != 0 {
		from, allBars, bars = int64(t)-int64(in.Timeframe), map[bool]int{false: allBars}[run.Live], map[bool]int{false: bars}[run.Live]
	}
	return &survey{
		Chart:   Chart{Name: in.String(), Digits: in.Digits, Every: max((allBars+mostPoints-1)/mostPoints, 1), Stretches: []Stretch{}},
		horizon: horizon, from: from, points: math.Pow10(in.Digits), length: max(bars/stretches, leastStretch), waiting: make([]waiting, horizon),
	}
}

func (s *survey) inPoints(price float64) int64 { return int64(math.Floor(price*s.points + 0.5)) }

func (s *survey) see(row *market.Calibrated) {
	s.bars++
	if s.usable == 0 && (!row.Usable() || row.Time < s.from) {
		return
	}
	if len(s.closes) == 2 {
		s.times, s.closes = s.times[:1], s.closes[:1]
	}
	s.times, s.closes = append(s.times, row.Time), append(s.closes, row.Close)
	slot := &s.waiting[s.usable%s.horizon]
	then := *slot
	if *slot = (waiting{}); row.Usable() {
		*slot = waiting{row.Close, row.Horizons[0], scores.Gaussian(row.Raw[0])}
	}
	if d := then.calibrated; s.usable%s.Every == 0 && then.close == 0 {
		s.packer.add(row.Time, s.inPoints(row.Close), 0, -1, -1)
	} else if s.usable%s.Every == 0 {
		s.packer.add(row.Time, s.inPoints(row.Close), s.inPoints(then.close*(1+d.Mean)-row.Close), s.inPoints(then.close*d.Narrow), s.inPoints(then.close*d.Wide))
	}
	if s.usable++; then.close != 0 {
		s.score(&then, row)
	}
}

// readPrices fills in those between the first and the last, which only trades are measured against.
func (s *survey) readPrices(parts iter.Seq2[[]market.Calibrated, error]) error {
	if len(s.times) < 2 {
		return nil
	}
	first, last := s.times[0], s.times[1]
	s.prices = prices{make([]int64, 0, s.usable), make([]float64, 0, s.usable)}
	for rows, err := range parts {
		if err != nil {
			return err
		}
		for i := range rows {
			if row := &rows[i]; row.Time >= first && row.Time <= last {
				s.times, s.closes = append(s.times, row.Time), append(s.closes, row.Close)
			}
		}
	}
	return nil
}

func (s *survey) score(then *waiting, row *market.Calibrated) {
	outcome := math.Log(row.Close / then.close)
	miss, rawMiss := math.Abs(outcome-then.calibrated.Mean), math.Abs(outcome-then.raw.Mean)
	for i, covered := range [...]bool{miss <= then.calibrated.Narrow, miss <= then.calibrated.Wide, rawMiss <= then.raw.Narrow, rawMiss <= then.raw.Wide} {
		if covered {
			s.sum.Coverage[i]++
		}
	}
	if row.LengthScale > 0 {
		for i, value := range [...]float64{row.LengthScale, row.SignalVariance, row.NoiseVariance + row.Jitter} {
			s.sum.Fit[i] += math.Log(max(value, 1e-12))
		}
	}
	if row.Jitter > 0 {
		s.jittered++
	}
	if s.sum.Time, s.summed = row.Time, s.summed+1; s.summed == s.length {
		s.endStretch()
	}
}

func (s *survey) endStretch() {
	for i := range s.sum.Coverage {
		s.sum.Coverage[i] /= float64(s.summed)
	}
	for i := range s.sum.Fit {
		s.sum.Fit[i] = math.Exp(s.sum.Fit[i] / float64(s.summed))
	}
	s.Stretches, s.sum, s.summed = append(s.Stretches, s.sum), Stretch{}, 0
}

func (s *survey) finish(series int, trades []trade) (err error) {
	if s.summed >= leastStretch/2 {
		s.endStretch()
	}
	var p packer
	for _, t := range trades {
		if t.series == series {
			p.add(t.opened, s.inPoints(t.openPrice), t.closed, s.inPoints(t.closePrice), int64(t.side), int64(t.profit))
		}
	}
	if s.Bars, err = s.packer.packed(); err == nil {
		s.Trades, err = p.packed()
	}
	return err
}
