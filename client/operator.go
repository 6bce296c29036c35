package client

import (
	"context"
	"errors"

	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

// An Operator watches and commands runs. It needs only the bus.
type Operator struct {
	bus *bus.Bus
	// Brokers lets CloseAll reach a real broker itself, if the run's executor does not.
	Brokers settings.Brokers
}

// ConnectOperator reaches the bus.
func ConnectOperator(ctx context.Context, s settings.Bus) (*Operator, error) {
	b, err := bus.Connect(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Operator{bus: b}, nil
}

// Close ends the connection.
func (o *Operator) Close() { o.bus.Close() }

// Commanded is how a run's account stands after a command.
type Commanded struct {
	Run string
	executor.Outcome
}

// Halt lets the named live runs, or all of them, only reduce their positions.
func (o *Operator) Halt(ctx context.Context, names ...string) ([]Commanded, error) {
	return o.command(ctx, bus.Halt, names)
}

// CloseAll is Halt that also closes every position.
func (o *Operator) CloseAll(ctx context.Context, names ...string) ([]Commanded, error) {
	return o.command(ctx, bus.CloseAll, names)
}

// Resume clears every halt of the named live runs, or of all of them.
func (o *Operator) Resume(ctx context.Context, names ...string) ([]Commanded, error) {
	return o.command(ctx, bus.Resume, names)
}

// command gives all the runs their command at once, so that one which does not answer holds up no other. It returns
// the outcome of each beside any error.
func (o *Operator) command(ctx context.Context, action string, names []string) ([]Commanded, error) {
	operator := executor.Operator{Bus: o.bus, Brokers: o.Brokers}
	runs, err := operator.LiveRuns(ctx, names)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Commanded, len(runs))
	failures := make([]error, len(runs))
	var group fault.Group
	for i, run := range runs {
		group.Go(func() error {
			outcomes[i].Run = run.Name
			outcomes[i].Outcome, failures[i] = operator.Command(ctx, run, action)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return outcomes, errors.Join(failures...)
}

// Account is how a run's account stands, or why that is not known.
func (o *Operator) Account(ctx context.Context, name string) (executor.Detail, error) {
	run, err := o.bus.Find(ctx, name)
	if err != nil {
		return executor.Detail{}, err
	}
	return executor.ReadAccount(ctx, o.bus, run)
}

// DeadLetters counts the malformed messages that have been set aside.
func (o *Operator) DeadLetters(ctx context.Context) (uint64, error) { return o.bus.DeadLetters(ctx) }
