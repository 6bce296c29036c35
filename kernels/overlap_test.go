package kernels_test

import (
	"slices"
	"strconv"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// deepRecurrent is wide enough to be spread. Its layers each have a memory, one of which is read two products before
// it is written, and it ends with a history.
func deepRecurrent() plan.Source {
	const rows, width = 272, 16
	g := graph.New(1)
	weights := g.Parameter("w", graph.Init{Normal: 0.2}, width, width)
	x := g.Noise(rows, width).Add(g.Window(0, 1, 0, 1))
	for layer := range 4 {
		memory := g.Memory(strconv.Itoa(layer), rows, width)
		x = x.TimesT(weights).Add(memory).Tanh()
		memory.Remember(x)
	}
	memory := g.Memory("gated", rows, width)
	both := g.Parameter("both", graph.Init{Normal: 0.2}, width, 2*width)
	x = graph.Join(1, x, memory).TimesT(both).Tanh().TimesT(weights)
	memory.Remember(x)
	return only(g.History("past", x, 3).Sum(0).Reshape(rows, width).Add(x).TimesT(weights))
}

func TestOverlappingStepsGiveTheBytesOfStepsInTurn(t *testing.T) {
	data := backend.Data{Rows: []float32{0.3, -1, 0.5, 2, -0.2}, Positions: []int32{0, 1, 2, 3, 4}, Stride: 2}
	EachDevice(t, func(t *testing.T, device backend.Device) {
		results := func(active int, calls []int) (values []float32) {
			p := start(t, device, deepRecurrent(), 2, data)
			if lag := p.Plan().Lag; lag > 0 && 2*lag >= p.Plan().Waves {
				t.Errorf("a lag of %d in %d waves leaves little to overlap", lag, p.Plan().Waves)
			}
			some := data
			some.Streams = active
			Check(t, p.Load(some))
			done := 0
			for _, steps := range calls {
				values = append(values, Must(p.Run(done, steps))(t)...)
				done += steps
			}
			return append(values, Must(p.Read(backend.Memory))(t)[:active*p.Plan().Memory.Size]...)
		}
		for _, active := range []int{1, 2} {
			inTurn := results(active, slices.Repeat([]int{1}, 21))
			for _, calls := range [][]int{{21}, {2, 1, 13, 5}} {
				if !slices.Equal(results(active, calls), inTurn) {
					t.Errorf("%d streams, in calls of %v steps, differ from one step at a time", active, calls)
				}
			}
		}
	})
}

func TestAPlanOverlapsByItsLongestLoopThroughAMemory(t *testing.T) {
	inTurn := plan.Compile(deepRecurrent(), plan.Options{})
	overlapped := plan.Compile(deepRecurrent(), plan.Options{Overlap: true})
	Equal(t, overlapped.Lag, 3)
	Equal(t, overlapped.Waves, inTurn.Waves)
}
