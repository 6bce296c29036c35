package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
)

const (
	// obeyWithin covers an executor's takeover by another replica.
	obeyWithin = 20 * time.Second
	// closeWithin is how long the executor has to close everything, before the operator goes to the broker itself.
	closeWithin = 3 * time.Second
	watchPeriod = 50 * time.Millisecond
)

// Operator gives commands to the accounts of live runs. It works in any process, and needs no store.
type Operator struct {
	Bus *bus.Bus
	// Brokers is how to reach a real broker, for closing the positions that an executor does not.
	Brokers settings.Brokers
}

// Outcome is how an account stands after a command.
type Outcome struct {
	Account Detail
	// Direct says that the operator itself has seen to it that the run has no trade at its broker, and Closed counts
	// the trades that it found there.
	Direct bool
	Closed int
}

// Describe tells how the account stands, or else what was done without its executor.
func (o Outcome) Describe(now time.Time) string {
	if !o.Direct {
		return o.Account.Describe(now)
	}
	const text = "no trade is left at the broker. Closed from here: %d, which the executor will book when it can."
	return fmt.Sprintf(text, o.Closed)
}

// LiveRuns finds the named runs, or with no names all that can take a command.
func (o Operator) LiveRuns(ctx context.Context, names []string) ([]bus.Run, error) {
	if len(names) == 0 {
		return o.allLiveRuns(ctx)
	}
	var runs []bus.Run
	for _, name := range names {
		run, err := o.Bus.Find(ctx, name)
		if err != nil {
			return nil, err
		}
		if !takesCommands(run) {
			return nil, fmt.Errorf("run %s is not live; `barcast runs cancel` stops a replay", name)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func takesCommands(run bus.Run) bool { return run.Follows && !run.Cancelled }

func (o Operator) allLiveRuns(ctx context.Context) ([]bus.Run, error) {
	var runs []bus.Run
	for run, err := range o.Bus.Runs.Watch(ctx, "*", false) {
		if fault.IsPermanent(err) {
			continue // A run that cannot be read must not keep the others from halting.
		}
		if err != nil {
			return nil, err
		}
		if takesCommands(run) {
			runs = append(runs, run)
		}
	}
	if runs == nil {
		return nil, errors.New("no run is live")
	}
	return runs, nil
}

// Command adds a command to a run's log, and waits until it is carried out. One that is not carried out in time gives
// an error, and still stands: the executor obeys it before it takes another bar.
func (o Operator) Command(ctx context.Context, run bus.Run, action string) (Outcome, error) {
	if action == bus.CloseAll {
		return o.closeAll(ctx, run)
	}
	serial, err := o.Bus.AppendCommand(ctx, run.Name, action)
	if err != nil {
		return notLogged, err
	}
	return o.awaitObeyed(ctx, run, func(account Detail) bool { return account.Serial >= serial })
}

var notLogged = Outcome{Account: Detail{Unknown: "the command could not be logged"}}

// closeAll has the executor close a run's positions. If that does not, it goes to a real broker itself.
func (o Operator) closeAll(ctx context.Context, run bus.Run) (Outcome, error) {
	serial, err := o.Bus.AppendCommand(ctx, run.Name, bus.CloseAll)
	if err != nil {
		outcome, directErr := o.closeDirectly(ctx, run, notLogged.Account)
		return outcome, errors.Join(fmt.Errorf("run %s is not halted: %w", run.Name, err), directErr)
	}
	o.reviveLedger(ctx, run)
	// A report that shows this stays true, even if the ledger has failed again since: a halted account opens nothing.
	closed := func(account Detail) bool { return account.Serial >= serial && account.isFlat() }
	account, _ := o.await(ctx, run, closeWithin, closed) // A status that cannot be read shows no closing.
	if closed(account) {
		return Outcome{Account: account}, nil
	}
	direct, directErr := o.closeDirectly(ctx, run, account)
	if !direct.Direct {
		outcome, err := o.awaitObeyed(ctx, run, closed)
		if err != nil {
			return outcome, errors.Join(err, directErr)
		}
		return outcome, nil
	}
	// An executor that is at work, and was only slow, will book the closings in a moment.
	settled := func(account Detail) bool { return account.Unknown != "" || closed(account) }
	account, _ = o.await(ctx, run, obeyWithin, settled)
	if closed(account) {
		return Outcome{Account: account}, nil
	}
	return direct, nil
}

// closeDirectly closes a run's trades at its broker. It does nothing for a broker that has them only in the ledger.
func (o Operator) closeDirectly(ctx context.Context, run bus.Run, account Detail) (Outcome, error) {
	closeAll := brokers.Table[run.Settings.Broker].CloseAll
	if closeAll == nil {
		return Outcome{Account: account}, nil
	}
	access := o.Brokers
	access.Bridge = o.Bus
	count, err := closeAll(ctx, access, run)
	if err != nil {
		return Outcome{Account: account}, fmt.Errorf("nor could its trades be closed from here: %w", err)
	}
	return Outcome{Account: account, Direct: true, Closed: count}, nil
}

// reviveLedger has a ledger that has failed try once more. It obeys its commands before it takes another bar, so it
// can close its positions even if that bar then fails it again.
func (o Operator) reviveLedger(ctx context.Context, run bus.Run) {
	status, err := o.Bus.Status(ctx, run.Account(bus.Ledger).Key())
	// A retry writes the run again. One that was too large to read without its store has no bars here, and must not be.
	if err == nil && status.Failed && run.Bars() > 0 {
		_, _ = o.Bus.Retry(ctx, run) // If this fails, the ledger stays failed, and the command reports that.
	}
}

// awaitObeyed gives an error unless the account shows in time that a command has been carried out.
func (o Operator) awaitObeyed(ctx context.Context, run bus.Run, obeyed func(Detail) bool) (Outcome, error) {
	account, err := o.await(ctx, run, obeyWithin, obeyed)
	if err != nil || obeyed(account) {
		return Outcome{Account: account}, err
	}
	return Outcome{Account: account}, fmt.Errorf("run %s has not yet carried that out. The command stands, and its "+
		"executor will obey it before its next bar; `barcast status %[1]s` shows what holds it up", run.Name)
}

// await reads an account until it meets a condition, its ledger has failed, or the time is up.
func (o Operator) await(ctx context.Context, run bus.Run, within time.Duration, met func(Detail) bool) (Detail, error) {
	deadline := time.Now().Add(within)
	for {
		status, err := o.Bus.Status(ctx, run.Account(bus.Ledger).Key())
		if err != nil {
			return Detail{Unknown: "its status could not be read"}, err
		}
		account := AccountOf(status)
		if met(account) || status.Failed || time.Now().After(deadline) {
			return account, nil
		}
		if err := retry.Sleep(ctx, watchPeriod); err != nil {
			return account, err
		}
	}
}
