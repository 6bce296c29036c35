package opencl

import (
	"reflect"
	"testing"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// A variant is a small training step. Each field changes one detail of it.
type variant struct {
	factor                    float64
	row, start, axis, batch   int
	transposed, frozen, other bool
}

func (v variant) source() plan.Source {
	g := graph.New(8)
	weights := g.Parameter("weights", graph.Init{Normal: 1}, 4, 4)
	if v.transposed {
		weights = weights.T()
	}
	bias := g.Parameter("bias", graph.Init{}, 4)
	if v.frozen {
		bias = bias.Detach()
	}
	sums := g.Window(v.row-4, 4, 0, 8).Slice(1, v.start, 4).Times(weights).Add(bias).Scale(2 + v.factor).Sum(v.axis)
	loss := sums.Square().Mean()
	output := loss
	if v.other {
		output = sums
	}
	return plan.Source{Graph: g, Outputs: []plan.Output{{Name: "out", Value: output}}, Gradients: graph.Gradients(loss)}
}

func TestAnAssemblyIsSharedOnlyByPlansThatWouldHaveItAnyway(t *testing.T) {
	if len(Devices()) == 0 {
		t.Skip("this test needs an OpenCL driver, such as PoCL")
	}
	both := func(v variant) (shared, own *assembly) {
		source := v.source()
		tuned := Devices()[0].tune(source, backend.Config{Batch: 1 + v.batch}, lanes)
		p := plan.Compile(source, tuned.planOptions())
		tuned.halves = newHalfLayout(p.Weights)
		return assembleOnce(source, p, tuned), assemble(p, tuned)
	}
	for _, v := range []variant{
		{}, {factor: 1}, {row: 1}, {start: 1}, {axis: 1}, {batch: 255},
		{transposed: true}, {frozen: true}, {other: true},
	} {
		shared, own := both(v)
		if !reflect.DeepEqual(shared.sources, own.sources) || !reflect.DeepEqual(shared.tasks, own.tasks) {
			t.Errorf("%+v was given the assembly of another plan", v)
		}
		if again, _ := both(v); again != shared {
			t.Errorf("%+v was assembled twice", v)
		}
	}
}
