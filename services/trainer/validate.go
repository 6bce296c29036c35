package trainer

import (
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/settings"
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
	streams, runIn, steps int
}

func newValidator(device backend.Device, d *dataset, t settings.Training) (*validator, error) {
	v := &validator{streams: min(validationStreams, len(d.validated)/minStretch)}
	if d.spec.Recurrent() {
		v.runIn = runIn
	}
	var err error
	if v.Program, err = device.Compile(d.spec.Validation(), backend.Config{Batch: v.streams, Rounded: t.Rounded()}); err != nil {
		return nil, err
	}
	// The first stream runs in on the last fitted samples, and each of the others on the end of its neighbour's stretch.
	data := d.walk(d.validated, v.streams)
	data.Positions = append(append([]int32{}, d.fitted[len(d.fitted)-v.runIn:]...), d.validated...)
	v.steps = min(data.Stride, validationSamples/v.streams)
	if err := v.Load(data); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

func (v *validator) score(weights map[string]plan.Array) (float64, error) {
	if err := backend.SetWeights(v, weights); err != nil {
		return 0, err
	}
	if err := v.Reset(); err != nil {
		return 0, err
	}
	outputs, err := v.Run(0, v.runIn+v.steps)
	if err != nil {
		return 0, err
	}
	return meanLoss(v.Plan(), outputs[v.runIn*v.streams*v.Plan().Outputs.Size:]), nil
}

func meanLoss(p *plan.Plan, outputs []float32) float64 {
	sum := 0.0
	for i := 0; i < len(outputs); i += p.Outputs.Size {
		sum += float64(outputs[i])
	}
	return sum / float64(len(outputs)/p.Outputs.Size)
}
