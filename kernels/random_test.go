package kernels_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/opencl"
)

var (
	firstGraph  = flag.Uint64("first-graph", 0, "the seed of the first random graph")
	graphs      = flag.Uint64("graphs", 8, "how many random graphs an OpenCL device takes; it must build each")
	mixedGraphs = flag.Bool("mixed-graphs", false, "run the random graphs in mixed precision")
)

// randomOperation chains random steps over a growing pool of matrices, to try fusion on graphs nobody designed.
func randomOperation(seed uint64) operation {
	return func(fresh source) tensor {
		random := rand.New(rand.NewPCG(seed, 0))
		lengths := []int{2, 3, 8, 8, 12, 17}
		if seed%4 == 3 {
			lengths = []int{8, 24, 32, 32, 40, 45} // These reach bfloat16, tensor cores and partial sums.
		}
		length := func() int { return lengths[random.IntN(len(lengths))] }
		pool := []tensor{fresh(length(), length())}
		like := func(rows, columns int) tensor {
			for _, i := range random.Perm(len(pool)) {
				if shape := pool[i].Shape; (shape[0] == rows || shape[0] == 1) &&
					(shape[1] == columns || shape[1] == 1) {
					return pool[i].Expand(rows, columns)
				}
			}
			return fresh(rows, columns)
		}
		for range 14 {
			x := pool[len(pool)-1-random.IntN(min(len(pool), 2))]
			rows := x.Dim(0)
			columns := x.Dim(1)
			steps := []func() tensor{
				x.Tanh, x.T, x.Softmax, x.Softplus,
				func() tensor { return x.Add(like(rows, columns)) },
				func() tensor { return x.Mul(like(rows, columns).Sigmoid()) },
				func() tensor { return x.Sub(x.Mean(random.IntN(2))).Add(like(1, columns)) },
				func() tensor { return x.Mul(like(rows, columns).Mean(1).Tanh()) },
				func() tensor { return x.Times(like(columns, length())).Scale(0.3) },
				func() tensor { return x.TimesT(fresh(length(), columns)).Scale(1 / math.Sqrt(float64(columns))) },
				func() tensor { return graph.Join(1, x, like(rows, length())) },
				func() tensor { return x.Slice(1, columns/3, (columns+1)/2) },
				func() tensor { return x.Reshape(columns, rows) },
			}
			pool = append(pool, steps[random.IntN(len(steps))]())
		}
		return pool[len(pool)-1].Add(pool[len(pool)-2].Mean())
	}
}

func randomTrial(count uint64) *trial {
	random := map[string]operation{}
	for i := range count {
		random[fmt.Sprint("seed ", *firstGraph+i)] = randomOperation(*firstGraph + i)
	}
	return newTrial(random)
}

func TestRandomGraphs(t *testing.T) {
	many := sync.OnceValue(func() *trial { return randomTrial(200) })
	built := sync.OnceValue(func() *trial { return randomTrial(*graphs) })
	tolerance := exactTolerance
	if *mixedGraphs {
		tolerance = 4 * mixedTolerance // Each of a graph's steps may round.
	}
	eachStrategy(t, func(t *testing.T, device backend.Device, _ opencl.Strategy) {
		tr := many
		if _, isOpenCL := device.(opencl.Device); isOpenCL {
			tr = built
		}
		tr().check(t, device, *mixedGraphs, tolerance)
	})
}
