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

// Describe is the account's description, after a line for anything that was done without the executor.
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
	serial, err := o.Bus.AppendCommand(ctx, run.Name, action)
	if err != nil {
		return Outcome{Account: Detail{Unknown: "the command was not logged"}}, err
	}
	carriedOut := func(account Detail) bool {
		obeyed := account.Unknown == "" && account.Serial >= serial
		return obeyed && (action != bus.CloseAll || !account.Exposed())
	}
	var directErr error
	if closeAll := brokers.Table[run.Settings.Broker].CloseAll; action == bus.CloseAll && closeAll != nil {
		account, err := o.await(ctx, run, closeWithin, carriedOut)
		if err == nil && carriedOut(account) {
			return Outcome{Account: account}, nil
		}
		var closed int
		closed, directErr = closeAll(ctx, o.Brokers, run)
		if directErr == nil {
			return o.afterClosing(ctx, run, closed, carriedOut), nil
		}
		directErr = fmt.Errorf("nor could its trades be closed from here: %w", directErr)
	}
	account, err := o.await(ctx, run, obeyWithin, carriedOut)
	if err == nil && !carriedOut(account) {
		err = fmt.Errorf("run %s has not yet carried that out. The command stands, and its executor will obey it "+
			"before its next bar; `barcast status %[1]s` shows what holds it up", run.Name)
		err = errors.Join(err, directErr)
	}
	return Outcome{Account: account}, err
}

// afterClosing gives an executor that is at work, and was only slow, the time to book what has been closed.
func (o Operator) afterClosing(ctx context.Context, run bus.Run, closed int, carriedOut func(Detail) bool) Outcome {
	settled := func(account Detail) bool { return account.Unknown != "" || carriedOut(account) }
	account, err := o.await(ctx, run, obeyWithin, settled)
	if err == nil && carriedOut(account) {
		return Outcome{Account: account}
	}
	return Outcome{Account: account, Direct: true, Closed: closed}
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
