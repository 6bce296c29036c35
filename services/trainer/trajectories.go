package trainer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// A trajectory is a list of steps, each an account at a bar with an action and its reward. Those that the collect
// stage makes are "roll-outs". A trader's deals can be turned into one too. A later offline stage can learn from
// either.

// collectRollouts is the collect stage. It changes no weights, and stores no checkpoint.
func (j *trainingJob) collectRollouts(ctx context.Context, programs *programSet) error {
	env, err := newEnvironment(j.data, j.run.Settings.Run, j.latest.Networks())
	if err != nil {
		return err
	}
	steps, err := env.rollOut(ctx, programs, j.latest.Weights, j.report)
	if err != nil {
		return err
	}
	for i := range steps {
		steps[i].SeenUntil = int64(j.latest.SeenUntil)
	}
	id, data, err := agent.Rollouts.Encode(steps)
	if err != nil {
		return err
	}
	j.status.Rollouts = id
	return j.service.Store.Put(ctx, agent.Key(id), data)
}

// rollOut has an agent trade the fitted bars with noise, on an account for each roll-out.
func (env *environment) rollOut(
	ctx context.Context, programs *programSet, w weights, report func(step, steps int) error,
) ([]agent.Step, error) {
	const copies = 3 // The steps are also held as columns, and as a file.
	s := env.settings
	rows := env.data.fitted
	if err := programs.reserve(copies * len(rows) * s.Rollouts * int(unsafe.Sizeof(agent.Step{}))); err != nil {
		return nil, err
	}
	actor, err := env.newActor(programs, s.Rollouts, w)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(uint64(s.Seed), 4))
	episodes := make([]*agent.Episode, s.Rollouts)
	steps := make([]agent.Step, len(rows)*s.Rollouts)
	err = env.encodeSequence(ctx, programs, w, rows, func(i int, latent []float32) error {
		here := env.placeOf(rows[i])
		taken := steps[i*s.Rollouts:]
		for rollout := range episodes {
			episodes[rollout] = env.episodeAt(rows[i], episodes[rollout])
			taken[rollout] = agent.Step{
				Symbol:    here.symbol,
				Timeframe: here.timeframe,
				Time:      here.time,
				Rollout:   int64(rollout),
				Account:   episodes[rollout].Observe(),
				Fixed:     episodes[rollout].Fixed,
			}
			actor.Ask(taken[rollout].Account, latent)
		}
		actions, err := actor.Answer()
		if err != nil {
			return err
		}
		for rollout, episode := range episodes {
			action := agent.Explore(actions[rollout], s.Exploration, random)
			taken[rollout].Action = action
			taken[rollout].Reward = episode.Reward(action)
			episode.Step(action)
		}
		return report(i+1, len(rows))
	})
	return steps, err
}

// A place names a bar as a stored step does.
type place struct {
	symbol, timeframe string
	time              int64
}

func (env *environment) placeOf(row int32) place {
	series, at := env.data.locate(row)
	span := &env.data.spans[series]
	return place{span.Symbol, span.Timeframe.String(), env.data.bars[series][at].time}
}

// storedSteps are those of some trajectories, by the fitted row that they were taken at.
type storedSteps map[int32][]agent.Step

// trajectories are what a job's --trajectories hold for its fitted bars, within any --agent-window.
type trajectories struct {
	// steps is nil if the job names none.
	steps storedSteps
	// seenUntil is the end of the bars that their agents were trained on. What learns from them has seen those too.
	seenUntil int64
}

func (env *environment) loadTrajectories(ctx context.Context, from store.Store) (trajectories, error) {
	loaded := trajectories{seenUntil: beginningOfTime}
	if len(env.settings.Trajectories) == 0 {
		return loaded, nil
	}
	rows := map[place]int32{}
	for _, row := range env.rowsInAgentWindow() {
		rows[env.placeOf(row)] = row
	}
	loaded.steps = storedSteps{}
	for _, id := range env.settings.Trajectories {
		steps, err := env.readSteps(ctx, from, id)
		if err != nil {
			return loaded, fmt.Errorf("trajectories %s: %w", id, err)
		}
		used := 0
		for _, step := range steps {
			if row, fitted := rows[place{step.Symbol, step.Timeframe, step.Time}]; fitted {
				loaded.steps[row] = append(loaded.steps[row], step)
				loaded.seenUntil = max(loaded.seenUntil, step.SeenUntil)
				used++
			}
		}
		if used < minSamples {
			return loaded, fault.Permanent(fmt.Errorf("trajectories %s cover %d of the bars that are fitted, "+
				"which end at %s, and %d are needed: check their symbol, their times and any --agent-window",
				id, used, market.Stamp(env.data.validFrom), minSamples))
		}
	}
	return loaded, nil
}

// readSteps reads stored roll-outs, or plays a trader's stored deals in the markets.
func (env *environment) readSteps(ctx context.Context, from store.Store, id string) ([]agent.Step, error) {
	if agent.Rollouts.Holds(id) {
		steps, err := agent.Rollouts.Load(ctx, from, id)
		if slices.ContainsFunc(steps, func(s agent.Step) bool { return s.Fixed != env.markets[0].Fixed }) {
			err = fault.Permanent(fmt.Errorf("they were not collected with --action-scale %s",
				env.settings.ActionScale))
		}
		return steps, err
	}
	trades, err := agent.Deals.Load(ctx, from, id)
	if err != nil {
		return nil, err
	}
	// A trade that opened after the fitted bars must not even set the scale of the sizes.
	trades = slices.DeleteFunc(trades, func(t agent.Trade) bool { return t.Open >= env.data.validFrom })
	var steps []agent.Step
	for _, m := range env.markets {
		steps = append(steps, m.Follow(trades)...)
	}
	return steps, nil
}
