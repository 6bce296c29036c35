package restore

import (
	"context"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// restartSeries empties the streams of the series, and makes their stages start over.
func (r restorer) restartSeries(ctx context.Context, reset bus.StreamReset) error {
	for _, kind := range seriesStages {
		if err := r.bus.ResetStream(ctx, r.run, kind, reset); err != nil {
			return err
		}
		for _, history := range r.run.Series {
			if err := runner.StartOver(ctx, r.store, r.run.Topic(kind, history.Series)); err != nil {
				return err
			}
		}
	}
	if r.run.Settings.Joint {
		if err := r.bus.ResetStream(ctx, r.run, bus.Frames, reset); err != nil {
			return err
		}
		if err := runner.StartOver(ctx, r.store, r.run.Account(bus.Frames)); err != nil {
			return err
		}
	}
	var mostBars int64
	for _, history := range r.run.Series {
		bars, err := r.calibrated(history.Series).End(ctx)
		if err != nil {
			return err
		}
		mostBars = max(mostBars, bars)
	}
	// No service reads the bars before the run is announced, so all must fit, beside the usual backlog.
	room := mostBars/int64(r.barsInAMessage()) + int64(r.run.Settings.Backlog)
	if err := r.bus.ResetStream(ctx, r.run, bus.Bars, bus.StreamReset{Room: room}); err != nil {
		return err
	}
	for _, history := range r.run.Series {
		if err := r.publishArchivedBars(ctx, history.Series); err != nil {
			return err
		}
	}
	return nil
}

func (r restorer) calibrated(series market.Series) archive.Log[market.Calibrated] {
	schema := wire.Calibrated(forecast.Describe(r.run.Settings.Model, 0))
	return runner.Archive(r.store, r.run.Topic(bus.Calibrated, series), schema)
}

func (r restorer) barsInAMessage() int {
	schema := extra.NewSources(r.store, r.run.Settings.Run).Sampler(market.Series{}).Schema()
	return min(r.bus.MaxRows(schema.RowBytes()), archive.PartRows)
}

// publishArchivedBars takes a series' bars from the archive of its forecasts. Its history may have gained earlier bars
// since the run read it, or had some corrected, and then every row would have another number or value. The ingest
// service goes on from the history, after the last of these bars.
func (r restorer) publishArchivedBars(ctx context.Context, series market.Series) error {
	var bars []market.Bar
	for rows, err := range r.calibrated(series).Parts(ctx) {
		if fault.IsPermanent(err) {
			break // A damaged archive must not strand the account, and the history has the rest of the bars.
		}
		if err != nil {
			return err
		}
		for i := range rows {
			bars = append(bars, rows[i].Bar)
		}
	}
	outside := extra.NewSources(r.store, r.run.Settings.Run).Sampler(series)
	if err := outside.Refresh(ctx); err != nil {
		return err
	}
	w, err := bus.Claim(ctx, r.bus, r.run.Topic(bus.Bars, series), outside.Schema())
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(bars, r.barsInAMessage()) {
		last := batch[len(batch)-1]
		if err := w.Append(ctx, batch, bus.Header{Inputs: []int64{last.Time}}); err != nil {
			return err
		}
	}
	return nil
}
