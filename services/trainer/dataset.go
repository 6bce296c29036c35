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
	"github.com/barcast/barcast/shared/settings"
)

const (
	// fitShare of the bars are fitted, and the rest are validated.
	fitShare = 0.85
	// minSamples is the fewest that each of those two spans needs.
	minSamples = 32
	// bytesPerRow is the memory of a row of the table and of all that is kept beside it, while those lists grow.
	bytesPerRow = 640
)

// beginningOfTime is before any bar.
const beginningOfTime = math.MinInt64

// A bar is what training keeps of a usable bar beside its row in the table. A bar is usable once its series has had
// market.WarmUp earlier ones.
type bar struct {
	row                  int32
	time                 int64
	logClose, volatility float64
}

// A dataset is the bars of several series in one table. Each series comes after enough empty rows for a window.
type dataset struct {
	spec network.Spec
	// Bars that open before from only warm the features, and those that close after until are left out.
	from, until int64
	// wait returns once the dataset has been filled and split. No field below may be read before that.
	wait func() error

	table network.Table
	claim memory.Claim
	// These three have an entry for each series: what its checkpoint will say of it, its usable bars, and their prices.
	spans    []checkpoint.Span
	bars     [][]bar
	contexts [][]market.Context
	// added counts the rows that add has been given for the last series, kept or not.
	added int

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

func (d *dataset) beginSeries(listing market.Listing) error {
	if err := d.claim.Take(memory.Host(), d.spec.History()*bytesPerRow); err != nil {
		return err
	}
	d.table = d.table.Pad(d.spec.History())
	d.spans = append(d.spans, checkpoint.Span{Listing: listing})
	d.bars = append(d.bars, nil)
	d.contexts = append(d.contexts, nil)
	d.added = 0
	return nil
}

// add takes the next rows of the last series.
func (d *dataset) add(rows []market.Features) error {
	series := len(d.spans) - 1
	span := &d.spans[series]
	rowsBefore := d.table.Rows()
	for i := range rows {
		row := &rows[i]
		d.added++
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
		usable := bar{int32(d.table.Rows()), row.Time, math.Log(row.Close), row.Volatility}
		d.bars[series] = append(d.bars[series], usable)
		d.contexts[series] = append(d.contexts[series], row.Context)
		d.table = d.table.Append(&row.Inputs)
	}
	return d.claim.Take(memory.Host(), (d.table.Rows()-rowsBefore)*bytesPerRow)
}

// split sets the targets, which are the returns that followed each bar. It then divides the samples at one time for
// all series. A bar whose targets reach across that time is in neither span.
func (d *dataset) split() error {
	if d.validFrom == beginningOfTime {
		d.validFrom = d.timeAfter(fitShare)
	}
	reach := d.spec.Reach()
	for series, bars := range d.bars {
		for i, b := range bars[:max(len(bars)-reach, 0)] {
			if b.volatility == 0 {
				continue // Its returns have no unit.
			}
			for h, horizon := range d.spec.Horizons {
				logReturn := bars[i+horizon].logClose - b.logClose
				d.table.SetReturn(int(b.row), h, logReturn/network.ReturnUnit(b.volatility, horizon))
			}
			if b.time >= d.validFrom {
				d.validated = append(d.validated, b.row)
			} else if d.spans[series].Closes(bars[i+reach].time) <= d.validFrom {
				d.fitted = append(d.fitted, b.row)
			}
		}
	}
	if min(len(d.fitted), len(d.validated)) < minSamples {
		return d.tooFewBars()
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
