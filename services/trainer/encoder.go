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
}

// compileStep builds the encoder's training step and gives it its data and first weights.
func compileStep(k *kit, d *dataset, t settings.Training, start weights) backend.Program {
	p := k.learning(d.spec.Training(t.DropInputs), backend.Config{
		Batch: t.Batch, Seed: t.Seed, Rounded: t.Rounded(), Optimiser: network.Optimiser(t.LearningRate),
	}, start)
	k.load(p, d.walk(d.fitted, t.Batch))
	return p
}

func newEncoder(k *kit, d *dataset, t settings.Training, start weights) *encoder {
	e := &encoder{}
	join := k.beside(func(k *kit) { e.validator = newValidator(k, d, d.spec.Validation(), t.Rounded()) })
	e.step = compileStep(k, d, t, start)
	join()
	return e
}

func (e *encoder) programs() []backend.Program { return []backend.Program{e.step} }

func (e *encoder) advance(first, wish, most int) ([]float64, error) {
	return descend(e.step, first, min(wish, most))
}

func (e *encoder) score() (float64, weights, error) {
	w, err := backend.GetWeights(e.step)
	if err != nil {
		return 0, nil, err
	}
	loss, err := e.validator.score(w)
	return loss, w, err
}
