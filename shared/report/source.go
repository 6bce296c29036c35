package report

import (
	"context"
	"fmt"
	"iter"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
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
	// Ended, if set, is closed when the run has finished. Its rows are then read as they come,
	// and not just as far as they have.
	Ended <-chan struct{}
}

// ledger gives every entry, or an error. A part of a ledger would pass for an account with fewer trades.
func (s Source) ledger(ctx context.Context, run bus.Run) iter.Seq[bus.Batch[trading.Entry]] {
	topic := run.Account(bus.Ledger)
	if s.Ended != nil {
		return runner.Watch(ctx, s.Store, s.Bus, topic, trading.LedgerSchema)
	}
	return func(yield func(bus.Batch[trading.Entry]) bool) {
		least := int64(1) // a finished run ends with a statement
		if s.Bus != nil {
			tail, _, err := bus.Tail(ctx, s.Bus, topic, trading.LedgerSchema)
			if err != nil {
				yield(bus.Batch[trading.Entry]{Err: err})
				return
			}
			least = tail.Next()
		}
		for rows, err := range atLeast(least, topic, runner.Output(ctx, s.Store, s.Bus, topic, trading.LedgerSchema)) {
			if !yield(bus.Batch[trading.Entry]{Rows: rows, Err: err}) {
				return
			}
		}
	}
}

// calibrated gives a series' rows. Those of a run that goes on may lack the latest, which can have left the bus
// before they reach the archive.
func (s Source) calibrated(ctx context.Context, run bus.Run, h archive.History) iter.Seq2[[]market.Calibrated, error] {
	topic := run.Topic(bus.Calibrated, h.Series)
	schema := wire.Calibrated(forecast.Describe(run.Settings.Model, 0))
	if s.Ended != nil {
		log := runner.Archive(s.Store, topic, schema)
		log.Complete = s.Ended
		return log.Parts(ctx)
	}
	least := int64(h.Count())
	if s.Bus != nil {
		tail, _, err := bus.Tail(ctx, s.Bus, topic, schema)
		if err != nil {
			return func(yield func([]market.Calibrated, error) bool) { yield(nil, err) }
		}
		least = min(tail.Next(), 1)
	}
	return atLeast(least, topic, runner.Output(ctx, s.Store, s.Bus, topic, schema))
}

// atLeast passes parts on, and ends with an error if they held too few rows.
func atLeast[T any](least int64, topic bus.Topic, parts iter.Seq2[[]T, error]) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		read := int64(0)
		for rows, err := range parts {
			read += int64(len(rows))
			if !yield(rows, err) || err != nil {
				return
			}
		}
		if read < least {
			yield(nil, fmt.Errorf("the store lacks %s from row %d on, so a report would be wrong: "+
				"check that --store is the one that the services use", topic.Key(), read))
		}
	}
}
