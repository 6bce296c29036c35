package trainer

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/network"
)

const (
	// An update learns from the newest transition and from others of the last replayed.
	onlineBatch = 4
	replayed    = 1024
	// A target copy moves targetPace of the way to its original at each update. The moves are made targetEvery updates at a time.
	targetPace  = 0.005
	targetEvery = 10
	// warmRows is how many bars warm an encoder's memory before an account trades.
	warmRows = 128
)

// online is the third stage: one account trades the validation span bar by bar, and the agent learns from
// each bar as it comes. The encoder stays as it is.
type online struct {
	*practice
	step backend.Program
	// anchor is the actor as the stage found it.
	actor, anchor *agent.Actor
	random        *rand.Rand
	unit          float64

	episode *agent.Episode
	// last waits for the bar after it. Its Latent is nil if there is none.
	last    network.Transition
	replay  []network.Transition
	updates int

	losses []float64
	record sharpe
	curve  []checkpoint.Score
}

// tune returns the weights after the stage, and its curve.
func (p *practice) tune(ctx context.Context, k *kit, start weights, unit float64, report func(step, steps int) error) (weights, []checkpoint.Score, error) {
	targets := weights{}
	for name, array := range start {
		targets[network.TargetPrefix+name] = array
	}
	o := &online{practice: p, unit: unit, random: rand.New(rand.NewPCG(uint64(p.Seed), 3)), actor: p.newActor(k, 1), anchor: p.newActor(k, 1)}
	o.step = k.learning(p.networks.Online(p.Discount), backend.Config{Batch: onlineBatch, Optimiser: network.Optimiser(p.OnlineRate)}, merged(start, targets))
	if k.err != nil {
		return nil, nil, k.err
	}
	if err := errors.Join(backend.SetWeights(o.actor, start), backend.SetWeights(o.anchor, start)); err != nil {
		return nil, nil, err
	}
	warm, bars := p.fitted[max(len(p.fitted)-warmRows, 0):], len(p.validated)
	every := (bars + p.OnlineSteps - 1) / p.OnlineSteps
	err := p.stroll(ctx, k, start, slices.Concat(warm, p.validated), func(i int, latent []float32) error {
		if i -= len(warm); i < 0 {
			return nil
		}
		if err := o.bar(p.validated[i], latent, i%every == 0); err != nil {
			return err
		}
		if (i+1)*scores/bars > i*scores/bars {
			o.curve = append(o.curve, checkpoint.Score{Step: i + 1, Training: floats.Sum(o.losses) / float64(max(len(o.losses), 1)), Validation: o.record.loss()})
			o.losses, o.record = nil, sharpe{}
		}
		return report(i+1, bars)
	})
	if err != nil {
		return nil, nil, err
	}
	tuned, err := backend.GetWeights(o.step)
	maps.DeleteFunc(tuned, func(name string, _ plan.Array) bool { return strings.HasPrefix(name, network.TargetPrefix) })
	return merged(start, tuned), o.curve, err
}

func (o *online) bar(row int32, latent []float32, learns bool) error {
	e := o.follow(o.episode, row)
	account := e.Observe()
	agent.Undate(&account, o.random)
	if e == o.episode {
		o.last.Next, o.last.NextLatent = account, latent
		o.replay = append(o.replay[max(len(o.replay)+1-replayed, 0):], o.last)
	}
	if learns && len(o.replay) > 0 {
		if err := o.update(); err != nil {
			return err
		}
	}
	meant, err := o.actor.Act(account, latent)
	if err != nil {
		return err
	}
	anchor, err := o.anchor.Act(account, latent)
	taken := agent.Explore(meant, o.Exploration/2, o.random)
	reward := e.Step(taken)
	o.record.add(reward)
	o.episode, o.last = e, network.Transition{Account: account, Latent: latent, Anchor: anchor, Taken: taken, Reward: o.value(reward, o.unit)}
	return err
}

func (o *online) update() error {
	data := backend.Data{Rows: o.replay[len(o.replay)-1].Append(nil), Positions: []int32{0}, Stride: 1}
	for i := int32(1); i < onlineBatch; i++ {
		data.Rows, data.Positions = o.replay[o.random.IntN(len(o.replay))].Append(data.Rows), append(data.Positions, i)
	}
	if err := o.step.Load(data); err != nil {
		return err
	}
	losses, err := descend(o.step, o.updates, 1)
	if err != nil {
		return err
	}
	o.updates, o.losses = o.updates+1, append(o.losses, losses...)
	if err := diverged(losses[0], o.updates, "online-rate"); err != nil {
		return err
	}
	w, err := backend.GetWeights(o.step)
	if err == nil && o.updates%targetEvery == 0 {
		followOriginals(w, targetEvery*targetPace)
		err = backend.SetWeights(o.step, w)
	}
	if err != nil {
		return err
	}
	return backend.SetWeights(o.actor, w)
}

// followOriginals moves each target copy some of the way to its original.
func followOriginals(w weights, share float32) {
	for name, target := range w {
		if original, ok := strings.CutPrefix(name, network.TargetPrefix); ok {
			for i, value := range w[original].Values {
				target.Values[i] += share * (value - target.Values[i])
			}
		}
	}
}
