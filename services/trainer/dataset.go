package trainer

import (
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

const (
	// fitShare of the bars are fitted; the later ones pick the best step.
	fitShare = 0.85
	// minSamples is the fewest that each of the two spans needs.
	minSamples = 32
)

// A bar is what training keeps of a usable bar beside its row in the table.
type bar struct {
	row                  int32
	time                 int64
	logClose, volatility float64
}

// dataset is the bars of several series in one table, each after enough empty rows for a window.
type dataset struct {
	spec network.Spec
	// filled waits until the fields below may be read.
	filled func() error
	table  network.Table
	spans  []checkpoint.Span
	series [][]bar
	// contexts has the prices of each of those bars.
	contexts [][]market.Context
	// Bars that open before from only warm the features, and those that close after until are left out.
	// read counts the bars of the current series.
	from, until int64
	read        int

	// split fills in the rest.
	fitted, validated    []int32
	validFrom, seenUntil int64
}

func newDataset(spec network.Spec) *dataset {
	return &dataset{spec: spec, filled: func() error { return nil }, from: math.MinInt64, until: math.MaxInt64}
}

func (d *dataset) begin(listing market.Listing) {
	d.read, d.contexts = 0, append(d.contexts, nil)
	d.table, d.spans, d.series = d.table.Pad(d.spec.History()), append(d.spans, checkpoint.Span{Listing: listing}), append(d.series, nil)
}

func (d *dataset) add(rows []market.Features) {
	span, bars := &d.spans[len(d.spans)-1], &d.series[len(d.series)-1]
	for i := range rows {
		row := &rows[i]
		if d.read++; row.Time < d.from || span.Closes(row.Time) > d.until {
			continue
		}
		if span.Bars == 0 {
			span.First = settings.Time(row.Time)
		}
		span.Last, d.seenUntil = settings.Time(row.Time), max(d.seenUntil, span.Closes(row.Time))
		if span.Bars++; d.read > market.WarmUp {
			*bars = append(*bars, bar{int32(d.table.Rows()), row.Time, math.Log(row.Close), row.Volatility})
			d.table, d.contexts[len(d.spans)-1] = d.table.Append(&row.Inputs), append(d.contexts[len(d.spans)-1], row.Context)
		}
	}
}

// split sets the targets, and divides the samples at one time for all series. No fitted target reaches
// past it. Unless validFrom has been set, the time is after the fitShare.
func (d *dataset) split() error {
	var times []int64
	for _, bars := range d.series {
		for _, b := range bars {
			times = append(times, b.time)
		}
	}
	if slices.Sort(times); len(times) > 0 && d.validFrom == 0 {
		d.validFrom = times[int(fitShare*float64(len(times)))]
	}
	reach := d.spec.Reach()
	for s, bars := range d.series {
		for i, b := range bars[:max(len(bars)-reach, 0)] {
			if b.volatility == 0 {
				continue
			}
			for h, horizon := range d.spec.Horizons {
				d.table.SetReturn(int(b.row), h, (bars[i+horizon].logClose-b.logClose)/network.ReturnUnit(b.volatility, horizon))
			}
			if b.time >= d.validFrom {
				d.validated = append(d.validated, b.row)
			} else if d.spans[s].Closes(bars[i+reach].time) <= d.validFrom {
				d.fitted = append(d.fitted, b.row)
			}
		}
	}
	if min(len(d.fitted), len(d.validated)) < minSamples {
		needed := market.WarmUp + int(math.Ceil(float64(reach+minSamples)/(1-fitShare)))
		return fault.Permanent(fmt.Errorf("too few bars to train on: %d lie in the training span, and this network needs %d whose price moves",
			slices.MaxFunc(d.spans, func(a, b checkpoint.Span) int { return a.Bars - b.Bars }).Bars, needed))
	}
	return nil
}

// locate finds the series and the bar of a row.
func (d *dataset) locate(row int32) (series, at int) {
	series = slices.IndexFunc(d.series, func(bars []bar) bool { return len(bars) > 0 && bars[len(bars)-1].row >= row })
	return series, int(row - d.series[series][0].row)
}

// walk spreads streams evenly over some positions.
func (d *dataset) walk(positions []int32, streams int) backend.Data {
	return backend.Data{Rows: d.table, Positions: positions, Stride: max(len(positions)/streams, 1)}
}
