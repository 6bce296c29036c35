package inferencer

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
)

// untrained is a forecaster on the CPU, with weights that are random even where training starts at zero.
func untrained(t testing.TB, model string) *forecaster {
	return untrainedOn(t, model, Must(kernels.Open("cpu"))(t))
}

func untrainedOn(t testing.TB, model string, device backend.Device) *forecaster {
	spec, random := Must(network.Named(model, nil, nil))(t), rand.New(rand.NewPCG(1, 1))
	layout := plan.Compile(spec.Inference(false), plan.Options{}).Weights
	weights := layout.Initial(1)
	for i := range weights {
		weights[i] += 0.01 * float32(random.NormFloat64())
	}
	c := checkpoint.Checkpoint{Manifest: checkpoint.Manifest{Model: model, Network: spec, ValidFrom: 150}, Weights: layout.Unpack(weights)}
	f := &forecaster{host: &runner.Host{
		Store: store.Directory(t.TempDir()), Log: slog.New(slog.DiscardHandler), Device: func(int) (backend.Device, error) { return device, nil },
	}}
	Check(t, c.Seal())
	Check(t, c.Save(t.Context(), f.host.Store, checkpoint.Folder(c.ID)))
	f.Checkpoint, f.run.Settings.Name, f.run.Settings.Horizons = c.ID, model, spec.Horizons
	Check(t, f.open(t.Context()))
	return f
}

func randomFeatures(from, to int) (rows []market.Features) {
	for i := from; i < to; i++ {
		row, random := market.Features{Volatility: 0.001}, rand.New(rand.NewPCG(uint64(i), 0))
		row.Time, row.Close, row.Std = int64(i), 1, [market.BarValues]float32{1, 1, 1, 1, 1, 1, 1, 1, 1}
		for j := range row.ConcatDiff {
			row.ConcatDiff[j] = float32(random.NormFloat64())
		}
		rows = append(rows, row)
	}
	return rows
}

func (f *forecaster) all(t testing.TB, rows []market.Features) (out []market.Forecast) {
	for len(out) < len(rows) {
		_, more, err := f.step(t.Context(), 0, rows[len(out):], out)
		out = Must(more, err)(t)
	}
	return out
}

func TestARestartAtEveryBarChangesNoForecast(t *testing.T) {
	for _, model := range []string{"ginar-tiny", "timefound-tiny", "raft-tiny"} {
		rows := randomFeatures(0, 180)
		want, f := untrained(t, model).all(t, rows), untrained(t, model)
		Equal(t, []bool{want[149].Made, want[150].Made, want[179].Raw[0].Mean != 0}, []bool{false, true, true})
		for i := range rows {
			Equal(t, f.all(t, rows[i:i+1])[0], want[i])
			Check(t, f.sync())
			Check(t, store.PutSealed(t.Context(), f.host.Store, "state", &f.networkState))
			f.networkState = Must(store.GetSealed[networkState](t.Context(), f.host.Store, "state"))(t)
			Check(t, f.open(t.Context()))
		}
	}
}

func TestComingBarsAreInTheBarsOwnUnits(t *testing.T) {
	row := market.Features{Inputs: market.Inputs{Mean: [...]float32{0, 2, -2, 1, 50, 0, 4, 0, 0}, Std: [...]float32{2, 1, 1, 1, 10, 100, 1, 1, 1}}}
	row.Close = 100
	Equal(t, comingBars(&row, []float32{0.5, 0, 0, 1, 1, -1, 0, 0, 0, -2, 0, 0, -2, 0, 0, 0, 1, 2}),
		[]float32{100, 102, 98, 101, 2000, 60, -100, 4, 0, 0, 101, 103, 97, 97, 0, 50, 0, 4, 1, 2})
}

// BenchmarkForecast gives the time for a bar, alone as when live and in a batch as in a replay.
func BenchmarkForecast(b *testing.B) {
	for _, kind := range []string{"cpu", "gpu"} {
		device, err := kernels.Open(kind)
		for _, model := range []string{"ginar", "timefound", "raft"} {
			for _, batch := range []int{1, 512} {
				b.Run(fmt.Sprint(kind, "/", model, "/", batch), func(b *testing.B) {
					if err != nil {
						b.Skip(err)
					}
					f, rows := untrainedOn(b, model, device), randomFeatures(200, 200+batch)
					f.all(b, randomFeatures(0, 200))
					f.all(b, rows) // builds the kernels
					for b.Loop() {
						f.all(b, rows)
					}
					b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*batch), "µs/bar")
				})
			}
		}
	}
}

func TestAChangeStaysInTheNotesUntilASnapshotAfterItIsStored(t *testing.T) {
	f := untrained(t, "ginar-tiny")
	f.changes, f.Bars = []change{{Bar: 5}}, 10
	Check(t, f.sync())
	Equal(t, len(f.changes), 1)
	Check(t, f.sync())
	Equal(t, len(f.changes), 0)
}
