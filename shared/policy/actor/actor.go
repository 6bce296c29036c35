// Package actor is the policy of a trained agent. Its actor, a network, aims at a position from the account and the
// encoder's latent. The intent is whatever takes the series there.
package actor

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/trading"
)

// Kind is the agent's row in the table of policies.
var Kind = policy.Kind{New: fromCheckpoints, NeedsAgent: true, Adds: true}

// Network is the actor of one checkpoint, ready to act.
type Network struct {
	Act   func(account network.Account, latent []float32) (network.Action, error)
	Close func()
	// Scale is what its actions are fractions of, and Reach is its model's longest horizon.
	Scale agent.Scale
	Reach int
	// Unproven keeps it flat, whatever it chooses.
	Unproven bool
}

// shared is a Network with the number of series that use it.
type shared struct {
	Network
	checkpoint string
	users      int
}

// actors runs, for each series, the actor of the checkpoint that made its forecast.
type actors struct {
	load       func(checkpoint string) (Network, error)
	latentSize int
	loaded     map[string]*shared
	bySeries   []*shared
}

// New makes the policy of a run, given how to load a checkpoint's actor.
func New(run bus.Run, load func(checkpoint string) (Network, error)) policy.Policy {
	bySeries := make([]*shared, len(run.Series))
	return &actors{load: load, latentSize: run.Latent, loaded: map[string]*shared{}, bySeries: bySeries}
}

func fromCheckpoints(ctx context.Context, setup policy.Setup) (policy.Policy, error) {
	return New(setup.Run, func(id string) (Network, error) { return load(ctx, setup, id) }), nil
}

func load(ctx context.Context, setup policy.Setup, id string) (Network, error) {
	c, err := checkpoint.Load(ctx, setup.Store, checkpoint.Folder(id))
	if err != nil {
		return Network{}, err
	}
	if err := c.Fits(forecast.Describe(setup.Run.Settings.Model, setup.Run.Latent)); err != nil {
		return Network{}, err
	}
	device, err := setup.Device(1)
	if err != nil {
		return Network{}, err
	}
	actor, err := agent.NewActor(device, c.Networks(), 1)
	if err != nil {
		return Network{}, err
	}
	if err := backend.SetWeights(actor, c.Weights); err != nil {
		actor.Close()
		return Network{}, err
	}
	scale := agent.NewScale(c.Agent.Settings, setup.Run.Settings.Limits)
	unproven := setup.Run.Settings.NeedsProof() && !c.Agent.BeatsFlat()
	return Network{Act: actor.Act, Close: actor.Close, Scale: scale, Reach: c.Network.Reach(), Unproven: unproven}, nil
}

func (a *actors) Decide(view *policy.View) (policy.Intent, error) {
	row := &view.Row
	if !row.Usable() {
		return policy.Intent{}, nil
	}
	if len(row.Latent) != a.latentSize {
		err := fmt.Errorf("a forecast of %s has %d latent values, not %d",
			view.Instrument().Series, len(row.Latent), a.latentSize)
		return policy.Intent{}, fault.Permanent(err)
	}
	actor, err := a.actorOf(view.Series, row.Checkpoint)
	if err != nil {
		return policy.Intent{}, err
	}
	books := view.Books()
	account := agent.ObserveAccount(books, view.Series, view.Equity, agent.Past(view.Past), row.ATR, actor.Reach)
	action, err := actor.Act(account, row.Latent)
	if err != nil {
		return policy.Intent{}, err
	}
	aim, refusal := actor.Scale.Aim(books, view.Series, action, row.ATR, view.Equity)
	if actor.Unproven {
		aim.Lots = 0
		refusal = trading.Unproven
	}
	exit, order := books.Towards(view.Series, aim)
	intent := policy.Intent{Exit: exit, Refusal: refusal, Action: &trading.Action{Values: action, Aim: aim}}
	if refusal == "" && order.Lots > 0 {
		// An agent shows its conviction by how much it would risk.
		lots := books.Instruments[view.Series].LotsFloat(aim.Lots)
		intent.Open = order
		intent.Strength = lots * books.RiskPerLot(view.Series, aim.Side, aim.Stop)
	}
	return intent, nil
}

// actorOf gives a series the actor of a checkpoint. Series with the same checkpoint share one.
func (a *actors) actorOf(series int, checkpoint string) (*shared, error) {
	if actor := a.bySeries[series]; actor != nil && actor.checkpoint == checkpoint {
		return actor, nil
	}
	a.release(series)
	if a.loaded[checkpoint] == nil {
		loaded, err := a.load(checkpoint)
		if err != nil {
			return nil, err
		}
		a.loaded[checkpoint] = &shared{Network: loaded, checkpoint: checkpoint}
	}
	actor := a.loaded[checkpoint]
	actor.users++
	a.bySeries[series] = actor
	return actor, nil
}

func (a *actors) release(series int) {
	actor := a.bySeries[series]
	if actor == nil {
		return
	}
	a.bySeries[series] = nil
	actor.users--
	if actor.users == 0 {
		actor.Close()
		delete(a.loaded, actor.checkpoint)
	}
}

func (a *actors) Close() {
	for series := range a.bySeries {
		a.release(series)
	}
}
