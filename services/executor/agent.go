package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/trading"
)

// loaded is a checkpoint's actor.
type loaded struct {
	act   func(network.Account, []float32) (network.Action, error)
	close func()
	agent.Scale
	id    string
	reach int
}

// aim is what an actor last asked of a series.
type aim struct {
	trading.Order
	refusal string
}

// actors runs, for each series, the actor of the checkpoint that made its forecast.
type actors struct {
	load   func(id string) (*loaded, error)
	latent int
	inUse  []*loaded
	aims   []aim
	// err is the first failure. The step that met it is never committed.
	err error
}

func newActors(ctx context.Context, h *runner.Host, run bus.Run) *actors {
	a := &actors{latent: run.Latent, inUse: make([]*loaded, len(run.Series)), aims: make([]aim, len(run.Series))}
	a.load = func(id string) (*loaded, error) {
		c, err := checkpoint.Load(ctx, h.Store, checkpoint.Folder(id))
		if err == nil {
			err = c.Fits(run.Model())
		}
		if err != nil {
			return nil, err
		}
		device, err := h.Device(1)
		if err != nil {
			return nil, err
		}
		actor, err := agent.NewActor(device, c.Networks(), 1)
		if err != nil {
			return nil, err
		}
		scale := agent.NewScale(c.Agent.Settings, run.Settings.Limits)
		return &loaded{actor.Act, actor.Close, scale, id, c.Network.Reach()}, backend.SetWeights(actor, c.Weights)
	}
	return a
}

// of gives a series the actor of a checkpoint. Series with the same checkpoint share one.
func (a *actors) of(series int, id string) (actor *loaded, err error) {
	if actor = a.inUse[series]; actor != nil && actor.id == id {
		return actor, nil
	}
	a.release(series)
	for _, actor := range a.inUse {
		if actor != nil && actor.id == id {
			a.inUse[series] = actor
			return actor, nil
		}
	}
	a.inUse[series], err = a.load(id)
	return a.inUse[series], err
}

func (a *actors) release(series int) {
	actor := a.inUse[series]
	a.inUse[series] = nil
	if actor != nil && !slices.Contains(a.inUse, actor) {
		actor.close()
	}
}

func (a *actors) close() {
	for series := range a.inUse {
		a.release(series)
	}
}

func (d *desk) failure() error {
	if d.actors == nil {
		return nil
	}
	return d.actors.err
}

// steer asks the actor for its aim, and takes the steps towards it that a halt allows too.
func (d *desk) steer(series int, equity trading.Money) {
	a, h, b := d.actors, &d.Heads[series], &d.broker
	if !h.Row.Usable() || a.err != nil {
		return
	}
	if len(h.Row.Latent) != a.latent {
		a.err = fault.Permanent(fmt.Errorf("a forecast of %s has %d latent values, not %d", b.Instruments[series].Series, len(h.Row.Latent), a.latent))
		return
	}
	actor, err := a.of(series, h.Row.Checkpoint)
	if a.err = err; err != nil {
		return
	}
	action, err := actor.act(agent.Observe(b, series, h.Past, h.Row.ATR, actor.reach), h.Row.Latent)
	if a.err = err; err != nil {
		return
	}
	aim := &a.aims[series]
	aim.Order, aim.refusal = actor.Aim(b, series, action, h.Row.ATR, equity)
	b.Trim(series, aim.Order)
}

// pursue is the order that takes a series the rest of the way to its aim, or the reason for none.
func (d *desk) pursue(series int) (_ trading.Order, refusal string) {
	aim := d.actors.aims[series]
	return d.broker.Shortfall(series, aim.Order), aim.refusal
}
