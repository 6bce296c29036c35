package executor

import (
	"context"
	"reflect"
	"runtime"
	"sync/atomic"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/sweep"
)

// A sweep's trials are ordinary engines, with no runner and no ledger of their orders and fills. They read the archive
// of a run's forecasts once between them, a stretch at a time, and each plays the whole stretch before the next does.

// plannedWork is the executor's part in a run that has not started: it carries out a sweep.
func (s *Service) plannedWork(run bus.Run) []runner.Work {
	if run.Sweep == nil {
		return nil
	}
	return []runner.Work{schedule.SweepWork(s.Host, run, s.backtest)}
}

// backtest is a schedule.Backtest.
func (s *Service) backtest(ctx context.Context, pass sweep.Pass) error {
	reader, err := newStretchReader(ctx, pass)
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
	// idler is set where the account may pass over the bars on which it would do nothing.
	idler policy.Idler
}

func (s *Service) openTrial(ctx context.Context, run bus.Run, t *trial) error {
	// The guide's book stands for the account's only if both read the bars on the same terms.
	mayIdle := len(run.Series) == 1 && reflect.DeepEqual(run.Settings.Instruments, t.Settings.Instruments)
	run.Settings.Run = t.Settings
	if err := t.Settings.Check(); err != nil {
		return t.failOn(fault.Permanent(err))
	}
	e, err := newEngine(run)
	if err != nil {
		return t.failOn(fault.Permanent(err))
	}
	t.engine = e
	if err := e.openBroker(ctx, broker.Setup{Run: run, Log: s.Log}); err != nil {
		return t.failOn(err)
	}
	if err := e.openPolicy(ctx, policy.Setup{Run: run, Store: s.Store, Device: s.Device}); err != nil {
		return t.failOn(err)
	}
	// An account learns from its ledger that a stop was met, which only a policy with its own signals asks about.
	if !e.ownSignals {
		e.books.Quiet = true
		e.books.OnTrade = t.Trade
	}
	if mayIdle && t.Settings.VolTarget == 0 {
		t.idler, _ = e.policy.(policy.Idler)
	}
	return nil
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
	for i := 0; i < len(stretch); i++ {
		i += t.idle(stretch[i:])
		if i < len(stretch) {
			stretch[i].takenBy(e)
		}
	}
	for i := range e.books.Ledger {
		t.Add(&e.books.Ledger[i])
	}
	e.books.Ledger = e.books.Ledger[:0]
	return t.failOn(e.err)
}

// idle passes over the first of some moves for as long as they could change nothing but the prices in the account's
// book, and counts them. That is most of the bars of most trials.
func (t *trial) idle(moves []move) (passed int) {
	e := t.engine
	if t.idler == nil || !e.Trading || !isFlat(&e.Account.Books[0]) {
		return 0
	}
	for passed < len(moves) && moves[passed].routine && (e.risk.Halt != "" || t.idler.Ignores(&moves[passed].row)) {
		passed++
	}
	if passed > 0 {
		e.Account.Books[0] = moves[passed-1].book
		e.Now = moves[passed-1].now
	}
	return passed
}
