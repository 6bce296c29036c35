package kernels_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/kernels/parallel"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// A kind is the shape of some programs. A wide forward pass has each stream spread over several work-groups.
type kind struct {
	learns bool
	width  int
}

// remembering is a small network with rows, noise and a memory.
func remembering(k kind) plan.Source {
	g := graph.New(4)
	memory := g.Memory("state", 6, k.width)
	inputs := g.Window(-5, 6, 0, 4).Add(g.Noise(6, 4))
	state := inputs.TimesT(g.Parameter("w", graph.Init{Normal: 0.5}, k.width, 4)).Add(memory).Tanh().Standardise()
	memory.Remember(state)
	source := only(state.Exp().Mean())
	if k.learns {
		source.Gradients = graph.Gradients(source.Outputs[0].Value)
	}
	return source
}

// runMember gives all the outputs and states of a program whose seed, rate, rows and bursts depend on its number.
func runMember(device backend.Device, k kind, number int, ready func()) (results []float32, err error) {
	optimiser := adam
	optimiser.Rate /= float32(number + 1)
	optimiser.Averaging = 0.1 * float32(number%2)
	optimiser.Schedule = func(step int) float32 { return 1 / float32(1+step%(number+1)) }
	p, err := device.Compile(remembering(k), backend.Config{Batch: 3, Seed: uint32(number), Optimiser: optimiser})
	ready()
	if err != nil {
		return nil, err
	}
	defer p.Close()
	random := rand.New(rand.NewPCG(uint64(number), 0))
	data := backend.Data{Stride: number, Rows: make([]float32, 4*(20+number))}
	for i := range data.Rows {
		data.Rows[i] = random.Float32()
	}
	for position := 5; position < 20+number; position++ {
		data.Positions = append(data.Positions, int32(position))
	}
	if !k.learns {
		data.Streams = number % 4
	}
	weights := p.Plan().Weights.Initial(uint64(number))
	if err := errors.Join(p.Load(data), p.Write(backend.Weights, weights)); err != nil {
		return nil, err
	}
	for step := 0; step < 60; {
		burst := 1 + random.IntN(30)
		outputs, err := p.Run(step, burst)
		if err != nil {
			return nil, err
		}
		results = append(results, outputs...)
		step += burst
	}
	for state := range backend.States {
		values, err := p.Read(state)
		if err != nil {
			return nil, err
		}
		results = append(results, values...)
	}
	return results, nil
}

func TestProgramsThatShareLaunchesGiveTheBytesThatTheyWouldAlone(t *testing.T) {
	eachStrategy(t, func(t *testing.T, device backend.Device, _ opencl.Strategy) {
		members := max(device.SideBySide(), 6)
		for _, k := range []kind{{true, 16}, {false, 16}, {false, 704}} {
			together := make([][]float32, members)
			failures := make([]error, members)
			var compiled sync.WaitGroup
			compiled.Add(members)
			ready := func() {
				compiled.Done()
				compiled.Wait()
			}
			parallel.Do(members, func(i int) { together[i], failures[i] = runMember(device, k, i, ready) })
			Check(t, errors.Join(failures...))
			for i, got := range together {
				want := Must(runMember(device, k, i, func() {}))(t)
				if !slices.Equal(got, want) {
					t.Errorf("program %d of %+v is off by %g of %g", i, k, Distance(got, want), Norm(want))
				}
			}
		}
	})
}
