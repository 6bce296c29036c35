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
func eachStrategy(t *testing.T, test func(t *testing.T, device backend.Device, strategy opencl.Strategy)) {
	EachDevice(t, func(t *testing.T, device backend.Device) {
		d, isOpenCL := device.(opencl.Device)
		if !isOpenCL {
			test(t, device, opencl.PerSample)
			return
		}
		t.Run("per sample", func(t *testing.T) { test(t, d.With(opencl.PerSample), opencl.PerSample) })
		t.Run("whole batch", func(t *testing.T) { test(t, d.With(opencl.WholeBatch), opencl.WholeBatch) })
	})
}

// A trial is many operations in one graph, so that a device builds only one program. The first input of each is
// multiplied by a factor that differs among the samples, and its other inputs are common to them, as weights are.
type trial struct {
	source     plan.Source
	factor     tensor
	parameters map[string][]tensor
	losses     map[string]tensor
	weights    map[string]plan.Array
	// The oracle gives each operation's results for each factor, and the slopes.
	results map[string][][]float32
	slopes  []slope
}

// factors are those of the samples, in turn.
var factors = backend.Data{Rows: []float32{1, -0.5, 0.75}, Positions: []int32{0, 1, 2}, Stride: 1}

// trialBatch is more than the work-groups of a processor, so that one takes it in two rounds.
const trialBatch = 19

func newTrial(operations map[string]operation) *trial {
	g := graph.New(1)
	random := rand.New(rand.NewPCG(1, 2))
	tr := &trial{
		source: plan.Source{Graph: g}, factor: g.Window(0, 1, 0, 1),
		parameters: map[string][]tensor{}, losses: map[string]tensor{},
		weights: map[string]plan.Array{}, results: map[string][][]float32{},
	}
	draw := func(count int) []float32 {
		values := make([]float32, count)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		return values
	}
	total := g.Literal(0)
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		result := operations[name](func(shape ...int) tensor {
			p := g.Parameter(fmt.Sprint(name, "/", len(tr.parameters[name])), graph.Init{}, shape...)
			tr.weights[p.Name] = plan.Array{Shape: shape, Values: draw(p.Size())}
			tr.parameters[name] = append(tr.parameters[name], p)
			if len(tr.parameters[name]) == 1 {
				return p.Mul(tr.factor.Reshape(1))
			}
			return p
		})
		draws := draw(result.Size())
		weights := g.Table(1, len(draws), func(_, column int) float32 { return draws[column] })
		tr.losses[name] = result.Mul(weights.Reshape(result.Shape...)).Sum().Reshape(1)
		total = total.Add(tr.losses[name])
		tr.source.Outputs = append(tr.source.Outputs, plan.Output{Name: name, Value: result})
	}
	for _, output := range tr.source.Outputs {
		tr.expect(output, random)
	}
	tr.source.Gradients = graph.Gradients(total)
	return tr
}

// oracleOf knows the inputs of one operation, for the samples with one of the factors.
func (tr *trial) oracleOf(name string, factor float32) oracle {
	o := oracle{tr.factor: {float64(factor)}}
	for _, parameter := range tr.parameters[name] {
		o[parameter] = widen(tr.weights[parameter.Name].Values)
	}
	return o
}

// A slope is that of an operation's mean loss over the batch, as one of its parameters moves in some direction.
type slope struct {
	parameter string
	direction []float64
	value     float64
}

// expect asks the oracle for an operation's results, and for its central differences along random directions.
func (tr *trial) expect(output plan.Output, random *rand.Rand) {
	for _, factor := range factors.Rows {
		var want []float32
		for _, v := range tr.oracleOf(output.Name, factor).value(output.Value) {
			want = append(want, float32(v))
		}
		tr.results[output.Name] = append(tr.results[output.Name], want)
	}
	for _, parameter := range slices.Repeat(tr.parameters[output.Name], 3) {
		s := slope{parameter: parameter.Name, direction: make([]float64, parameter.Size())}
		for i := range s.direction {
			s.direction[i] = random.NormFloat64()
		}
		for first, factor := range factors.Rows {
			lossAt := func(distance float64) float64 {
				o := tr.oracleOf(output.Name, factor)
				for i, d := range s.direction {
					o[parameter][i] += distance * d
				}
				return o.value(tr.losses[output.Name])[0]
			}
			const h = 1e-7
			samples := (trialBatch - first + len(factors.Rows) - 1) / len(factors.Rows)
			s.value += (lossAt(h) - lossAt(-h)) / (2 * h) * float64(samples) / trialBatch
		}
		tr.slopes = append(tr.slopes, s)
	}
}

// check compares every sample's results, and the batch's gradient, with the oracle's.
func (tr *trial) check(t *testing.T, device backend.Device, mixed bool, tolerance float64) {
	config := backend.Config{Batch: trialBatch, MixedPrecision: mixed, Optimiser: backend.AdamW{Epsilon: 1}}
	p := Must(device.Compile(tr.source, config))(t)
	defer p.Close()
	Check(t, backend.SetWeights(p, tr.weights))
	Check(t, p.Load(factors))
	outputs := p.Plan().Outputs
	samples := slices.Collect(slices.Chunk(Must(p.Run(0, 1))(t), outputs.Size))
	for _, slot := range outputs.Slots {
		for i, sample := range samples {
			want := tr.results[slot.Name][i%len(factors.Rows)]
			if miss := Distance(slot.Of(sample), want); !(miss <= tolerance*(Norm(want)+1)) {
				t.Errorf("%s: sample %d is off by %g of %g", slot.Name, i, miss, Norm(want))
				break
			}
		}
	}

	layout := p.Plan().Weights
	gradients := layout.Unpack(append(Must(p.Read(backend.Gradient))(t), make([]float32, layout.Size)...))
	for _, s := range tr.slopes {
		gradient := gradients[s.parameter].Values
		got := 0.0
		for i, d := range s.direction {
			got += d * float64(gradient[i])
		}
		if !(math.Abs(got-s.value) <= 5*tolerance*(Norm(gradient)+1)) {
			t.Errorf("%s: the gradient of %g gives a slope of %g, and differences give %g",
				s.parameter, Norm(gradient), got, s.value)
		}
	}
}
