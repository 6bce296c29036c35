package trainer

import (
	"errors"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
)

const (
	// validationSamples bounds the samples that one score uses; a longer span is sampled in even stretches.
	validationSamples = 4096
	// validationStreams each take a stretch of at least minStretch samples.
	validationStreams = 128
	minStretch        = 24
	// runIn is the steps that warm a stream's memory before they count.
	runIn = 6
)

// validator scores weights on the validation span.
type validator struct {
	backend.Program
	data                  backend.Data
	streams, runIn, steps int
}

func newValidator(k *kit, d *dataset, source plan.Source, rounded bool) *validator {
	v := &validator{streams: min(validationStreams, len(d.validated)/minStretch)}
	if d.spec.Recurrent() {
		v.runIn = runIn
	}
	// The first stream runs in on the last fitted samples, and each of the others on the end of its neighbour's stretch.
	v.data = d.walk(d.validated, v.streams)
	v.data.Positions = append(append([]int32{}, d.fitted[len(d.fitted)-v.runIn:]...), d.validated...)
	v.steps = min(v.data.Stride, validationSamples/v.streams)
	v.Program = k.compile(source, backend.Config{Batch: v.streams, Rounded: rounded})
	k.load(v, v.data)
	return v
}

// run gives the outputs that count, by step and then by stream.
func (v *validator) run(weights map[string]plan.Array) ([]float32, error) {
	if err := errors.Join(backend.SetWeights(v, weights), v.Reset()); err != nil {
		return nil, err
	}
	outputs, err := v.Run(0, v.runIn+v.steps)
	if err != nil {
		return nil, err
	}
	return outputs[v.runIn*v.streams*v.Plan().Outputs.Size:], nil
}

// score is the mean of a program's one output.
func (v *validator) score(weights map[string]plan.Array) (float64, error) {
	outputs, err := v.run(weights)
	return meanLoss(v.Plan(), outputs), err
}

func meanLoss(p *plan.Plan, outputs []float32) float64 {
	sum := 0.0
	for i := 0; i < len(outputs); i += p.Outputs.Size {
		sum += float64(outputs[i])
	}
	return sum / float64(len(outputs)/p.Outputs.Size)
}
