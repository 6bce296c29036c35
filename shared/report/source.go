package report

import (
	"context"
	"iter"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// Source is where a run's rows are. A run that has finished needs only the store.
type Source struct {
	Store store.Store
	Bus   *bus.Bus
	// Ended, if set, is closed when the run has finished. Its rows are then read as they come, and not just as far as they have.
	Ended <-chan struct{}
}

func (s Source) ledger(ctx context.Context, run bus.Run) iter.Seq[bus.Batch[trading.Entry]] {
	topic := run.Account(bus.Ledger)
	if s.Ended != nil {
		return runner.Watch(ctx, s.Store, s.Bus, topic, wire.Ledger)
	}
	return func(yield func(bus.Batch[trading.Entry]) bool) {
		for rows, err := range runner.Output(ctx, s.Store, s.Bus, topic, wire.Ledger) {
			if !yield(bus.Batch[trading.Entry]{Rows: rows, Err: err}) {
				return
			}
		}
	}
}

func (s Source) calibrated(ctx context.Context, run bus.Run, series market.Series) iter.Seq2[[]market.Calibrated, error] {
	topic, schema := run.Topic(bus.Calibrated, series), wire.Calibrated(run.Settings.Forecaster())
	if s.Ended == nil {
		return runner.Output(ctx, s.Store, s.Bus, topic, schema)
	}
	log := runner.Archive(s.Store, topic, schema)
	log.Complete = s.Ended
	return log.Parts(ctx)
}
