package kernels_test

import (
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/kernels/plan"
)

var oneRow = backend.Data{Rows: []float32{0}, Positions: []int32{0}}

var adam = backend.AdamW{Rate: 0.01, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-8, Decay: 0.1, Clip: 1}

func start(t *testing.T, device backend.Device, source plan.Source, batch int, data backend.Data) backend.Program {
	t.Helper()
	p := Must(device.Compile(source, backend.Config{Batch: batch, Seed: 5, Optimiser: adam}))(t)
	t.Cleanup(p.Close)
	Check(t, p.Write(backend.Weights, p.Plan().Weights.Initial(1)))
	Check(t, p.Load(data))
	return p
}

func only(value tensor) plan.Source {
	return plan.Source{Graph: value.Graph, Outputs: []plan.Output{{Name: "value", Value: value}}}
}

func TestStreamsWalkTheDataWithTheirOwnHistory(t *testing.T) {
	g := graph.New(1)
	change := g.Window(0, 1, 0, 1).Sub(g.Window(-1, 1, 0, 1))
	source := only(g.History("changes", change, 2))
	data := backend.Data{Rows: []float32{0, 1, 4, 9, 16, 25}, Positions: []int32{1, 2, 3, 4, 5}, Stride: 3}
	EachDevice(t, func(t *testing.T, device backend.Device) {
		p := start(t, device, source, 2, data)
		var got []float32
		for row := range slices.Chunk(append(Must(p.Run(0, 3))(t), Must(p.Run(3, 1))(t)...), p.Plan().Outputs.Size) {
			got = append(got, row[:2]...)
		}
		if want := []float32{0, 0, 0, 0, 1, 0, 7, 0, 3, 1, 9, 7, 5, 3, 1, 9}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if p.Load(backend.Data{Rows: data.Rows, Positions: []int32{0}}) == nil {
			t.Error("a window that starts before the table was accepted")
		}
	})
}

// A history whose frames are aligned is kept in a ring. It goes round several times, and moves between programs on the
// way.
func TestAHistoryOutlastsItsRing(t *testing.T) {
	const depth, width, streams = 3, 16, 2
	g := graph.New(1)
	now := g.Window(0, 1, 0, 1).Reshape(1)
	before := g.Memory("before", 1)
	frames := g.History("frames", now.Mul(g.Table(1, width, func(_, i int) float32 {
		return float32(i)
	}).Reshape(width)), depth)
	after := g.Memory("after", 1)
	before.Remember(now)
	after.Remember(now.Scale(-1))
	source := only(graph.Join(0, before, frames.Reshape(-1), after))
	data := backend.Data{Stride: 20}
	for i := range 40 {
		data.Rows = append(data.Rows, float32(i+1))
		data.Positions = append(data.Positions, int32(i))
	}
	EachDevice(t, func(t *testing.T, device backend.Device) {
		p := start(t, device, source, streams, data)
		other := start(t, device, source, streams, data)
		var got []float32
		for step, steps := 0, 1; step < 20; step, steps = step+steps, steps+2 {
			got = append(got, Must(p.Run(step, min(steps, 20-step)))(t)...)
			Check(t, other.Write(backend.Memory, Must(p.Read(backend.Memory))(t)))
			p, other = other, p
		}
		for i, row := range slices.Collect(slices.Chunk(got, p.Plan().Outputs.Size)) {
			step, stream := i/streams, i%streams
			ago := func(steps int) float32 {
				return float32(min(max(step+1-steps, 0), 1) * (20*stream + step + 1 - steps))
			}
			want := []float32{ago(1)}
			for j := range depth * width {
				want = append(want, ago(1+j/width)*float32(j%width))
			}
			Equal(t, row[:len(want)+1], append(want, -ago(1)))
		}
	})
}

func TestNoiseIsNormalAndTheSameOnEveryDevice(t *testing.T) {
	source := only(graph.New(1).Noise(1000))
	want := Must(start(t, cpu.Best(), source, 10, oneRow).Run(0, 10))(t)
	var mean, square, fourth, lagged float64
	for i, x := range widen(want) {
		n := float64(len(want))
		mean += x / n
		square += x * x / n
		fourth += x * x * x * x / n
		lagged += x * float64(want[(i+1)%len(want)]+want[(i+1000)%len(want)]+want[(i+10000)%len(want)]) / n
	}
	if math.Abs(mean) > 0.01 || math.Abs(square-1) > 0.02 || math.Abs(fourth-3) > 0.1 || math.Abs(lagged) > 0.02 {
		t.Errorf("mean %g, variance %g, fourth moment %g, correlation with neighbours %g", mean, square, fourth, lagged)
	}
	EachDevice(t, func(t *testing.T, device backend.Device) {
		if miss := Distance(Must(start(t, device, source, 10, oneRow).Run(0, 10))(t), want); miss > 1e-5*Norm(want) {
			t.Errorf("off by %g", miss)
		}
	})
}

func TestAdamWFollowsItsDefinition(t *testing.T) {
	g := graph.New(1)
	loss := g.Parameter("w", graph.Init{Normal: 0.01}, 5000).Square().Sum()
	source := only(loss)
	source.Gradients = graph.Gradients(loss)
	EachDevice(t, func(t *testing.T, device backend.Device) {
		p := start(t, device, source, 3, oneRow)
		want := Must(p.Read(backend.Weights))(t)
		m := make([]float64, len(want))
		v := make([]float64, len(want))
		for step := 1.0; step <= 4; step++ { // only the first step is clipped
			clip := min(1, 1/(2*Norm(want)+1e-6))
			for i, w := range widen(want) {
				m[i], v[i] = 0.9*m[i]+0.1*2*w*clip, 0.99*v[i]+0.01*(2*w*clip)*(2*w*clip)
				want[i] = float32(w*(1-0.01*0.1) - 0.01*m[i]/(1-math.Pow(0.9,
					step))/(math.Sqrt(v[i]/(1-math.Pow(0.99, step)))+1e-8))
			}
		}
		Must(p.Run(0, 4))(t)
		if miss := Distance(Must(p.Read(backend.Weights))(t), want); miss > 1e-4*Norm(want) {
			t.Errorf("off by %g of %g", miss, Norm(want))
		}
	})
}

func TestTheScheduleScalesTheRateAndTheAverageFollowsTheWeights(t *testing.T) {
	loss := graph.New(1).Parameter("w", graph.Init{}, 1).Scale(-0.5)
	source := only(loss)
	source.Gradients = graph.Gradients(loss)
	optimiser := backend.AdamW{Rate: 1, Epsilon: 1e-9, Clip: 1, Averaging: 0.4}
	optimiser.Schedule = func(step int) float32 { return float32(step + 1) }
	EachDevice(t, func(t *testing.T, device backend.Device) {
		p := Must(device.Compile(source, backend.Config{Batch: 2, Optimiser: optimiser}))(t)
		defer p.Close()
		Check(t, p.Load(oneRow))
		Must(p.Run(0, 3))(t)
		// The weight goes to 1, 3 and 6, and its average to 1, 2 and 2 + 0.4 * 4.
		Near(t, "the weight", float64(Must(backend.GetWeights(p))(t)["w"].Values[0]), 6, 1e-5)
		Near(t, "its average", float64(Must(backend.GetAverage(p))(t)["w"].Values[0]), 3.6, 1e-5)
	})
}

func recurrent(rows int, learns bool) plan.Source {
	g := graph.New(1)
	memory := g.Memory("state", rows, 24)
	state := g.Noise(rows, 40).TimesT(g.Parameter("w", graph.Init{Normal: 0.2}, 24,
		40)).Add(memory).Tanh().Standardise()
	memory.Remember(state)
	source := only(state)
	if learns {
		source.Gradients = graph.Gradients(state.Exp().Mean())
	}
	return source
}

func TestTrainingRepeatsWhateverTheCores(t *testing.T) {
	eachStrategy(t, func(t *testing.T, device backend.Device, _ opencl.Strategy) {
		train := func(cores int) []float32 {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			p := start(t, device, recurrent(12, true), 37, oneRow)
			Must(p.Run(0, 5))(t)
			return Must(p.Read(backend.Weights))(t)
		}
		if !slices.Equal(train(1), train(5)) {
			t.Error("the weights differ")
		}
	})
}

func TestAForwardPassDoesNotDependOnTheBatch(t *testing.T) {
	EachDevice(t, func(t *testing.T, device backend.Device) {
		outputs := func(rows, batch int) []float32 {
			p := start(t, device, recurrent(rows, false), batch, oneRow)
			Must(p.Run(0, 3))(t)
			return Must(p.Run(3, 1))(t)
		}
		for _, rows := range []int{12, 200} { // a few streams of the larger are each spread over several work-groups
			many := outputs(rows, 300)
			for _, batch := range []int{1, 2} {
				if !slices.Equal(outputs(rows, batch), many[:batch*len(many)/300]) {
					t.Errorf("with %d rows, the results of a batch of %d differ", rows, batch)
				}
			}
		}
	})
}

func TestProgramsOfOneSourceRunSideBySide(t *testing.T) {
	EachDevice(t, func(t *testing.T, device backend.Device) {
		for value := range 8 {
			t.Run(strconv.Itoa(value), func(t *testing.T) {
				t.Parallel()
				g := graph.New(1)
				p := start(t, device, only(g.Window(0, 1, 0, 1).Sub(g.Window(1, 1, 0, 1))), 1, backend.Data{
					Rows:      []float32{float32(value), 1},
					Positions: []int32{0},
				})
				for step := range 50 {
					Equal(t, Must(p.Run(step, 1))(t)[0], float32(value-1))
				}
			})
		}
	})
}

func TestElementWiseWorkIsFused(t *testing.T) {
	for want, build := range map[int]operation{
		1: func(r source) tensor { return r(4, 8).Mul(r(8)).Softmax().Standardise().Tanh() },
		2: func(r source) tensor { return r(4, 8).TimesT(r(8, 8)).Add(r(8)).Tanh().TimesT(r(3, 8)).Sigmoid() },
	} {
		g := graph.New(1)
		result := build(func(shape ...int) tensor { return g.Noise(shape...) })
		if got := len(plan.Compile(only(result), plan.Options{}).Stages); got != want {
			t.Errorf("%d stages, want %d", got, want)
		}
	}
}
