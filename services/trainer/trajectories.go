package trainer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// collect has an agent trade the fitted bars with noise, on an account for each roll-out.
func (p *practice) collect(ctx context.Context, k *kit, w weights, seenUntil int64, report func(step, steps int) error) (steps []agent.Step, err error) {
	actor, random, episodes := p.newActor(k, p.Rollouts), rand.New(rand.NewPCG(uint64(p.Seed), 4)), make([]*agent.Episode, p.Rollouts)
	if k.err != nil {
		return nil, k.err
	}
	if err := backend.SetWeights(actor, w); err != nil {
		return nil, err
	}
	err = p.stroll(ctx, k, w, p.fitted, func(i int, latent []float32) error {
		series, at := p.locate(p.fitted[i])
		span, first := &p.spans[series], len(steps)
		for rollout := range episodes {
			e := p.follow(episodes[rollout], p.fitted[i])
			episodes[rollout], steps = e, append(steps, agent.Step{
				Symbol: span.Symbol, Timeframe: span.Timeframe.String(), Rollout: int64(rollout), Time: e.Bars[at].Time,
				Account: e.Observe(), Fixed: e.Fixed, SeenUntil: seenUntil,
			})
			actor.Ask(steps[first+rollout].Account, latent)
		}
		actions, err := actor.Answer()
		if err != nil {
			return err
		}
		for rollout, e := range episodes {
			s := &steps[first+rollout]
			s.Action = agent.Explore(actions[rollout], p.Exploration, random)
			s.Reward = e.Reward(s.Action)
			e.Step(s.Action)
		}
		return report(i+1, len(p.fitted))
	})
	return steps, err
}

// recall gives the steps of the stored trajectories at each fitted row, and the latest time that their
// policies had seen. It is nil if there are no trajectories.
func (p *practice) recall(ctx context.Context, from store.Store) (stored map[int32][]agent.Step, seenUntil int64, err error) {
	type place struct {
		symbol, timeframe string
		time              int64
	}
	if len(p.Trajectories) == 0 {
		return nil, 0, nil
	}
	rows := map[place]int32{}
	for _, row := range p.fitted {
		series, at := p.locate(row)
		rows[place{p.spans[series].Symbol, p.spans[series].Timeframe.String(), p.series[series][at].time}] = row
	}
	stored = map[int32][]agent.Step{}
	for _, id := range p.Trajectories {
		steps, err := p.read(ctx, from, id)
		if err != nil {
			return nil, 0, fmt.Errorf("trajectories %s: %w", id, err)
		}
		used := 0
		for _, s := range steps {
			if row, ok := rows[place{s.Symbol, s.Timeframe, s.Time}]; ok {
				stored[row], seenUntil, used = append(stored[row], s), max(seenUntil, s.SeenUntil), used+1
			}
		}
		if used < minSamples {
			return nil, 0, fault.Permanent(fmt.Errorf("trajectories %s cover %d of the bars that are fitted, which end at %s, and %d are needed: check their symbol and their times",
				id, used, market.Stamp(p.validFrom), minSamples))
		}
	}
	return stored, seenUntil, nil
}

func (p *practice) read(ctx context.Context, from store.Store, id string) (steps []agent.Step, err error) {
	if agent.Rollouts.Holds(id) {
		steps, err = agent.Rollouts.Load(ctx, from, id)
		if slices.ContainsFunc(steps, func(s agent.Step) bool { return s.Fixed != p.markets[0].Fixed }) {
			return nil, fault.Permanent(fmt.Errorf("they were not collected with --action-scale %s", p.ActionScale))
		}
		return steps, err
	}
	trades, err := agent.Deals.Load(ctx, from, id)
	// A trade that opened later must not even set the scale of the sizes.
	trades = slices.DeleteFunc(trades, func(t agent.Trade) bool { return t.Open >= p.validFrom })
	for _, m := range p.markets {
		steps = append(steps, m.Follow(trades)...)
	}
	return steps, err
}
