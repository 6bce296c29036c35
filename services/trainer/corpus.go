package trainer

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/settings"
)

// A training on more than two groups' worth of bars holds only two groups of series at a time: the first, on whose
// validated bars it is scored, and the one that it is learning from. It reads the next after groupSteps.
const (
	groupBytes = 192 << 20
	groupSteps = 500
)

func countBars(series []archive.History) (bars int) {
	for _, history := range series {
		bars += history.Count()
	}
	return bars
}

// groupSeries decides the job's groups. If there are several, it also fixes the time at which all of them are split.
func (j *trainingJob) groupSeries() {
	s := j.run.Settings.Run
	spec := j.data.spec
	groupBars := groupBytes / (4 * spec.BarWidth())
	needsAll := spec.Published() || spec.Joint() || s.NeedsAgent() || j.run.Trial != nil
	if needsAll || countBars(j.run.Series) <= 2*groupBars {
		j.groups = [][]archive.History{j.run.Series}
		return
	}
	j.data.validFrom = estimateSplit(j.run.Series, j.windowStart(j.data))
	j.groups = shuffleIntoGroups(j.run.Series, j.data.validFrom, groupBars, s.Seed)
}

// windowStart is the time before which bars only warm the features.
func (j *trainingJob) windowStart(d *dataset) int64 {
	s := j.run.Settings.Run
	if s.TrainWindow == 0 {
		return beginningOfTime
	}
	return min(int64(s.TrainUntil), d.until) - int64(s.TrainWindow)
}

// barsFrom is how many bars of a series would open from a time on, if they were evenly spaced.
func barsFrom(history archive.History, from int64) float64 {
	switch {
	case history.Count() == 0 || from > history.Last():
		return 0
	case from <= history.First():
		return float64(history.Count())
	default:
		return float64(history.Count()) * float64(history.Last()-from) / float64(history.Last()-history.First())
	}
}

// estimateSplit is the time before which about fitShare of the bars from some time on open. It reads no bar.
func estimateSplit(series []archive.History, from int64) int64 {
	first := int64(math.MaxInt64)
	last := int64(beginningOfTime)
	for _, history := range series {
		if history.Count() > 0 {
			first = min(first, history.First())
			last = max(last, history.Last())
		}
	}
	later := func(time int64) (bars float64) {
		for _, history := range series {
			bars += barsFrom(history, time)
		}
		return bars
	}
	validated := (1 - fitShare) * later(from)
	return first + int64(sort.Search(int(last-first), func(i int) bool { return later(first+int64(i)) <= validated }))
}

// shuffleIntoGroups deals the series at random into groups of about some number of bars. The first group starts with
// a series that has bars on both sides of the split, if any has.
func shuffleIntoGroups(series []archive.History, split int64, groupBars int, seed uint32) [][]archive.History {
	series = slices.Clone(series)
	rand.New(rand.NewPCG(uint64(seed), 5)).Shuffle(len(series), func(a, b int) {
		series[a], series[b] = series[b], series[a]
	})
	straddling := slices.IndexFunc(series, func(history archive.History) bool {
		later := barsFrom(history, split)
		return min(later, float64(history.Count())-later) > float64(history.Count())/20
	})
	if straddling > 0 {
		series[0], series[straddling] = series[straddling], series[0]
	}
	// The groups are made equal, since each gets as many steps as any other.
	total := countBars(series)
	count := (total + groupBars - 1) / groupBars
	groups := make([][]archive.History, count)
	before := 0
	for _, history := range series {
		group := min(before*count/total, count-1)
		groups[group] = append(groups[group], history)
		before += history.Count()
	}
	return slices.DeleteFunc(groups, func(group []archive.History) bool { return len(group) == 0 })
}

// readSeries waits until the run's features have all been written, then adds those of some series to a dataset.
func (j *trainingJob) readSeries(ctx context.Context, data *dataset, series []archive.History) error {
	b := j.service.Bus
	feeder := j.run.Feeder()
	if _, err := b.Await(ctx, feeder.Name, bus.Keys(feeder.Topics()), func(bus.Status) {}); err != nil {
		return err
	}
	data.from = j.windowStart(data)
	expected := 0
	for _, history := range series {
		expected += int(barsFrom(history, data.from)) + data.padding()
	}
	if err := data.reserve(expected); err != nil {
		return err
	}
	schema := forecast.FeatureSchema(j.run.Settings.Run)
	for _, history := range series {
		if err := data.beginSeries(history.Listing); err != nil {
			return err
		}
		for rows, err := range bus.Read(ctx, b, feeder.Topic(bus.Features, history.Series), schema, bus.Cursor{}, 0) {
			if err != nil {
				return fmt.Errorf("reading features: %w", err)
			}
			if err := data.add(rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// readGroup gives the dataset of any group but the first. The caller must release it.
func (j *trainingJob) readGroup(ctx context.Context, group int) (*dataset, error) {
	d := j.newDataset(j.data.spec)
	d.validFrom = j.data.validFrom
	if err := j.readSeries(ctx, d, j.groups[group]); err != nil {
		return d, err
	}
	return d, d.divide()
}

// seen gives the bars that the job's result counts as having seen, and when the last of them closes. With several
// groups those are all the bars, even if training stopped before it came to some.
func (j *trainingJob) seen() (spans []checkpoint.Span, until int64) {
	if len(j.groups) == 1 {
		return j.data.spans, j.data.seenUntil
	}
	until = beginningOfTime
	for _, history := range j.run.Series {
		span := checkpoint.Span{Listing: history.Listing, Bars: int(barsFrom(history, j.data.from))}
		if span.Bars > 0 {
			span.First = settings.Time(max(history.First(), j.data.from))
			span.Last = settings.Time(history.Last())
			until = max(until, history.Closes(history.Last()))
		}
		spans = append(spans, span)
	}
	return spans, until
}
