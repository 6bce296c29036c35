package network_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/network"
)

// randomRows is a data set of normal draws, with some positions that leave room for any network's windows.
func randomRows(width int) backend.Data {
	const margin, positions = 600, 1000
	random := rand.New(rand.NewPCG(1, 1))
	data := backend.Data{Stride: 3, Rows: make([]float32, (2*margin+positions)*width)}
	for i := range data.Rows {
		data.Rows[i] = float32(random.NormFloat64())
	}
	for i := range positions {
		data.Positions = append(data.Positions, int32(margin+i))
	}
	return data
}

// A step is the losses and the gradient of a batch.
type step struct{ losses, gradient []float32 }

// firstStep is a program's from some weights. A second try must repeat it.
func firstStep(t *testing.T, p backend.Program, weights []float32) step {
	Check(t, p.Load(randomRows(p.Plan().RowWidth)))
	var tries [2]step
	for i := range tries {
		Check(t, p.Write(backend.Weights, weights))
		Check(t, p.Reset())
		tries[i] = step{Must(p.Run(0, 1))(t), Must(p.Read(backend.Gradient))(t)}
	}
	if !slices.Equal(tries[0].losses, tries[1].losses) || !slices.Equal(tries[0].gradient, tries[1].gradient) {
		t.Errorf("a second try is off by %+v", tries[1].errors(tries[0], p.Plan().Weights))
	}
	return tries[0]
}

// stepErrors are relative. The worst is that of the gradient of any one tensor.
type stepErrors struct{ losses, gradient, worst float64 }

func (s step) errors(want step, layout plan.Layout) stepErrors {
	e := stepErrors{
		losses:   Distance(s.losses, want.losses) / Norm(want.losses),
		gradient: Distance(s.gradient, want.gradient) / Norm(want.gradient),
	}
	noise := 1e-3 * Norm(want.gradient) // Some tensors have next to no gradient.
	for _, slot := range layout.Slots {
		if slot.Offset < len(want.gradient) {
			wanted := slot.Of(want.gradient)
			e.worst = max(e.worst, Distance(slot.Of(s.gradient), wanted)/(Norm(wanted)+noise))
		}
	}
	return e
}

// inBfloat16 rounds values to 8 significant bits.
func inBfloat16(values []float32) []float32 {
	rounded := make([]float32, len(values))
	for i, value := range values {
		rounded[i] = math.Float32frombits((math.Float32bits(value) + 1<<15) >> 16 << 16)
	}
	return rounded
}

// Each network takes a step as training does, in bfloat16 with the strategy of least cost, and one in float32, sample
// by sample. Networks differ in how they amplify any rounding. So a third step measures that, in float32 with only the
// weights rounded. RAFT's units fire at thresholds, and its gradient then changes wholly: only its losses tell.
func TestWholeNetworksInBfloat16StayCloseToFloat32(t *testing.T) {
	gpu := OpenCL(t)
	if !gpu.Info.GPU {
		t.Skip("networks at their full size need a GPU")
	}
	for name, batch := range map[string]int{
		"ginar": 64, "ginar-large": 256, "raft": 64, "timefound": 64, "timefound-large": 256,
		"timefound-3m": 256, "timefound-14m": 256, "timefound-70m": 256,
	} {
		t.Run(fmt.Sprint(name, ":", batch), func(t *testing.T) {
			source := Must(network.Named(name, nil, nil))(t).Training(0)
			config := backend.Config{Batch: batch, Optimiser: network.Optimiser(1e-3), MixedPrecision: true}
			mixed := Must(gpu.Compile(source, config))(t)
			defer mixed.Close()
			config.MixedPrecision = false
			exact := Must(gpu.With(opencl.PerSample).Compile(source, config))(t)
			defer exact.Close()

			layout := mixed.Plan().Weights
			weights := layout.Initial(1)
			want := firstStep(t, exact, weights)
			got := firstStep(t, mixed, weights).errors(want, layout)
			amplified := firstStep(t, exact, inBfloat16(weights)).errors(want, layout)
			t.Logf("bfloat16 gives errors of %+.2v, and rounding only the weights %+.2v", got, amplified)
			Near(t, "the error of the losses", got.losses, 0, max(0.002, 2*amplified.losses))
			Near(t, "the error of the gradient", got.gradient, 0, max(0.02, 2*amplified.gradient))
			Near(t, "the error of the worst tensor's gradient", got.worst, 0, max(0.1, 2*amplified.worst))
		})
	}
}
