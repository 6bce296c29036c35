package trainer

import (
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/network/predictors"
	"github.com/barcast/barcast/shared/settings"
)

const (
	// fitShare of the bars are fitted, and the rest are validated.
	fitShare = 0.85
	// minSamples is the fewest that each of those two spans needs.
	minSamples = 32
	// bytesBesideRow is the memory of all that is kept of a bar beside its row of the table, while those lists grow.
	bytesBesideRow = 256
)

// beginningOfTime is before any bar.
const beginningOfTime = math.MinInt64

// A bar is what training keeps of a usable bar beside its row in the table. A bar is usable once its series has had
// market.WarmUp earlier ones.
type bar struct {
	row      int32
	time     int64
	logClose float64
}

// A dataset is the bars of several series in one table. Each series comes after enough empty rows for a window.
// For a joint network the table is then laid out again, with a row for each closing time (joint.go).
type dataset struct {
	spec network.Spec
	// Bars that open before from only warm the features, and those that close after until are left out.
	from, until int64
	// forecastsOnly is set where no agent will need the contexts.
	forecastsOnly bool
	// wait returns once the dataset has been filled and split. No field below may be read before that.
	wait func() error

	table network.Table
	claim memory.Claim
	// These three have an entry for each series: what its checkpoint will say of it, its usable bars, and their prices.
	spans    []checkpoint.Span
	bars     [][]bar
	contexts [][]market.Context
	// units has, until the split, the divisor of each usable bar's return for each horizon, series by series.
	units [][]float64
	// coming is nil, or learns to forecast the coming bars.
	coming *network.ComingFit

	// added counts the rows that add has been given for the last series, kept or not, and predictors has seen them.
	added      int
	predictors predictors.State

	// fitted and validated are the rows that are samples. The validated bars open at validFrom or later. Unless that
	// has been set beforehand, split chooses it. The last bar closes at seenUntil.
	fitted, validated    []int32
	validFrom, seenUntil int64
}

func newDataset(spec network.Spec) *dataset {
	return &dataset{
		spec:      spec,
		from:      beginningOfTime,
		until:     math.MaxInt64,
		wait:      func() error { return nil },
		validFrom: beginningOfTime,
		seenUntil: beginningOfTime,
	}
}

func (d *dataset) release() { d.claim.Release() }

// padding is the number of empty rows before a series.
func (d *dataset) padding() int { return d.spec.History() + network.MostRowsPerSample }

// reserve makes room in the table for some more bars.
func (d *dataset) reserve(bars int) error {
	before := cap(d.table)
	values := bars * d.spec.BarWidth()
	if len(d.table)+values <= before {
		return nil
	}
	capacity := max(len(d.table)+values, before+before/2)
	if err := d.claim.Take(memory.Host(), 4*(capacity-before)); err != nil {
		return err
	}
	d.table = append(make(network.Table, 0, capacity), d.table...)
	return nil
}

// barAt is the values in a row, before the table is laid out for a joint network.
func (d *dataset) barAt(row int32) []float32 {
	width := d.spec.BarWidth()
	return d.table[int(row)*width:][:width]
}

func (d *dataset) beginSeries(listing market.Listing) error {
	if err := d.reserve(d.padding()); err != nil {
		return err
	}
	d.table = append(d.table, make([]float32, d.padding()*d.spec.BarWidth())...)
	d.spans = append(d.spans, checkpoint.Span{Listing: listing})
	d.bars = append(d.bars, nil)
	d.contexts = append(d.contexts, nil)
	d.units = append(d.units, nil)
	d.added = 0
	d.predictors = predictors.State{}
	if d.coming != nil {
		d.coming.BeginSeries()
	}
	return nil
}

// add takes the next rows of the last series.
func (d *dataset) add(rows []market.Features) error {
	series := len(d.spans) - 1
	span := &d.spans[series]
	usableBefore := len(d.bars[series])
	values := make([]float32, d.spec.BarWidth())
	for i := range rows {
		row := &rows[i]
		d.added++
		units := d.spec.Describe(&d.predictors, span.Series, row, values)
		closes := span.Closes(row.Time)
		if row.Time < d.from || closes > d.until {
			continue
		}
		if span.Bars == 0 {
			span.First = settings.Time(row.Time)
		}
		span.Last = settings.Time(row.Time)
		span.Bars++
		d.seenUntil = max(d.seenUntil, closes)
		if d.added <= market.WarmUp {
			continue
		}
		if err := d.keep(row, values, units); err != nil {
			return err
		}
	}
	return d.claim.Take(memory.Host(), (len(d.bars[series])-usableBefore)*bytesBesideRow)
}

// keep adds a usable bar to the last series.
func (d *dataset) keep(row *market.Features, values []float32, units []float64) error {
	if err := d.reserve(1); err != nil {
		return err
	}
	series := len(d.spans) - 1
	d.bars[series] = append(d.bars[series], bar{int32(len(d.table) / len(values)), row.Time, math.Log(row.Close)})
	d.units[series] = append(d.units[series], units...)
	d.table = append(d.table, values...)
	if !d.forecastsOnly {
		d.contexts[series] = append(d.contexts[series], row.Context)
	}
	if d.coming != nil {
		d.coming.Add(&row.Inputs)
	}
	return nil
}

// split is divide, for a dataset that must have both spans.
func (d *dataset) split() error {
	if err := d.divide(); err != nil {
		return err
	}
	if min(len(d.fitted), len(d.validated)) < minSamples {
		return d.tooFewBars()
	}
	return nil
}

// divide sets the targets, which are the returns that followed each bar. It then divides the samples at one time for
// all series. A bar whose targets reach across that time is in neither span.
func (d *dataset) divide() error {
	if d.validFrom == beginningOfTime {
		d.validFrom = d.timeAfter(fitShare)
	}
	reach := d.spec.Reach()
	horizons := len(d.spec.Horizons)
	for series, bars := range d.bars {
		for i, b := range bars[:max(len(bars)-reach, 0)] {
			units := d.units[series][i*horizons:]
			if units[0] == 0 {
				continue // Its returns have no unit.
			}
			values := d.barAt(b.row)
			for h, horizon := range d.spec.Horizons {
				d.spec.Returns(values)[h] = float32((bars[i+horizon].logClose - b.logClose) / units[h])
			}
			if b.time >= d.validFrom {
				d.spec.Mark(values, network.Validated)
				d.validated = append(d.validated, b.row)
			} else if d.spans[series].Closes(bars[i+reach].time) <= d.validFrom {
				d.spec.Mark(values, network.Fitted)
				d.fitted = append(d.fitted, b.row)
			}
		}
	}
	d.units = nil
	if d.spec.Joint() {
		return d.join()
	}
	return nil
}

// timeAfter is the time before which a share of all the usable bars open.
func (d *dataset) timeAfter(share float64) int64 {
	var times []int64
	for _, bars := range d.bars {
		for _, b := range bars {
			times = append(times, b.time)
		}
	}
	if len(times) == 0 {
		return beginningOfTime
	}
	slices.Sort(times)
	return times[int(share*float64(len(times)))]
}

func (d *dataset) tooFewBars() error {
	longest := slices.MaxFunc(d.spans, func(a, b checkpoint.Span) int { return a.Bars - b.Bars })
	needed := market.WarmUp + int(math.Ceil(float64(d.spec.Reach()+minSamples)/(1-fitShare)))
	return fault.Permanent(fmt.Errorf("too few bars to train on: %d lie in the training span, and this network needs "+
		"%d whose price moves; move --train-until later, shorten --horizons, or train on more series together",
		longest.Bars, needed))
}

// locate finds the series of a row, and its place among that series' usable bars.
func (d *dataset) locate(row int32) (series, at int) {
	series = slices.IndexFunc(d.bars, func(bars []bar) bool { return len(bars) > 0 && bars[len(bars)-1].row >= row })
	return series, int(row - d.bars[series][0].row)
}

// walk starts some streams at even distances along some rows. Each goes on to the next row at each step.
func (d *dataset) walk(rows []int32, streams int) backend.Data {
	return backend.Data{Rows: d.table, Positions: rows, Stride: max(len(rows)/streams, 1)}
}
