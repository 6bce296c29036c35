package trainer

import (
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// encoder is the first stage: an encoder and its heads learn to forecast.
type encoder struct {
	step      backend.Program
	validator *validator
	// compiled waits for the validator, which the first steps do not need.
	compiled func() error
}

// compileStep builds the encoder's training step and gives it its data and first weights.
func compileStep(k *kit, d *dataset, t settings.Training, start weights) backend.Program {
	p := k.learning(d.spec.Training(t.DropInputs), backend.Config{
		Batch: t.Batch, Seed: t.Seed, Rounded: t.Rounded(), Optimiser: network.Optimiser(t.LearningRate),
	}, start)
	if k.await(d) {
		k.load(p, d.walk(d.fitted, t.Batch))
	}
	return p
}

func newEncoder(k *kit, d *dataset, t settings.Training, start weights) *encoder {
	e := &encoder{}
	e.compiled = k.beside(func(k *kit) {
		if k.await(d) {
			e.validator = newValidator(k, d, d.spec.Validation(), t.Rounded())
		}
	})
	e.step = compileStep(k, d, t, start)
	return e
}

func (e *encoder) programs() []backend.Program { return []backend.Program{e.step} }

func (e *encoder) advance(first, wish, most int) ([]float64, error) {
	return descend(e.step, first, min(wish, most))
}

func (e *encoder) weights() (weights, error) { return backend.GetWeights(e.step) }

func (e *encoder) score(w weights) (float64, error) {
	if err := e.compiled(); err != nil {
		return 0, err
	}
	return e.validator.score(w)
}
