// Package executor owns each run's account. It reads the calibrated forecasts of all the run's series, and writes one
// ledger, from which the subjects of orders and fills are fed.
//
// The engine is the account. This is the path of a bar through it:
//
//   - merge.go takes a row of each series, and plays those that close at one time together.
//   - engine.go plays them: the broker fills the orders of their last close, and halts.go checks the loss limits.
//   - decide.go asks the policy for each series' intent, has the allocator size the orders, and places them.
//   - The runner commits the new entries of the ledger. Only then does a real broker hear of an order.
//
// A run that follows its bars as they come also has events: commands, the clock and a real broker's reports. live.go
// polls for them, and events.go and reports.go apply them. recovery.go tells how the engine goes on after a restart.
package executor

import (
	"context"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// Service is the executor.
type Service struct {
	*runner.Host
	// Device opens the device for an agent's network, given how many samples can be worked on side by side.
	Device func(samples int) (backend.Device, error)
	// Brokers is how to reach real brokers. A process that only replays may leave it empty.
	Brokers settings.Brokers
}

// Serve runs the service until the context ends.
func (s *Service) Serve(ctx context.Context) error {
	return s.ServeWithPlans(ctx, "executor", func(run bus.Run) []runner.Work {
		if run.Trains {
			return nil
		}
		if run.Planned {
			return s.plannedWork(run)
		}
		build := func(ctx context.Context) (machine, error) { return s.newMachine(ctx, run) }
		return append(s.chartWork(run),
			runner.Run(s.Host, run.Account(bus.Ledger), build),
			relay(s.Host, run, bus.Orders, trading.Ordered),
			relay(s.Host, run, bus.Fills, trading.Opened, trading.Closed),
			retain(s.Host, run),
			runner.Keep(s.Host, run),
		)
	})
}

type (
	machine = runner.Machine[market.Calibrated, trading.Entry, state]
	entries = []trading.Entry
)

// newMachine makes a run's engine, and connects it to the runner.
func (s *Service) newMachine(ctx context.Context, run bus.Run) (machine, error) {
	e, err := newEngine(run)
	if err != nil {
		return machine{}, fault.Permanent(err)
	}
	m := e.machine(run)
	events := newPoller(e)
	if run.Follows {
		if err := events.connect(ctx, s.Bus, run); err != nil {
			return machine{}, err
		}
		m.Events.Wake = events.wakes
		m.Events.Poll = func(recovering bool, hasRow func(int) bool, out entries) (entries, error) {
			e.books.Ledger = out
			events.poll(recovering, hasRow)
			return e.books.Ledger, e.err
		}
	}
	if err := s.Bus.Reserve(ctx, run); err != nil {
		return machine{}, err
	}
	if err := e.openBroker(ctx, broker.Setup{Run: run, Access: s.Brokers, Wake: events.wake, Log: s.Log}); err != nil {
		return machine{}, err
	}
	return m, e.openPolicy(ctx, policy.Setup{Run: run, Bus: s.Bus, Store: s.Store, Device: s.Device})
}

// openBroker gives the engine the broker that its run names. A name that is not known may be known to the next
// replica, so that is no permanent error.
func (e *engine) openBroker(ctx context.Context, setup broker.Setup) error {
	kind, err := brokers.Find(e.settings.Broker)
	if err != nil {
		return err
	}
	setup.Books = e.books
	setup.Account = e
	e.broker, err = kind.New(ctx, setup)
	return err
}

// openPolicy gives the engine the policy that its run names.
func (e *engine) openPolicy(ctx context.Context, setup policy.Setup) error {
	kind, err := policies.Find(e.settings.Policy)
	if err != nil || kind.New == nil {
		return err
	}
	e.ownSignals = kind.OwnSignals
	e.policy, err = kind.New(ctx, setup)
	return err
}

// machine is the engine as the runner sees it.
func (e *engine) machine(run bus.Run) machine {
	m := machine{
		In:       wire.Calibrated(forecast.Describe(run.Settings.Model, run.Latent)),
		Out:      trading.LedgerSchema,
		Archived: trading.LedgerSchema,
		Flow:     run.AccountFlow(),
		State:    &e.state,
		Report:   (&reporter{engine: e, follows: run.Follows}).report,
	}
	for _, history := range run.Series {
		m.Inputs = append(m.Inputs, run.Topic(bus.Calibrated, history.Series))
	}
	m.Restore = func(recovery runner.Recovery[trading.Entry]) error {
		e.restore()
		if recovery.CatchingUp {
			e.recorded = sortRecorded(recovery.Output)
		}
		return e.restorePolicy()
	}
	m.BeforeSnapshot = e.savePolicy
	m.StopsAtOutput = true
	m.Step = func(ctx context.Context, series int, rows []market.Calibrated, out entries) (int, entries, error) {
		rows, err := e.preview(ctx, series, rows)
		if err != nil {
			return 0, out, err
		}
		e.books.Ledger = out
		if run.Follows {
			rows = rows[:1] // An event may come between any two rows.
		}
		taken := e.takeSome(series, rows)
		return taken, e.books.Ledger, e.err
	}
	m.Merge.Next = e.awaited
	m.Merge.End = func(series int, out entries) (entries, error) {
		e.books.Ledger = out
		e.end(series)
		return e.books.Ledger, e.err
	}
	// The runner begins no new message during a recovery, so any recovery is over by then.
	var decided time.Time
	m.BeginMessage = func(context.Context) (string, error) {
		e.recorded = nil
		if e.books.Remote {
			decided = time.Now()
		}
		return "", nil
	}
	m.Events.Committed = func(committed entries) { e.broker.Send(committed, decided) }
	m.Close = func() {
		if e.policy != nil {
			e.policy.Close()
		}
	}
	return m
}
