package kernels_test

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// storesOf counts a plan's stores of values of some size.
func storesOf(p *plan.Plan, size int) (count int) {
	for _, s := range p.Stages {
		for _, store := range s.Stores {
			stored := 1
			for axis, stride := range s.Operands[store.Operand].Strides {
				if stride != 0 {
					stored *= s.Axes[axis].Size
				}
			}
			if stored == size {
				count++
			}
		}
	}
	return count
}

func TestAPartOfAConcatenationIsStoredOnce(t *testing.T) {
	for inPlace, want := range map[bool]int{false: 2, true: 1} {
		g := graph.New(1)
		part := g.Noise(6, 8).Tanh()
		joined := graph.Join(1, part, part.Times(g.Noise(8, 3)))
		p := plan.Compile(only(joined.Times(g.Noise(11, 2))), plan.Options{ReadInPlace: inPlace})
		Equal(t, storesOf(p, part.Size()), want)
	}
}

// The scores, the weights and the scores' gradient are stored. The weights' gradient is not.
func TestLongAttentionStoresThreeMatrices(t *testing.T) {
	g := graph.New(1)
	scores := g.Parameter("queries", graph.Init{}, 10, 4).TimesT(g.Noise(100, 4))
	loss := scores.Softmax().Times(g.Noise(100, 4)).Standardise().Tanh().Sum()
	source := only(loss)
	source.Gradients = graph.Gradients(loss)
	Equal(t, storesOf(plan.Compile(source, plan.Options{}), scores.Size()), 3)
}

// One branch reaches its batched product after one stage and the other after three, and the two share a wave.
func TestBatchedProductsWaitForTheSamplesOwnStages(t *testing.T) {
	g := graph.New(1)
	weights := g.Parameter("weights", graph.Init{}, 8, 8)
	short := g.Noise(8, 8).Tanh()
	long := g.Noise(8, 8).Tanh().T().Tanh().T().Tanh()
	both := short.Times(weights).Times(long.Times(weights))
	p := plan.Compile(only(both), plan.Options{Saving: func(*plan.Stage, plan.Batching) float64 { return 1 }})
	var waves []int
	for _, s := range p.Stages {
		if s.Batching == plan.BatchRows {
			waves = append(waves, s.Wave)
		}
	}
	Equal(t, waves, []int{3, 3})
}
