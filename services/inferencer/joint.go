package inferencer

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/join"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/runner"
)

// A joint run has one machine, which reads the features of all the series and commits a log of frames. That log holds
// every decision: how far each series has been read, which were late, and where the checkpoint changed. Only frames
// that are committed are forecast (deliver.go), so whoever recovers makes the same forecasts, and each series' outlet
// writes those that its subject lacks.

type (
	jointMachine = runner.Machine[market.Features, joinEntry, jointState]
	entries      = []joinEntry
)

// jointState is what a snapshot holds. By then every frame has been forecast and sent.
type jointState struct {
	Join joinState
	// Saved is what the forecaster's Save gave.
	Saved []byte
}

// jointWork drives the forecaster of all a run's series, for one attempt.
type jointWork struct {
	service  *Service
	run      bus.Run
	model    forecast.Model
	state    jointState
	joiner   *joiner
	lateness lateness
	outlets  []*outlet

	// These are made once the state has been recovered. delivered counts the frames that have been forecast.
	forecaster forecast.Joint
	promoter   *promoter
	delivered  int64
}

// forecastJointly is the work of forecasting all the series of a run together.
func (s *Service) forecastJointly(run bus.Run, model forecast.Model) runner.Work {
	frames := run.Account(bus.Frames)
	return runner.Work{Key: frames.Key(), Do: func(ctx context.Context, progress *runner.Progress) error {
		if model.OpenJoint == nil {
			return fault.Permanent(fmt.Errorf("the model %s cannot forecast series jointly", run.Settings.Name))
		}
		w := &jointWork{service: s, run: run, model: model}
		finished := make(chan struct{})
		group, ctx := fault.WithContext(ctx)
		for _, history := range run.Series {
			o := newOutlet(run, history.Series)
			w.outlets = append(w.outlets, o)
			group.Go(func() error { return s.Attempt(ctx, o.statusWork(finished)) })
		}
		group.Go(func() error {
			if err := runner.Run(s.Host, frames, w.machine).Do(ctx, progress); err != nil {
				return err
			}
			close(finished)
			return nil
		})
		return group.Wait()
	}}
}

func (w *jointWork) machine(ctx context.Context) (jointMachine, error) {
	w.joiner = newJoiner(&w.state.Join, w.run.Listings(), w.run.Follows)
	m := jointMachine{
		In:    forecast.FeatureSchema(w.run.Settings.Run),
		Out:   joinSchema,
		Flow:  w.run.Flow(),
		State: &w.state,
		Step: func(_ context.Context, series int, rows []market.Features, out entries) (int, entries, error) {
			return 1, w.joiner.take(series, &rows[0], out), nil
		},
		Restore:        func(r runner.Recovery[joinEntry]) error { return w.open(ctx, r) },
		BeginMessage:   func(ctx context.Context) (string, error) { return w.promoter.decide(ctx, w.delivered) },
		AfterCommit:    w.deliver,
		BeforeSnapshot: func() error { return w.save(ctx) },
		Report:         w.report,
		Close:          w.close,
	}
	m.Merge.Next = func() int { return w.joiner.order.Awaited() }
	m.Merge.End = func(series int, out entries) (entries, error) { return w.joiner.end(series, out), nil }
	for _, history := range w.run.Series {
		m.Inputs = append(m.Inputs, w.run.Feeder().Topic(bus.Features, history.Series))
	}
	m.Shared = w.run.FeaturesFrom != ""
	if w.run.Live {
		m.Events = w.watchClock(ctx)
	}
	return m, nil
}

// watchClock has the join look for late series at each tick, until the context ends.
func (w *jointWork) watchClock(ctx context.Context) runner.Events[joinEntry] {
	l := &w.lateness
	l.joiner = w.joiner
	for _, history := range w.run.Series {
		l.stored = append(l.stored, history.Last())
	}
	l.patience.Deadline = w.run.Settings.Deadline
	l.patience.OnItsWay = func(series int) bool {
		return w.service.Bus.IsBarOnItsWay(ctx, w.run.Topic(bus.Bars, l.listings[series].Series), l.Series[series].Seen)
	}
	var ticked atomic.Bool
	wakes := make(chan struct{})
	fault.Go(ctx, func() {
		for retry.Sleep(ctx, join.TickPeriod) == nil {
			ticked.Store(true)
			select {
			case wakes <- struct{}{}:
			default:
			}
		}
	})
	poll := func(catchingUp bool, hasRow func(int) bool, out entries) (entries, error) {
		if catchingUp {
			return l.repeat(out), nil
		}
		if awaited := l.order.Awaited(); awaited >= 0 && hasRow(awaited) {
			l.patience.Reset()
		}
		if !ticked.Swap(false) {
			return out, nil
		}
		return l.look(hasRow, time.Now(), out), nil
	}
	return runner.Events[joinEntry]{Wake: wakes, Poll: poll}
}

// open makes the forecaster and claims the outlets, from the recovered state.
func (w *jointWork) open(ctx context.Context, recovery runner.Recovery[joinEntry]) error {
	w.joiner.restore()
	w.lateness.recover(recovery.Output)
	w.delivered = w.joiner.Frames
	err := w.eachOutlet(func(series int, o *outlet) error {
		s := &w.joiner.Series[series]
		sent := s.Seen
		if s.Held {
			sent--
		}
		return o.open(ctx, w.service.Host, w.run, sent)
	})
	if err != nil {
		return err
	}
	setup := w.service.setup(w.run, w.state.Saved)
	setup.Listings = w.joiner.listings
	forecaster, err := w.model.OpenJoint(ctx, setup)
	if err != nil {
		return err
	}
	w.forecaster = forecaster
	w.promoter = &promoter{host: w.service.Host, run: w.run, network: forecaster}
	return w.promoter.start(ctx, w.run.Series[0].Series, recovery.Notes)
}

// save brings the state and the archives up to date for a snapshot, and drops the frames that no recovery will read.
func (w *jointWork) save(ctx context.Context) (err error) {
	w.state.Saved, err = w.forecaster.Save()
	if err != nil {
		return err
	}
	w.promoter.forgetChanges(w.delivered)
	if err := w.eachOutlet(func(_ int, o *outlet) error { return o.store(ctx) }); err != nil {
		return err
	}
	frames := w.run.Account(bus.Frames)
	return w.service.Bus.Trim(ctx, frames, func() (uint64, error) {
		_, output, err := runner.Saved(ctx, w.service.Store, frames)
		return output.Sequence, err
	})
}

func (w *jointWork) report(progress *runner.Progress, _ int64) error {
	detail := w.promoter.detail()
	for _, o := range w.outlets {
		o.report(detail)
	}
	progress.Count(w.delivered)
	return nil
}

func (w *jointWork) close() {
	if w.forecaster != nil {
		w.forecaster.Close()
	}
}
