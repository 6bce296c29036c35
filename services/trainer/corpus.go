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
	"github.com/barcast/barcast/shared/store"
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
func (j *trainingJob) groupSeries(ctx context.Context, groupBars int) error {
	s := j.run.Settings.Run
	spec := j.data.spec
	j.groups = [][]archive.History{j.run.Series}
	needsAll := spec.Published() || spec.Joint() || s.NeedsAgent() || j.run.Trial != nil
	if needsAll || countBars(j.run.Series) <= 2*groupBars {
		return nil
	}
	var within []archive.History
	for _, history := range j.run.Series {
		span, err := trainingSpan(ctx, j.service.Store, history, j.windowStart(j.data), int64(s.TrainUntil))
		if err != nil {
			return err
		}
		history.Span = &span
		within = append(within, history)
	}
	if countBars(within) > 2*groupBars {
		j.data.validFrom = estimateSplit(within)
		j.groups = shuffleIntoGroups(within, j.data.validFrom, groupBars, s.Seed)
	}
	return nil
}

// trainingSpan finds the bars that open from one time on and close by another. A run's histories have later ones too.
func trainingSpan(
	ctx context.Context, s store.Store, history archive.History, from, until int64,
) (span archive.Part, err error) {
	if history.Count() > 0 && history.First() >= from && history.Closes(history.Last()) <= until {
		return archive.Part{Bars: history.Count(), First: history.First(), Last: history.Last()}, nil
	}
	for bars, err := range history.After(ctx, s, max(from, beginningOfTime+1)-1) {
		if err != nil {
			return span, err
		}
		for _, bar := range bars {
			if history.Closes(bar.Time) > until {
				return span, nil
			}
			if span.Bars == 0 {
				span.First = bar.Time
			}
			span.Last = bar.Time
			span.Bars++
		}
	}
	return span, nil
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

// estimateSplit is the time before which about fitShare of the bars open. It reads no bar.
func estimateSplit(series []archive.History) int64 {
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
	validated := (1 - fitShare) * later(first)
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
		later := barsFrom(history, int64(j.run.Settings.TrainUntil))
		expected += max(int(barsFrom(history, data.from)-later), 0) + data.padding()
	}
	if err := data.reserve(expected + expected/50); err != nil {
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
	for _, history := range slices.Concat(j.groups...) {
		span := checkpoint.Span{Listing: history.Listing, Bars: history.Count()}
		if span.Bars > 0 {
			span.First = settings.Time(history.First())
			span.Last = settings.Time(history.Last())
			until = max(until, history.Closes(history.Last()))
		}
		spans = append(spans, span)
	}
	slices.SortFunc(spans, func(a, b checkpoint.Span) int { return a.Compare(b.Series) })
	return spans, until
}
