package kernels_test

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// layerPlan is that of two linear layers with a norm between them, where batching any product saves the same.
func layerPlan(saving float64) *plan.Plan {
	g := graph.New(1)
	linear := func(name string, x tensor, out int) tensor {
		weight := g.Parameter(name, graph.Init{}, out, x.Dim(1))
		return x.TimesT(weight).Add(g.Parameter(name+" bias", graph.Init{}, out))
	}
	loss := linear("second", linear("first", g.Noise(96, 32), 64).Standardise(), 48).Tanh().Sum()
	source := only(loss)
	source.Gradients = graph.Gradients(loss)
	return plan.Compile(source, plan.Options{
		Saving:       func(*plan.Stage, plan.Batching) float64 { return saving },
		BatchingCost: 10,
		Joins:        func(*plan.Stage) bool { return true },
	})
}

func TestProductsAreBatchedOnlyIfThatSavesEnough(t *testing.T) {
	for _, saving := range []float64{-1, 1} {
		p := layerPlan(saving)
		if p.Batched() || p.Gradient != p.Learned {
			t.Errorf("with a saving of %g, samples keep %d of %d gradients", saving, p.Gradient, p.Learned)
		}
	}
}

func TestBatchedProductsTakeOverNormsAndBiases(t *testing.T) {
	p := layerPlan(100)
	stages := map[plan.Batching]int{}
	for _, s := range p.Stages {
		stages[s.Batching]++
	}
	// Each sample only adds up its loss and starts its gradient. The norm and the biases have no stages of their own.
	Equal(t, stages, map[plan.Batching]int{plan.PerSample: 2, plan.BatchRows: 3, plan.BatchDepth: 2})
	Equal(t, p.Gradient, 0)
}
