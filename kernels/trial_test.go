package kernels_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/kernels/plan"
)

const (
	exactTolerance = 1e-5
	mixedTolerance = 1.0 / 128 // A bfloat16 keeps 8 bits.
)

// eachStrategy runs a test on each device, and on those of OpenCL under both strategies.
func eachStrategy(t *testing.T, test func(t *testing.T, device backend.Device)) {
	EachDevice(t, func(t *testing.T, device backend.Device) {
		d, isOpenCL := device.(opencl.Device)
		if !isOpenCL {
			test(t, device)
			return
		}
		t.Run("per sample", func(t *testing.T) { test(t, d.With(opencl.PerSample)) })
		t.Run("whole batch", func(t *testing.T) { test(t, d.With(opencl.WholeBatch)) })
	})
}

// A trial is many operations in one graph, so that a device builds only one program. The first input of each is
// multiplied by a factor that differs among the samples, and its other inputs are common to them, as weights are.
type trial struct {
	source     plan.Source
	factor     tensor
	parameters map[string][]tensor
	losses     map[string]tensor
}

// factors are those of the samples, in turn.
var factors = backend.Data{Rows: []float32{1, -0.5, 0.75}, Positions: []int32{0, 1, 2}, Stride: 1}

// trialBatch is more than the work-groups of a processor, so that one takes it in two rounds.
const trialBatch = 19

func newTrial(operations map[string]operation) trial {
	g := graph.New(1)
	random := rand.New(rand.NewPCG(1, 2))
	tr := trial{plan.Source{Graph: g}, g.Window(0, 1, 0, 1), map[string][]tensor{}, map[string]tensor{}}
	total := g.Literal(0)
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		result := operations[name](func(shape ...int) tensor {
			p := g.Parameter(fmt.Sprint(name, "/", len(tr.parameters[name])), graph.Init{Normal: 1}, shape...)
			tr.parameters[name] = append(tr.parameters[name], p)
			if len(tr.parameters[name]) == 1 {
				return p.Mul(tr.factor.Reshape(1))
			}
			return p
		})
		draws := make([]float32, result.Size())
		for i := range draws {
			draws[i] = float32(random.NormFloat64())
		}
		weights := g.Table(1, len(draws), func(_, column int) float32 { return draws[column] })
		tr.losses[name] = result.Mul(weights.Reshape(result.Shape...)).Sum().Reshape(1)
		total = total.Add(tr.losses[name])
		tr.source.Outputs = append(tr.source.Outputs, plan.Output{Name: name, Value: result})
	}
	tr.source.Gradients = graph.Gradients(total)
	return tr
}

// oracleOf knows the inputs of one operation, for the samples with one of the factors.
func (tr trial) oracleOf(name string, weights map[string]plan.Array, factor float32) oracle {
	o := oracle{tr.factor: {float64(factor)}}
	for _, parameter := range tr.parameters[name] {
		o[parameter] = widen(weights[parameter.Name].Values)
	}
	return o
}

// check compares every sample's results with the oracle's, and gradients with its central differences.
func (tr trial) check(t *testing.T, device backend.Device, mixed bool, tolerance float64) {
	config := backend.Config{Batch: trialBatch, MixedPrecision: mixed, Optimiser: backend.AdamW{Epsilon: 1}}
	p := Must(device.Compile(tr.source, config))(t)
	defer p.Close()
	layout := p.Plan().Weights
	initial := layout.Initial(7)
	weights := layout.Unpack(initial)
	Check(t, p.Write(backend.Weights, initial))
	Check(t, p.Load(factors))
	results := slices.Collect(slices.Chunk(Must(p.Run(0, 1))(t), p.Plan().Outputs.Size))
	gradients := layout.Unpack(append(Must(p.Read(backend.Gradient))(t), make([]float32, layout.Size)...))
	random := rand.New(rand.NewPCG(3, 4))

	for i, output := range tr.source.Outputs {
		for first, factor := range factors.Rows {
			var want []float32
			for _, v := range tr.oracleOf(output.Name, weights, factor).value(output.Value) {
				want = append(want, float32(v))
			}
			for sample := first; sample < trialBatch; sample += len(factors.Rows) {
				miss := Distance(p.Plan().Outputs.Slots[i].Of(results[sample]), want)
				if !(miss <= tolerance*(Norm(want)+1)) {
					t.Errorf("%s: sample %d is off by %g of %g", output.Name, sample, miss, Norm(want))
					break
				}
			}
		}
		for _, parameter := range slices.Repeat(tr.parameters[output.Name], 3) {
			gradient := gradients[parameter.Name].Values
			direction := make([]float64, len(gradient))
			slope := 0.0
			for i := range direction {
				direction[i] = random.NormFloat64()
				slope += direction[i] * float64(gradient[i])
			}
			want := tr.slope(output.Name, weights, parameter, direction)
			if !(math.Abs(slope-want) <= 5*tolerance*(Norm(gradient)+1)) {
				t.Errorf("%s: the gradient of %g gives a slope of %g, and differences give %g",
					parameter.Name, Norm(gradient), slope, want)
			}
		}
	}
}

// slope is that of an operation's mean loss over the batch, as one of its parameters moves in some direction.
func (tr trial) slope(name string, weights map[string]plan.Array, parameter tensor, direction []float64) float64 {
	const h = 1e-7
	slope := 0.0
	for first, factor := range factors.Rows {
		lossAt := func(distance float64) float64 {
			o := tr.oracleOf(name, weights, factor)
			for i, d := range direction {
				o[parameter][i] += distance * d
			}
			return o.value(tr.losses[name])[0]
		}
		samples := (trialBatch - first + len(factors.Rows) - 1) / len(factors.Rows)
		slope += (lossAt(h) - lossAt(-h)) / (2 * h) * float64(samples) / trialBatch
	}
	return slope
}
