package restore

import (
	"context"
	"path"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// A Shorter is a replay of the first bars of another, with the same name and settings, in a store of its own.
type Shorter struct {
	Run   bus.Run
	Store store.Store
}

var seriesStages = []bus.Kind{bus.Features, bus.Forecasts, bus.Calibrated}

// Extend prepares a replay that is yet to be started, so that each series' stages go on from where they ended in a
// shorter one. Its series must be forecast each from its own bars alone. If the shorter one had not got to the end of
// them all, nothing is done. It is safe to repeat.
//
// The account starts over, since it closed its positions at the earlier end. It is given the archived forecasts.
func Extend(ctx context.Context, b *bus.Bus, s store.Store, run bus.Run, shorter Shorter) error {
	r := restorer{bus: b, store: s, run: run}
	highest, ended, err := shorter.highestSequence(ctx)
	if err != nil || !ended {
		return err
	}
	rowsInMessage := min(bus.RowsInMessage(b, r.calibrated(run.Series[0].Series).Schema), run.MergedFlow().BatchRows)
	longest := slices.MaxFunc(shorter.Run.Series, func(a, b archive.History) int { return a.Count() - b.Count() })
	for _, kind := range append([]bus.Kind{bus.Bars}, seriesStages...) {
		reset := bus.StreamReset{After: highest}
		if kind == bus.Calibrated {
			// No service reads these before the run is announced, so all must fit, beside the usual backlog.
			reset.Room = int64(longest.Count()/rowsInMessage + run.Settings.Backlog + 1)
		}
		if err := b.ResetStream(ctx, run, kind, reset); err != nil {
			return err
		}
	}
	for _, history := range shorter.Run.Series {
		if err := r.copyStages(ctx, shorter.Store, history.Series); err != nil {
			return err
		}
		if err := r.beginLogsAfter(ctx, history); err != nil {
			return err
		}
		if err := r.publishArchivedForecasts(ctx, history.Series, rowsInMessage); err != nil {
			return err
		}
	}
	return nil
}

// highestSequence is that of any snapshot of the series' stages. It also reports whether each has one at its last bar.
func (s Shorter) highestSequence(ctx context.Context) (highest uint64, ended bool, _ error) {
	for _, history := range s.Run.Series {
		for _, kind := range seriesStages {
			topic := s.Run.Topic(kind, history.Series)
			point, err := runner.LatestPoint(ctx, s.Store, topic)
			if err != nil || !slices.Equal(point.Position, []int64{int64(history.Count())}) {
				return 0, false, err
			}
			sequence, err := runner.HighestSequence(ctx, s.Store, topic)
			if err != nil {
				return 0, false, err
			}
			highest = max(highest, sequence)
		}
	}
	return highest, true, nil
}

// copyStages takes over the archives of a series' stages, and the last snapshot of each.
func (r restorer) copyStages(ctx context.Context, from store.Store, series market.Series) error {
	for _, kind := range seriesStages {
		topic := r.run.Topic(kind, series)
		keys, err := from.List(ctx, topic.Folder(""))
		if err != nil {
			return err
		}
		for i, key := range keys {
			isEarlierSnapshot := path.Dir(key) == topic.Folder("snapshots") && i < len(keys)-1
			if isEarlierSnapshot {
				continue
			}
			data, err := from.Get(ctx, key)
			if err != nil {
				return err
			}
			if err := r.store.Put(ctx, key, data); err != nil {
				return err
			}
		}
	}
	return nil
}

// beginLogsAfter makes it look as if a history's bars had gone as far as the calibrator, and been purged.
func (r restorer) beginLogsAfter(ctx context.Context, history archive.History) error {
	count := int64(history.Count())
	for kind, input := range map[bus.Kind]int64{bus.Bars: history.Last(), bus.Features: count, bus.Forecasts: count} {
		topic := r.run.Topic(kind, history.Series)
		if err := bus.BeginAt(ctx, r.bus, topic, wire.Schema[struct{}]{}, count, []int64{input}); err != nil {
			return err
		}
	}
	return nil
}

func (r restorer) publishArchivedForecasts(ctx context.Context, series market.Series, rowsInMessage int) error {
	log := r.calibrated(series)
	w, err := bus.Claim(ctx, r.bus, r.run.Topic(bus.Calibrated, series), log.Schema)
	if err != nil {
		return err
	}
	var waiting []market.Calibrated
	send := func(count int) error {
		err := w.Append(ctx, waiting[:count], bus.Header{Inputs: []int64{w.Tail.Next() + int64(count)}})
		waiting = waiting[count:]
		return err
	}
	for rows, err := range log.Parts(ctx) {
		if err != nil {
			return err
		}
		waiting = append(waiting, rows...)
		for len(waiting) > rowsInMessage {
			if err := send(rowsInMessage); err != nil {
				return err
			}
		}
	}
	return send(len(waiting))
}
