package trainer

import (
	"maps"
	"math"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/checkpoint"
)

// An evaluator scores an agent by letting it trade the validated bars, with an account for each stretch of them.
type evaluator struct {
	env *environment
	// latents is the network's forward pass over those bars.
	latents *validator
	actor   *agent.Actor
	// Only the bars that open at from or later count.
	from int64
}

func newEvaluator(programs *programSet, env *environment) (*evaluator, error) {
	latents, err := newValidator(programs, env.data, env.data.spec.Inference(true), false)
	if err != nil {
		return nil, err
	}
	actor, err := agent.NewActor(programs, env.networks, validationStreams)
	return &evaluator{env: env, latents: latents, actor: actor, from: beginningOfTime}, err
}

func (e *evaluator) row(stream, step int) int32 {
	return e.latents.data.At(stream, e.latents.runIn+step)
}

// leaveOutBefore lets only the bars from a time on count, unless those are too few. It reports whether it did.
func (e *evaluator) leaveOutBefore(from int64) bool {
	left := 0
	for stream := range e.latents.streams {
		for step := range e.latents.steps {
			if m, at := e.env.locate(e.row(stream, step)); m.Bars[at].Time >= from {
				left++
			}
		}
	}
	enough := left >= min(fairSamples, e.latents.streams*e.latents.steps)
	if enough {
		e.from = from
	}
	return enough
}

// fairSamples is the fewest bars that are worth scoring on, where there would be more.
const fairSamples = 128

// trade shows earn the reward of each bar that counts, and when that bar opened.
func (e *evaluator) trade(w weights, earn func(opened int64, reward float64)) error {
	outputs, err := e.latents.outputs(w)
	if err != nil {
		return err
	}
	if err := backend.SetWeights(e.actor, w); err != nil {
		return err
	}
	episodes := make([]*agent.Episode, e.latents.streams)
	for step := range e.latents.steps {
		for stream := range episodes {
			episodes[stream] = e.env.episodeAt(e.row(stream, step), episodes[stream])
			e.actor.Ask(episodes[stream].Observe(), latentOf(e.latents, outputs, step*len(episodes)+stream))
		}
		actions, err := e.actor.Answer()
		if err != nil {
			return err
		}
		for stream, episode := range episodes {
			opened := episode.Bars[episode.At].Time
			reward := episode.Step(actions[stream])
			if opened >= e.from {
				earn(opened, reward)
			}
		}
	}
	return nil
}

// score is minus the Sharpe ratio of all the accounts' bars, so that lower is better.
func (e *evaluator) score(w weights) (float64, error) {
	var rewards sharpeRatio
	err := e.trade(w, func(_ int64, reward float64) { rewards.add(reward) })
	return rewards.loss(), err
}

// prove compares an agent with staying flat. Series move together, so the rewards of one time count as one.
// The encoder has been fitted to the bars before some time, so its forecasts of those prove nothing.
func (e *evaluator) prove(w weights, encoderFittedUntil int64) (checkpoint.Proof, error) {
	byTime := map[int64]float64{}
	err := e.trade(w, func(opened int64, reward float64) {
		if opened >= encoderFittedUntil {
			byTime[opened] += reward
		}
	})
	var rewards sharpeRatio
	for _, opened := range slices.Sorted(maps.Keys(byTime)) {
		rewards.add(byTime[opened])
	}
	standardErrors := rewards.standardErrors()
	beaten := standardErrors >= checkpoint.NeededErrors
	return checkpoint.Proof{Bars: len(byTime), Errors: standardErrors, Beaten: beaten}, err
}

// flatScorer scores an agent that is kept flat.
type flatScorer struct{}

func (flatScorer) score(weights) (float64, error) { return 0, nil }

// sharpeRatio adds up the rewards of single bars.
type sharpeRatio struct{ count, sum, squares float64 }

func (s *sharpeRatio) add(reward float64) {
	s.count++
	s.sum += reward
	s.squares += reward * reward
}

// loss is minus their mean over their root mean square, and 0 for an account that stayed flat.
func (s *sharpeRatio) loss() float64 {
	if s.squares == 0 {
		return 0
	}
	return -s.sum / math.Sqrt(s.squares*s.count)
}

// standardErrors is how many of those their mean lies above zero.
func (s *sharpeRatio) standardErrors() float64 { return 0 - s.loss()*math.Sqrt(s.count) }
