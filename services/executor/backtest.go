package executor

import (
	"context"
	"iter"
	"runtime"
	"sync/atomic"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/sweep"
)

// A sweep's trials are ordinary engines, with no runner and no ledger of their orders and fills. They read the archive
// of a run's forecasts once between them, a stretch at a time, and each plays the whole stretch before the next does.

// stretchRows is few enough rows to stay in the processor's cache while the accounts take their turns.
const stretchRows = 1024

// plannedWork is the executor's part in a run that has not started: it carries out a sweep.
func (s *Service) plannedWork(run bus.Run) []runner.Work {
	if run.Sweep == nil {
		return nil
	}
	return []runner.Work{schedule.SweepWork(s.Host, run, s.backtest)}
}

// backtest is a schedule.Backtest.
func (s *Service) backtest(ctx context.Context, pass sweep.Pass) error {
	reader, err := newStretchReader(pass)
	if err != nil {
		return err
	}
	defer reader.close()
	trials := make([]trial, len(pass.Accounts))
	defer func() {
		for i := range trials {
			trials[i].close()
		}
	}()
	err = s.eachTrial(ctx, len(trials), func(i int) error {
		trials[i].Account = pass.Accounts[i]
		return s.openTrial(ctx, pass.Source, &trials[i])
	})
	if err != nil {
		return err
	}
	for rows := 0; ; {
		stretch, err := reader.next()
		if err != nil || len(stretch) == 0 {
			return err
		}
		if err := s.eachTrial(ctx, len(trials), func(i int) error { return trials[i].play(stretch) }); err != nil {
			return err
		}
		rows += len(stretch)
		pass.Played(min(rows, pass.Source.Bars()))
	}
}

// eachTrial spreads some work over the cores. A service that may also have live accounts leaves one core to them.
func (s *Service) eachTrial(ctx context.Context, trials int, do func(trial int) error) error {
	workers := runtime.GOMAXPROCS(0)
	if !s.Strict {
		workers = max(workers-1, 1)
	}
	var taken atomic.Int64
	group, ctx := fault.WithContext(ctx)
	for range min(workers, trials) {
		group.Go(func() error {
			for ctx.Err() == nil {
				trial := int(taken.Add(1)) - 1
				if trial >= trials {
					return nil
				}
				if err := do(trial); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// A trial is an account of a sweep with its engine, which is nil once it has failed.
type trial struct {
	*sweep.Account
	engine *engine
}

func (s *Service) openTrial(ctx context.Context, run bus.Run, t *trial) error {
	run.Settings.Run = t.Settings
	if err := t.Settings.Check(); err != nil {
		return t.failOn(fault.Permanent(err))
	}
	e, err := newEngine(run)
	if err != nil {
		return t.failOn(fault.Permanent(err))
	}
	t.engine = e
	e.books.Quiet = true
	e.books.OnTrade = t.Trade
	if err := e.openBroker(ctx, broker.Setup{Run: run, Log: s.Log}); err != nil {
		return t.failOn(err)
	}
	return t.failOn(e.openPolicy(ctx, policy.Setup{Run: run, Store: s.Store, Device: s.Device}))
}

// failOn ends the trial at an error that would come again, and passes on any other.
func (t *trial) failOn(err error) error {
	if !fault.IsPermanent(err) {
		return err
	}
	t.Fail(err)
	t.close()
	return nil
}

func (t *trial) close() {
	if t.engine != nil && t.engine.policy != nil {
		t.engine.policy.Close()
	}
	t.engine = nil
}

func (t *trial) play(stretch []move) error {
	e := t.engine
	if e == nil {
		return nil
	}
	for i := range stretch {
		stretch[i].takenBy(e)
	}
	for i := range e.books.Ledger {
		t.Add(&e.books.Ledger[i])
	}
	e.books.Ledger = e.books.Ledger[:0]
	return t.failOn(e.err)
}

// A move is a series' next row, or its end.
type move struct {
	series int
	ends   bool
	row    market.Calibrated
}

func (s *move) takenBy(e *engine) {
	if s.ends {
		e.end(s.series)
	} else {
		e.take(s.series, &s.row)
	}
}

// A stretchReader puts the rows of all series in the order in which an account takes them. That depends on their
// times alone, so it asks an engine that has no policy.
type stretchReader struct {
	guide   *engine
	series  []seriesReader
	stretch []move
}

type seriesReader struct {
	nextPart func() ([]market.Calibrated, error, bool)
	stop     func()
	rows     []market.Calibrated
}

func newStretchReader(pass sweep.Pass) (*stretchReader, error) {
	guide, err := newEngine(pass.Source)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	if err := guide.openBroker(context.Background(), broker.Setup{Run: pass.Source}); err != nil {
		return nil, err
	}
	r := &stretchReader{guide: guide, series: make([]seriesReader, len(pass.Source.Series))}
	for i := range r.series {
		r.series[i].nextPart, r.series[i].stop = iter.Pull2(pass.Forecasts(i))
	}
	return r, nil
}

// next gives the next moves, which are valid until it is called again. It gives none at the end.
func (r *stretchReader) next() ([]move, error) {
	r.stretch = r.stretch[:0]
	r.guide.books.Ledger = r.guide.books.Ledger[:0]
	for len(r.stretch) < stretchRows && r.guide.awaited() >= 0 {
		next, err := r.read(r.guide.awaited())
		if err != nil {
			return nil, err
		}
		r.stretch = append(r.stretch, next)
		r.stretch[len(r.stretch)-1].takenBy(r.guide)
	}
	return r.stretch, nil
}

func (r *stretchReader) read(series int) (move, error) {
	s := &r.series[series]
	for len(s.rows) == 0 {
		rows, err, more := s.nextPart()
		if err != nil || !more {
			return move{series: series, ends: true}, err
		}
		s.rows = rows
	}
	next := move{series: series, row: s.rows[0]}
	s.rows = s.rows[1:]
	return next, nil
}

func (r *stretchReader) close() {
	for i := range r.series {
		r.series[i].stop()
	}
}
