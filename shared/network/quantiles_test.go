package network

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network/predictors"
	"github.com/barcast/barcast/shared/settings"
)

func configured(t *testing.T, name string, nodes int) Spec {
	model := settings.Model{Name: name, Recipe: Quantiles, Horizons: []int{1, 2, 5, 9}}
	spec := Must(Configure(model, []string{"funding"}))(t)
	for i := range nodes {
		spec.Nodes = append(spec.Nodes, market.Series{Timeframe: market.Timeframe(i + 1)})
	}
	return spec
}

// randomWeights are noise of some size on top of the starting ones.
func randomWeights(spec Spec, noise float32) map[string]plan.Array {
	const seed = 1
	random := rand.New(rand.NewPCG(seed, 1))
	weights := map[string]plan.Array{}
	// The direction's loss has weights that no forecast uses.
	for _, source := range []plan.Source{spec.PartValidation(Direction), spec.Inference(false)} {
		layout := plan.Compile(source, plan.Options{}).Weights
		values := layout.Initial(seed)
		for i := range values {
			values[i] += noise * float32(random.NormFloat64())
		}
		maps.Copy(weights, layout.Unpack(values))
	}
	return weights
}

// runOnce gives the results of a step on a row of a random table, in which every bar is present and is a sample.
func runOnce(
	t *testing.T, device backend.Device, spec Spec, source plan.Source, weights map[string]plan.Array,
) (backend.Program, map[string]plan.Array) {
	const rows = 40
	table := spec.Pad(nil, rows)
	random := rand.New(rand.NewPCG(1, 2))
	for bar := range slices.Chunk(table, spec.BarWidth()) {
		for i := range bar {
			bar[i] = float32(random.NormFloat64())
		}
		bar[predictors.Present] = 1
		spec.Mark(bar, Fitted)
	}
	p := Must(device.Compile(source, backend.Config{Batch: 4, Optimiser: Optimiser(0)}))(t)
	t.Cleanup(p.Close)
	Check(t, backend.SetWeights(p, weights))
	Check(t, p.Load(backend.Data{Rows: table, Positions: []int32{rows - 1}}))
	Must(p.Run(0, 1))(t) // This fills the memory.
	return p, p.Plan().Outputs.Unpack(Must(p.Run(1, 1))(t))
}

func forecastWith(t *testing.T, spec Spec, weights map[string]plan.Array) map[string]plan.Array {
	_, outputs := runOnce(t, cpu.Best(), spec, spec.Inference(false), weights)
	return outputs
}

func eachNetwork(t *testing.T, test func(t *testing.T, spec Spec)) {
	for _, name := range []string{"linear", "ginar-tiny", "timefound-tiny", "raft-tiny"} {
		t.Run(name, func(t *testing.T) { test(t, configured(t, name, 0)) })
		if name != "raft-tiny" {
			t.Run(name+" joint", func(t *testing.T) { test(t, configured(t, name, 3)) })
		}
	}
}

func TestAnUntrainedNetworkIsTheBaseline(t *testing.T) {
	eachNetwork(t, func(t *testing.T, spec Spec) {
		outputs := forecastWith(t, spec, randomWeights(spec, 0))
		Equal(t, Norm(outputs["mean"].Values), 0)
		want := slices.Repeat(baselineQuantiles[:], spec.NodeCount()*len(spec.Horizons))
		Near(t, "the distance from the baseline", Distance(outputs["quantiles"].Values, want), 0, 1e-5)
	})
}

func TestQuantilesNeverCross(t *testing.T) {
	eachNetwork(t, func(t *testing.T, spec Spec) {
		outputs := forecastWith(t, spec, randomWeights(spec, 0.5))
		for quantiles := range slices.Chunk(outputs["quantiles"].Values, len(Levels)) {
			if !slices.IsSorted(quantiles) {
				t.Errorf("the quantiles are %v", quantiles)
			}
		}
	})
}

func TestEachPartTrainsItsOwnWeightsAndNoOthers(t *testing.T) {
	eachNetwork(t, func(t *testing.T, spec Spec) {
		for _, part := range spec.Parts() {
			p, _ := runOnce(t, cpu.Best(), spec, spec.PartTraining(part, 0.1), randomWeights(spec, 0.1))
			for name, gradient := range gradients(t, p) {
				if norm := Norm(gradient.Values); (norm > 0) != strings.HasPrefix(name, string(part)) {
					t.Errorf("while %s learns, the gradient of %s has the norm %g", part, name, norm)
				}
			}
		}
	})
}

func TestOpenCLGivesTheSameGradientsForAJointNetwork(t *testing.T) {
	device := OpenCL(t)
	spec := configured(t, "ginar-tiny", 3)
	weights := randomWeights(spec, 0.1)
	for _, part := range []Part{Direction, Spread} {
		gradient := func(device backend.Device) []float32 {
			p, _ := runOnce(t, device, spec, spec.PartTraining(part, 0), weights)
			return Must(p.Read(backend.Gradient))(t)
		}
		want := gradient(cpu.Best())
		Near(t, "the relative distance of the gradients", Distance(gradient(device), want)/Norm(want), 0, 1e-3)
	}
}

func TestAnEnsembleAveragesItsMembers(t *testing.T) {
	spec := configured(t, "ginar-tiny", 0)
	ensemble := spec
	ensemble.Members = 3
	all := randomWeights(ensemble, 0.1)
	want := make([]float32, len(spec.Horizons))
	for member := range ensemble.Members {
		for h, mean := range forecastWith(t, spec, ensemble.MemberWeights(all, member))["mean"].Values {
			want[h] += mean / 3
		}
	}
	Near(t, "the distance from the mean", Distance(forecastWith(t, ensemble, all)["mean"].Values, want), 0, 1e-6)
}

func TestOnlyAnEncoderThatChangesNothingIsPruned(t *testing.T) {
	spec := configured(t, "raft-tiny", 0)
	weights := randomWeights(spec, 0.1)
	Equal(t, spec.Pruned(weights), spec)
	clear(weights[encoderHead+".weight"].Values)
	clear(weights[encoderHead+".bias"].Values)
	pruned := spec.Pruned(weights)
	AtMost(t, "the pruned network's tensors", len(pruned.Parameters()), len(spec.Parameters())/2)
	Equal(t, forecastWith(t, pruned, weights), forecastWith(t, spec, weights))
}

func TestARecipeRefusesWhatItCannotDo(t *testing.T) {
	for cause, model := range map[string]settings.Model{
		"linear has no published recipe":       {Name: "linear", Recipe: Published},
		"no outside inputs and no --ensemble":  {Name: "ginar", Recipe: Published, Ensemble: 2},
		"for --joint, add --recipe quantiles":  {Name: "ginar", Recipe: Published, Joint: true},
		"raft takes each series alone":         {Name: "raft", Recipe: Quantiles, Joint: true},
		`unknown recipe "best"`:                {Name: "ginar", Recipe: "best"},
		`ginar has no size "direct_width"`:     {Name: "ginar", Size: Sizes{"direct_width": 8}},
		"needs ascending horizons from 1 to 4": {Name: "ginar", Recipe: Quantiles, Horizons: []int{2, 2}},
	} {
		_, err := Configure(model, nil)
		Fails(t, err, cause)
	}
	_, err := configured(t, "ginar", 0).Over([]market.Series{{Symbol: "EURUSD"}})
	Fails(t, err, "--joint needs 2 to 4096 series")
}
