package inferencer

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// An outlet writes one series' share of a joint run's forecasts. A recovery makes the very same rows again, so it only
// has to leave out those that its log already has.
type outlet struct {
	topic   bus.Topic
	writer  *bus.Writer[market.Forecast]
	archive archive.Log[market.Forecast]
	maxRows int

	// rows are those since the last snapshot, of which the first has the number first. The archive ends at archived.
	rows            []market.Forecast
	first, archived int64

	// status is the latest, and changed says that it has not been shown.
	status  atomic.Pointer[outletStatus]
	changed chan struct{}
}

type outletStatus struct {
	count  int64
	detail Detail
}

func newOutlet(run bus.Run, series market.Series) *outlet {
	return &outlet{topic: run.Topic(bus.Forecasts, series), changed: make(chan struct{}, 1)}
}

// open claims the log. The next row to be added has some number.
func (o *outlet) open(ctx context.Context, h *runner.Host, run bus.Run, next int64) (err error) {
	schema := wire.Forecasts(forecast.Describe(run.Settings.Model, 0))
	o.first = next
	o.maxRows = min(run.Flow().BatchRows, bus.RowsInMessage(h.Bus, schema))
	o.archive = runner.Archive(h.Store, o.topic, schema)
	o.archived, err = o.archive.End(ctx)
	if err != nil {
		return err
	}
	o.writer, err = bus.Claim(ctx, h.Bus, o.topic, schema)
	return err
}

func (o *outlet) count() int64 { return o.first + int64(len(o.rows)) }

// after gives the rows from some number on.
func (o *outlet) after(row int64) []market.Forecast {
	return o.rows[min(max(row, o.first), o.count())-o.first:]
}

// isBehind reports whether the log lacks some rows, or the end of a series that has ended.
func (o *outlet) isBehind(ended bool) bool {
	return o.writer.Tail.Next() < o.count() || ended && !o.writer.Tail.End
}

// send returns once the log is no longer behind.
func (o *outlet) send(ctx context.Context, ended bool) error {
	for o.isBehind(ended) {
		unsent := o.after(o.writer.Tail.Next())
		message := unsent[:min(len(unsent), o.maxRows)]
		if large := slices.IndexFunc(message, func(row market.Forecast) bool { return endsMessage(&row) }); large >= 0 {
			message = message[:large+1]
		}
		if err := o.writer.Append(ctx, message, bus.Header{End: ended && len(message) == len(unsent)}); err != nil {
			return err
		}
	}
	return nil
}

// store moves the rows into the archive.
func (o *outlet) store(ctx context.Context) error {
	rows := o.after(o.archived)
	if err := o.archive.Put(ctx, o.count()-int64(len(rows)), rows); err != nil {
		return err
	}
	o.first = o.count()
	o.rows = o.rows[:0]
	return nil
}

func (o *outlet) report(detail Detail) {
	o.status.Store(&outletStatus{count: o.count(), detail: detail})
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

// statusWork shows the series' status, as a run that is not joint has it, until the joint work has finished.
func (o *outlet) statusWork(finished <-chan struct{}) runner.Work {
	return runner.Work{Key: o.topic.Key(), Do: func(ctx context.Context, progress *runner.Progress) error {
		show := func() error {
			status := o.status.Load()
			return runner.Report(progress, status.count, 0, status.detail)
		}
		for {
			select {
			case <-o.changed:
				if err := show(); err != nil {
					return err
				}
			case <-finished:
				return show()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}}
}
