package trainer

import (
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
)

const (
	// validationSamples bounds the samples that one score uses under the published recipe, or of an agent.
	validationSamples = 4096
	// Up to validationStreams each take a stretch of at least minStretch samples.
	validationStreams = 128
	minStretch        = 24
	// runInSteps warm a stream's memory before its steps count.
	runInSteps = 6
)

// A validator runs a forward pass over the validated bars.
type validator struct {
	backend.Program
	data backend.Data
	// Each of the streams takes runIn steps that do not count, and then some that do.
	streams, runIn, steps int
}

func newValidator(programs *programSet, d *dataset, source plan.Source, mixedPrecision bool) (*validator, error) {
	return inStretches(d, validationSamples).compile(programs, source, mixedPrecision)
}

// inStretches gives each stream a stretch of the validated bars. Where those are more than some number of samples, it
// takes only the start of that.
func inStretches(d *dataset, samples int) *validator {
	v := &validator{streams: min(validationStreams, len(d.validated)/minStretch)}
	if d.spec.Recurrent() {
		v.runIn = runInSteps
	}
	// The first stream runs in on the last fitted samples, and each other on the end of its neighbour's stretch.
	v.data = d.walk(d.validated, v.streams)
	v.data.Positions = slices.Concat(d.fitted[len(d.fitted)-v.runIn:], d.validated)
	v.steps = min(v.data.Stride, samples/v.streams)
	return v
}

// spaced takes every so many of the validated bars, for a program that has no memory.
func spaced(d *dataset, every int) *validator {
	var rows []int32
	for _, row := range slices.Backward(d.validated) {
		if len(rows) == 0 || row <= rows[len(rows)-1]-int32(every) {
			rows = append(rows, row)
		}
	}
	v := &validator{steps: (len(rows) + validationStreams - 1) / validationStreams}
	v.streams = len(rows) / v.steps
	v.data = d.walk(rows, v.streams)
	return v
}

func (v *validator) compile(programs *programSet, source plan.Source, mixedPrecision bool) (_ *validator, err error) {
	v.Program, err = programs.Compile(source, backend.Config{Batch: v.streams, MixedPrecision: mixedPrecision})
	if err != nil {
		return nil, err
	}
	if err := programs.reserve(4 * (v.runIn + v.steps) * v.streams * v.Plan().Outputs.Size); err != nil {
		return nil, err
	}
	return v, v.Load(v.data)
}

// outputs gives those that count, by step and then by stream.
func (v *validator) outputs(w weights) ([]float32, error) {
	if err := backend.SetWeights(v, w); err != nil {
		return nil, err
	}
	if err := v.Reset(); err != nil {
		return nil, err
	}
	outputs, err := v.Run(0, v.runIn+v.steps)
	if err != nil {
		return nil, err
	}
	return outputs[v.runIn*v.streams*v.Plan().Outputs.Size:], nil
}

// score is the mean of the outputs, where the program's one output is a loss.
func (v *validator) score(w weights) (float64, error) {
	outputs, err := v.outputs(w)
	if err != nil {
		return 0, err
	}
	return meanLoss(v.Plan(), outputs), nil
}
