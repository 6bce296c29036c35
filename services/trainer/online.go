package trainer

import (
	"context"
	"maps"
	"math/rand/v2"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/network"
)

const (
	// An update learns from onlineBatch transitions: the newest, and others drawn from the last replayLength.
	onlineBatch  = 4
	replayLength = 1024
	// The target networks follow their originals by Polyak averaging, at polyakRate for each update. To save copying,
	// they make the moves of polyakEvery updates at once.
	polyakRate  = 0.005
	polyakEvery = 10
	// warmRows is how many of a series' earlier bars warm the encoder's memory before the account trades it.
	warmRows = 128
)

// trainOnline is the online stage. Only the actor and the critics learn. It keeps their last weights, and not their
// best: its curve is only a record.
func (j *trainingJob) trainOnline(ctx context.Context, programs *programSet) error {
	s := j.run.Settings.Run
	env, err := newEnvironment(j.data, s, j.latest.Networks())
	if err != nil {
		return err
	}
	learner, err := newOnlineLearner(programs, env, j.latest.Weights, j.latest.Agent.Unit)
	if err != nil {
		return err
	}
	if err := learner.run(ctx, programs, j.report); err != nil {
		return err
	}
	w, err := learner.weights()
	if err != nil {
		return err
	}
	described := *j.latest.Agent
	described.Online = learner.curve
	described.Settings.OnlineSteps = s.OnlineSteps
	described.Settings.OnlineRate = s.OnlineRate
	manifest := j.latest.Manifest
	manifest.Agent = &described
	return j.storeCheckpoint(ctx, manifest, w, beginningOfTime)
}

// onlineLearner is an agent that trades the validated bars, and learns from what it earns. It takes the series one
// after another, and opens a new account for each, and after a gap or a ruin.
type onlineLearner struct {
	env *environment
	// start is the weights that the stage began with.
	start      weights
	rewardUnit float64
	random     *rand.Rand
	step       backend.Program
	// The actor has the latest weights. The anchor keeps those of the start, and the actor is held near its actions.
	actor, anchor *agent.Actor

	episode *agent.Episode
	// last is the episode's latest transition, which is completed at the next bar and then joins the replay buffer.
	last    network.Transition
	replay  []network.Transition
	updates int

	// losses and rewards are those since the last point of the curve.
	losses  []float64
	rewards sharpeRatio
	curve   []checkpoint.Score
}

func newOnlineLearner(
	programs *programSet, env *environment, start weights, rewardUnit float64,
) (_ *onlineLearner, err error) {
	s := env.settings
	o := &onlineLearner{
		env:        env,
		start:      start,
		rewardUnit: rewardUnit,
		random:     rand.New(rand.NewPCG(uint64(s.Seed), 3)),
	}
	o.actor, err = env.newActor(programs, 1, start)
	if err != nil {
		return nil, err
	}
	o.anchor, err = env.newActor(programs, 1, start)
	if err != nil {
		return nil, err
	}
	withTargets := maps.Clone(start)
	for name, array := range start {
		withTargets[network.TargetPrefix+name] = array
	}
	source := env.networks.Online(s.Discount)
	if err := programs.reserve(4 * replayLength * source.Graph.RowWidth); err != nil {
		return nil, err
	}
	config := backend.Config{Batch: onlineBatch, Optimiser: network.Optimiser(s.OnlineRate)}
	o.step, err = programs.compileTraining(source, config, withTargets)
	return o, err
}

func (o *onlineLearner) run(ctx context.Context, programs *programSet, report func(step, steps int) error) error {
	data := o.env.data
	bars := len(data.validated)
	mostUpdates := o.env.settings.OnlineSteps
	barsPerUpdate := (bars + mostUpdates - 1) / mostUpdates
	rows := data.validatedAfterWarming()
	at := -1
	return o.env.encodeSequence(ctx, programs, o.start, rows, func(i int, latent []float32) error {
		if rows[i] != data.validated[at+1] {
			return nil
		}
		at++
		if err := o.trade(rows[i], latent, at%barsPerUpdate == 0); err != nil {
			return err
		}
		if (at+1)*scoresPerStage/bars > at*scoresPerStage/bars {
			o.addToCurve(at + 1)
		}
		return report(at+1, bars)
	})
}

// validatedAfterWarming gives the validated rows, with the warmRows that come just before those of each series.
func (d *dataset) validatedAfterWarming() (rows []int32) {
	previous := -1
	for _, row := range d.validated {
		series, at := d.locate(row)
		if series != previous {
			for _, earlier := range d.bars[series][max(at-warmRows, 0):at] {
				rows = append(rows, earlier.row)
			}
		}
		previous = series
		rows = append(rows, row)
	}
	return rows
}

func (o *onlineLearner) addToCurve(bars int) {
	loss := floats.Sum(o.losses) / float64(max(len(o.losses), 1))
	// This stage holds nothing out, so Validation is of the noisy rewards that it trained on.
	o.curve = append(o.curve, checkpoint.Score{Step: bars, Training: loss, Validation: o.rewards.loss()})
	o.losses = nil
	o.rewards = sharpeRatio{}
}

// trade completes the last transition at a row, updates the agent if it learns there, and then acts with noise.
func (o *onlineLearner) trade(row int32, latent []float32, learns bool) error {
	episode := o.env.episodeAt(row, o.episode)
	account := episode.Observe()
	agent.RandomiseCalendar(&account, o.random)
	if episode == o.episode { // Otherwise a new account starts here, and the old one's last transition is dropped.
		o.last.Next = account
		o.last.NextLatent = latent
		o.replay = append(o.replay, o.last)
		o.replay = o.replay[max(len(o.replay)-replayLength, 0):]
	}
	if learns && len(o.replay) > 0 {
		if err := o.update(); err != nil {
			return err
		}
	}
	chosen, err := o.actor.Act(account, latent)
	if err != nil {
		return err
	}
	anchor, err := o.anchor.Act(account, latent)
	if err != nil {
		return err
	}
	taken := agent.Explore(chosen, o.env.settings.Exploration/2, o.random)
	reward := episode.Step(taken)
	o.rewards.add(reward)
	o.episode = episode
	o.last = network.Transition{
		Account: account,
		Latent:  latent,
		Anchor:  anchor,
		Taken:   taken,
		Reward:  o.env.criticTarget(reward, o.rewardUnit),
	}
	return nil
}

// update takes one step on transitions from the replay buffer, and gives the actor the new weights.
func (o *onlineLearner) update() error {
	data := backend.Data{Rows: o.replay[len(o.replay)-1].Append(nil), Positions: []int32{0}, Stride: 1}
	for i := int32(1); i < onlineBatch; i++ {
		data.Rows = o.replay[o.random.IntN(len(o.replay))].Append(data.Rows)
		data.Positions = append(data.Positions, i)
	}
	if err := o.step.Load(data); err != nil {
		return err
	}
	losses, err := descend(o.step, o.updates, 1)
	if err != nil {
		return err
	}
	o.updates++
	o.losses = append(o.losses, losses[0])
	if err := checkLoss(losses[0], o.updates, "online-rate"); err != nil {
		return err
	}
	w, err := backend.GetWeights(o.step)
	if err != nil {
		return err
	}
	if o.updates%polyakEvery == 0 {
		moveTargets(w, polyakEvery*polyakRate)
		if err := backend.SetWeights(o.step, w); err != nil {
			return err
		}
	}
	return backend.SetWeights(o.actor, w)
}

// moveTargets moves each weight of the target networks a share of the way to its original.
func moveTargets(w weights, share float32) {
	for name, target := range w {
		if original, isTarget := strings.CutPrefix(name, network.TargetPrefix); isTarget {
			for i, value := range w[original].Values {
				target.Values[i] += share * (value - target.Values[i])
			}
		}
	}
}

// weights are all those of the stage's checkpoint. The target networks are not among them.
func (o *onlineLearner) weights() (weights, error) {
	learned, err := backend.GetWeights(o.step)
	maps.DeleteFunc(learned, func(name string, _ plan.Array) bool {
		return strings.HasPrefix(name, network.TargetPrefix)
	})
	return merged(o.start, learned), err
}
