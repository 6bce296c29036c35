package trainer

import (
	"context"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// trainEncoder is the encoder stage. Its checkpoint has no agent, since an old one could not read the new latent until
// the offline stage has trained it again.
func (j *trainingJob) trainEncoder(ctx context.Context, programs *programSet) error {
	s := j.run.Settings.Run
	var start weights
	if j.latest != nil {
		start = j.latest.Weights
	}
	train := j.trainMembers
	if j.data.spec.Published() {
		train = j.trainPublished
	}
	result, err := train(ctx, programs, start)
	if err != nil {
		return err
	}
	manifest := checkpoint.Manifest{
		Model:    s.Name,
		Network:  j.data.spec,
		Training: s.Training,
		Device:   j.device.Name(),
		Best:     result.best,
		Curve:    result.curve,
		Graph:    j.data.spec.Graph(result.weights),
	}
	return j.storeCheckpoint(ctx, manifest, result.weights, beginningOfTime)
}

// trained is what the encoder stage has made.
type trained struct {
	weights weights
	best    checkpoint.Score
	curve   []checkpoint.Score
}

// trainPublished trains the whole of a network at once, for a fixed number of steps.
func (j *trainingJob) trainPublished(ctx context.Context, programs *programSet, start weights) (trained, error) {
	s := j.run.Settings.Run
	learner, err := newPublishedLearner(programs, j.data, s.Training, start)
	if err != nil {
		return trained{}, err
	}
	l := &loop{learner: learner, steps: s.Steps, scoresStart: start != nil, rateFlag: "learning-rate"}
	err = j.runLoop(ctx, l)
	return trained{l.state.Weights, l.state.Best, l.state.Curve}, err
}

// publishedLearner is an encoder and its heads, as they learn to forecast under the published recipe.
type publishedLearner struct {
	step backend.Program
	// The validator is compiled in the background, since the first steps do not need it.
	validator      *validator
	awaitValidator func() error
}

func newPublishedLearner(
	programs *programSet, d *dataset, t settings.Training, start weights,
) (*publishedLearner, error) {
	e := &publishedLearner{}
	e.awaitValidator = programs.inBackground(func() (err error) {
		if err := d.wait(); err != nil {
			return err
		}
		e.validator, err = newValidator(programs, d, d.spec.Validation(), t.MixedPrecision())
		return err
	})
	var err error
	e.step, err = compileEncoderStep(programs, d, t, start)
	return e, err
}

// compileEncoderStep gives the encoder's training step, with its first weights and with the fitted bars loaded.
func compileEncoderStep(programs *programSet, d *dataset, t settings.Training, start weights) (backend.Program, error) {
	step, err := programs.compileTraining(d.spec.Training(t.DropInputs), stepConfig(t, t.LearningRate), start)
	if err != nil {
		return nil, err
	}
	if err := d.wait(); err != nil {
		return nil, err
	}
	return step, step.Load(d.walk(d.fitted, t.Batch))
}

func stepConfig(t settings.Training, rate float64) backend.Config {
	return backend.Config{
		Batch:          t.Batch,
		Seed:           t.Seed,
		MixedPrecision: t.MixedPrecision(),
		Optimiser:      network.Optimiser(rate),
	}
}

func (e *publishedLearner) programs() []backend.Program { return []backend.Program{e.step} }

func (e *publishedLearner) advance(first, burst, most int) ([]float64, error) {
	return descend(e.step, first, min(burst, most))
}

func (e *publishedLearner) weights() (weights, error) { return backend.GetWeights(e.step) }

func (e *publishedLearner) score(w weights) (float64, error) {
	if err := e.awaitValidator(); err != nil {
		return 0, err
	}
	return e.validator.score(w)
}
