package forecast

import (
	"fmt"
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/store"
)

// validFrom is the first bar that an untrained checkpoint forecasts.
const validFrom = 150

// addUntrainedCheckpoint has weights that are random even where training starts at zero.
func addUntrainedCheckpoint(t testing.TB, setup *Setup, device backend.Device) {
	spec := Must(network.Configure(setup.Settings.Model, setup.Settings.Channels()))(t)
	for _, listing := range setup.Listings {
		spec.Nodes = append(spec.Nodes, listing.Series)
	}
	var layout plan.Layout
	for _, p := range spec.Parameters() {
		layout.Slots = append(layout.Slots, plan.Slot{Name: p.Name, Shape: p.Shape, Offset: layout.Size, Init: p.Init})
		layout.Size += p.Size()
	}
	weights := layout.Initial(1)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range weights {
		weights[i] += 0.01 * float32(random.NormFloat64())
	}
	manifest := checkpoint.Manifest{Model: setup.Settings.Name, Network: spec, ValidFrom: validFrom}
	c := checkpoint.Checkpoint{Manifest: manifest, Weights: layout.Unpack(weights)}
	setup.Listing.Timeframe = market.Hour
	setup.Store = store.Directory(t.TempDir())
	setup.Device = func(int) (backend.Device, error) { return device, nil }
	Check(t, c.Seal())
	Check(t, c.Save(t.Context(), setup.Store, checkpoint.Folder(c.ID)))
	setup.Settings.Checkpoint = c.ID
}

// cramped is a device that has no room while full is set.
type cramped struct {
	backend.Device
	full bool
}

func (c *cramped) Compile(source plan.Source, config backend.Config) (backend.Program, error) {
	if c.full {
		config.Batch = 1 << 40
	}
	return c.Device.Compile(source, config)
}

func TestACheckpointThatDoesNotFitIsRefusedAndTheOneInUseGoesOn(t *testing.T) {
	model := Must(Find("ginar-tiny"))(t)
	device := &cramped{Device: cpu.Best()}
	setup := newSetup(t, model, device)
	rows := randomFeatures(0, suiteBars)
	want := forecastAll(t, open(t, model, setup), rows)
	f := open(t, model, setup).(Switcher)

	// The same checkpoint would find its program compiled.
	other := Must(checkpoint.Load(t.Context(), setup.Store, checkpoint.Folder(setup.Settings.Checkpoint)))(t)
	other.ValidFrom++
	Check(t, other.Seal())
	Check(t, other.Save(t.Context(), setup.Store, checkpoint.Folder(other.ID)))
	setup.Settings.Checkpoint = other.ID
	device.full = true
	_, err := model.Open(t.Context(), setup)
	Fails(t, err, "forecasting refused: it needs at least")
	if !fault.IsPermanent(err) {
		t.Errorf("%v would be tried again", err)
	}
	Fails(t, f.Prepare(t.Context(), setup.Settings.Checkpoint), "there is room for")
	Equal(t, forecastAll(t, f, rows), want)
}

func TestComingBarsAreInTheBarsOwnUnits(t *testing.T) {
	var row market.Features
	row.Mean = [...]float32{0, 2, -2, 1, 50, 0, 4, 0, 0}
	row.Std = [...]float32{2, 1, 1, 1, 10, 100, 1, 1, 1}
	row.Close = 100
	Equal(t, comingBars(&row, []float32{0.5, 0, 0, 1, 1, -1, 0, 0, 0, -2, 0, 0, -2, 0, 0, 0, 1, 2}),
		[]float32{100, 102, 98, 101, 2000, 60, -100, 4, 0, 0, 101, 103, 97, 97, 0, 50, 0, 4, 1, 2})
}

// BenchmarkForecast gives the time for a bar, alone as when live and in a batch as in a replay.
func BenchmarkForecast(b *testing.B) {
	for _, kind := range []string{"cpu", "gpu"} {
		for _, name := range []string{"ginar", "timefound", "raft"} {
			for _, batch := range []int{1, 512} {
				for _, recipe := range []string{"quantiles", "published"} {
					b.Run(fmt.Sprint(kind, "/", name, "/", batch, "/", recipe), func(b *testing.B) {
						benchmarkForecast(b, kind, recipe, Must(Find(name))(b), batch)
					})
				}
			}
		}
	}
}

func benchmarkForecast(b *testing.B, kind, recipe string, model Model, batch int) {
	device, err := kernels.Open(kind)
	if err != nil {
		b.Skip(err)
	}
	setup := newSetup(b, model, device)
	setup.Settings.Recipe = recipe
	setup.Settings.Size = nil
	addUntrainedCheckpoint(b, &setup, device)
	f := open(b, model, setup)
	rows := randomFeatures(200, 200+batch)
	forecastAll(b, f, randomFeatures(0, 200))
	forecastAll(b, f, rows) // This builds the kernels.
	for b.Loop() {
		forecastAll(b, f, rows)
	}
	b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*batch), "µs/bar")
}
