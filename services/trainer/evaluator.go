package trainer

import (
	"math"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/agent"
)

// An evaluator scores an agent by letting it trade the validated bars, with an account for each stretch of them.
type evaluator struct {
	env     *environment
	encoder *validator
	actor   *agent.Actor
}

func newEvaluator(programs *programSet, env *environment) (*evaluator, error) {
	encoder, err := newValidator(programs, env.data, env.data.spec.Inference(true), false)
	if err != nil {
		return nil, err
	}
	actor, err := agent.NewActor(programs, env.networks, validationStreams)
	return &evaluator{env: env, encoder: encoder, actor: actor}, err
}

// score is minus the Sharpe ratio of all the accounts' bars, so that lower is better.
func (e *evaluator) score(w weights) (float64, error) {
	outputs, err := e.encoder.outputs(w)
	if err != nil {
		return 0, err
	}
	if err := backend.SetWeights(e.actor, w); err != nil {
		return 0, err
	}
	var rewards sharpeRatio
	episodes := make([]*agent.Episode, e.encoder.streams)
	for step := range e.encoder.steps {
		for stream := range episodes {
			row := e.encoder.data.At(stream, e.encoder.runIn+step)
			episodes[stream] = e.env.episodeAt(row, episodes[stream])
			e.actor.Ask(episodes[stream].Observe(), latentOf(e.encoder, outputs, step*len(episodes)+stream))
		}
		actions, err := e.actor.Answer()
		if err != nil {
			return 0, err
		}
		for stream, action := range actions {
			rewards.add(episodes[stream].Step(action))
		}
	}
	return rewards.loss(), nil
}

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
