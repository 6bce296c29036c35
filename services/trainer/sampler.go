package trainer

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/parallel"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/network"
)

// oracleShare of the critics' attempts are the oracle's. It is small, since those always win, and a critic that sees
// many learns to prize whatever looks like them.
const oracleShare = 0.05

// A sampler makes the samples of the offline stage. Each has an account at a fitted bar, an action for the actor to
// imitate, and for each critic an action with what it earns.
//
// The action to imitate is the "oracle's": the best one, found by looking ahead within the fitted bars. Each stream's
// account starts a round at random, and the actor then trades it, so it looks as it will in use. The critics get the
// actor's own action with noise. With stored trajectories, the account and the critics' action are those of a stored
// step instead. If that step is a trader's, it is also what the actor imitates.
type sampler struct {
	env *environment
	// route says which bar each stream stands on at each step.
	route backend.Data
	// stored is nil where there are no trajectories.
	stored storedSteps
	actor  *agent.Actor
	// oracles keeps the oracle's action at each row of the dataset, once it has been worked out.
	oracles []atomic.Pointer[network.Action]
	// rewardUnit is the reward that the critics call 1.
	rewardUnit float64
}

// A sample is one stream's at one step.
type sample struct {
	network.Sample
	row int32
	// random depends only on the seed, the stream and the step.
	random *rand.Rand
	// episode is nil for a stored step.
	episode *agent.Episode
}

func newSampler(programs *programSet, env *environment, stored storedSteps) (*sampler, error) {
	rows := env.rowsInAgentWindow()
	if len(rows) < minSamples {
		return nil, fault.Permanent(errors.New("--agent-window leaves too few bars before the validation span"))
	}
	if stored != nil {
		rows = slices.Sorted(maps.Keys(stored))
	}
	actor, err := agent.NewActor(programs, env.networks, env.settings.Batch)
	if err != nil {
		return nil, err
	}
	s := &sampler{
		env:     env,
		route:   env.data.walk(rows, env.settings.Batch),
		stored:  stored,
		actor:   actor,
		oracles: make([]atomic.Pointer[network.Action], env.data.spec.Rows(env.data.table)),
	}
	s.rewardUnit = s.typicalReward()
	return s, nil
}

// rowsInAgentWindow are the fitted rows that --agent-window leaves.
func (env *environment) rowsInAgentWindow() []int32 {
	if env.settings.AgentWindow == 0 {
		return env.data.fitted
	}
	from := env.data.seenUntil - int64(env.settings.AgentWindow)
	return slices.DeleteFunc(slices.Clone(env.data.fitted), func(row int32) bool {
		m, at := env.locate(row)
		return m.Bars[at].Time < from
	})
}

func (s *sampler) oracle(row int32) network.Action {
	if known := s.oracles[row].Load(); known != nil {
		return *known
	}
	m, at := s.env.locate(row)
	action := m.Blinded(m.Oracle(at), at)
	s.oracles[row].Store(&action)
	return action
}

// typicalReward is half the root mean square of the oracle's, so that values are of order one on any scale.
func (s *sampler) typicalReward() float64 {
	const samples = 256
	fitted := s.env.data.fitted
	squares := 0.0
	for i := range samples {
		row := fitted[i*len(fitted)/samples]
		m, at := s.env.locate(row)
		squares += math.Pow(m.Flat(at).Reward(s.oracle(row)), 2)
	}
	if squares == 0 {
		return 1
	}
	return math.Sqrt(squares/samples) / 2
}

// drawRound makes the samples of some steps, by step and then by stream. latent gives each one's, by that number.
func (s *sampler) drawRound(first, steps int, latent func(sample int) []float32) ([]sample, error) {
	batch := s.env.settings.Batch
	samples := make([]sample, steps*batch)
	episodes := make([]*agent.Episode, batch)
	for step := range steps {
		drawn := samples[step*batch:][:batch]
		parallel.Each(batch, func(stream int) { drawn[stream] = s.draw(first+step, stream, episodes[stream]) })
		if s.stored != nil {
			continue
		}
		for stream := range drawn {
			s.actor.Ask(drawn[stream].Account, latent(step*batch+stream))
		}
		actions, err := s.actor.Answer()
		if err != nil {
			return nil, err
		}
		parallel.Each(batch, func(stream int) {
			s.attempt(&drawn[stream], actions[stream])
			episodes[stream] = drawn[stream].episode
			episodes[stream].Step(actions[stream])
		})
	}
	return samples, nil
}

// draw gives a sample its account and the action to imitate. The account is the stream's previous one if that can go
// on. A stored step brings its own, and the critics' attempts too.
func (s *sampler) draw(step, stream int, previous *agent.Episode) sample {
	seed := uint64(s.env.settings.Seed)<<32 | uint64(stream)
	drawn := sample{row: s.route.At(stream, step), random: rand.New(rand.NewPCG(seed, uint64(step)))}
	drawn.Imitated = s.oracle(drawn.row)
	if candidates := s.stored[drawn.row]; candidates != nil {
		stored := &candidates[drawn.random.IntN(len(candidates))]
		attempt := network.Attempt{Action: stored.Action, Value: s.env.criticTarget(stored.Reward, s.rewardUnit)}
		drawn.Account = stored.Account
		drawn.Attempts = [2]network.Attempt{attempt, attempt}
		if stored.Shown {
			drawn.Imitated = stored.Action
		}
	} else {
		m, at := s.env.locate(drawn.row)
		drawn.episode = previous
		if !previous.CanTrade(m, at) {
			drawn.episode = m.Sampled(at, drawn.random)
		}
		drawn.Account = drawn.episode.Observe()
	}
	agent.RandomiseCalendar(&drawn.Account, drawn.random)
	drawn.Weight = agent.ImitationWeights(drawn.Imitated)
	return drawn
}

// attempt gives each critic an action and its reward: the actor's with noise, or now and then the oracle's.
func (s *sampler) attempt(drawn *sample, actorsAction network.Action) {
	for i := range drawn.Attempts {
		action := agent.Explore(actorsAction, s.env.settings.Exploration, drawn.random)
		if drawn.random.Float64() < oracleShare {
			action = drawn.Imitated
		}
		value := s.env.criticTarget(drawn.episode.Reward(action), s.rewardUnit)
		drawn.Attempts[i] = network.Attempt{Action: action, Value: value}
	}
}
