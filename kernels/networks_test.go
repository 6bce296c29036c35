package kernels_test

import (
	"fmt"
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

// firstStep gives a program's losses and gradient from some weights, and requires a second try to repeat them.
func firstStep(t *testing.T, p backend.Program, weights []float32) (losses, gradient []float32) {
	defer p.Close()
	Check(t, p.Load(randomRows(p.Plan().RowWidth)))
	step := func() ([]float32, []float32) {
		Check(t, p.Write(backend.Weights, weights))
		Check(t, p.Reset())
		return Must(p.Run(0, 1))(t), Must(p.Read(backend.Gradient))(t)
	}
	losses, gradient = step()
	lossesAgain, gradientAgain := step()
	if !slices.Equal(losses, lossesAgain) || !slices.Equal(gradient, gradientAgain) {
		t.Errorf("a second try moved the losses by %g and the gradient by %g",
			Distance(losses, lossesAgain), Distance(gradient, gradientAgain))
	}
	return losses, gradient
}

// worstTensor is the weights whose gradient is furthest off, for its size. One that is tiny beside the whole is noise.
func worstTensor(layout plan.Layout, got, want []float32) (name string, miss float64) {
	floor := 1e-3 * Norm(want)
	for _, slot := range layout.Slots {
		if slot.Offset >= len(want) {
			break
		}
		if own := Distance(slot.Of(got), slot.Of(want)) / (Norm(slot.Of(want)) + floor); !(own <= miss) {
			name = slot.Name
			miss = own
		}
	}
	return name, miss
}

// Each network takes a step as training does, in bfloat16 with the strategy of least cost, and in float32 sample by
// sample. RAFT's units fire at a threshold, so any rounding changes some of them outright.
func TestWholeNetworksInBfloat16StayCloseToFloat32(t *testing.T) {
	gpu := OpenCL(t)
	if !gpu.Info.GPU {
		t.Skip("networks at their full size need a GPU")
	}
	for _, c := range []struct {
		name      string
		batch     int
		tolerance float64
	}{
		{"ginar", 64, 0.02}, {"ginar-large", 256, 0.02}, {"raft", 64, 0.5},
		{"timefound", 64, 0.02}, {"timefound-large", 256, 0.02},
		{"timefound-3m", 256, 0.02}, {"timefound-14m", 256, 0.02}, {"timefound-70m", 256, 0.02},
	} {
		t.Run(fmt.Sprint(c.name, ":", c.batch), func(t *testing.T) {
			source := Must(network.Named(c.name, nil, nil))(t).Training(0)
			config := backend.Config{Batch: c.batch, Optimiser: adam, MixedPrecision: true}
			mixed := Must(gpu.Compile(source, config))(t)
			layout := mixed.Plan().Weights
			weights := layout.Initial(1)
			losses, gradient := firstStep(t, mixed, weights)
			config.MixedPrecision = false
			exact := Must(gpu.With(opencl.PerSample).Compile(source, config))(t)
			wantLosses, wantGradient := firstStep(t, exact, weights)

			lossMiss := Distance(losses, wantLosses) / Norm(wantLosses)
			gradientMiss := Distance(gradient, wantGradient) / Norm(wantGradient)
			worst, worstMiss := worstTensor(layout, gradient, wantGradient)
			t.Logf("losses are off by %.2g, the gradient by %.2g, and that of %s by %.2g",
				lossMiss, gradientMiss, worst, worstMiss)
			Near(t, "the error of the losses", lossMiss, 0, c.tolerance/10)
			Near(t, "the error of the gradient", gradientMiss, 0, c.tolerance)
			Near(t, "the error of the gradient of "+worst, worstMiss, 0, 5*c.tolerance)
		})
	}
}
