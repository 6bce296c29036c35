// Package forecast holds the models that turn a series' features into forecasts of its log return.
//
// Forecaster is what each of them implements, and models is the table that names them. To add one, copy drift.go and
// add a line to the table. The tests in suite_test.go then hold it to the contract.
package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// models is where a model is registered. The first is the default.
var models = append([]Model{
	gaussianProcess,
	naive,
	drift,
}, networks()...)

// A Forecaster follows one series, bar by bar. One goroutine uses it at a time.
//
// Its forecasts must depend only on its Setup and on the rows up to each one's own. They must be the same to the bit
// however the rows are cut into calls, and wherever it is saved and opened again. Recovery relies on that: it replays
// the rows since the last save, and drops the forecasts that were already published.
type Forecaster interface {
	// Forecast is given the next rows of the series, after seen earlier ones. It takes at least the first, and says
	// how many it took. The rest come again in the next call.
	//
	// Each out[i] comes from market.AppendForecasts. To forecast from that row, set Made, and give each horizon's Raw
	// a finite mean and a positive variance, or call SetMean or SetQuantiles. A row that is left alone is passed on.
	// Neither slice may be kept. After an error the forecaster is only closed.
	Forecast(ctx context.Context, seen int64, rows []market.Features, out []market.Forecast) (taken int, err error)
	// Save gives all that the forecaster remembers, for Setup.Saved. Later releases must be able to read it.
	Save() ([]byte, error)
	// Close frees what the forecaster holds.
	Close()
}

// A Switcher is the Forecaster of a Trained model.
type Switcher interface {
	Forecaster
	Checkpoints
}

// Checkpoints is how a Trained model changes its checkpoint between two bars.
type Checkpoints interface {
	// Checkpoint is the id of the one in use, and Device names where it runs.
	Checkpoint() string
	Device() string
	// Prepare finds out whether a checkpoint could be used. It changes no forecast.
	Prepare(ctx context.Context, id string) error
	// Switch uses a checkpoint from the next row on, whether or not it was prepared.
	Switch(ctx context.Context, id string) error
}

// Model is an entry of the table.
type Model struct {
	// Name is the value of --model.
	Name string
	// These three say which columns the model reads and fills, as the fields of market.Model do.
	ReadsInputs, ReportsFit, Trained bool
	// Levels is the most levels at which the model gives quantiles, or 0 if it gives none.
	Levels int
	// Stateless is set where the forecaster remembers nothing, so that it need not be saved.
	Stateless bool

	// Resolve fills in the horizons and sizes that were left out, and refuses those that the model cannot take.
	Resolve func(s *settings.Model) error
	// WarmUp is how many bars come before the first that can have a forecast.
	WarmUp func(s settings.Run) int
	// Open makes the forecaster of one series. It is not used after the context has ended.
	Open func(ctx context.Context, setup Setup) (Forecaster, error)
	// OpenJoint makes the forecaster of all a run's series. It is nil for a model that takes each series alone.
	OpenJoint func(ctx context.Context, setup Setup) (Joint, error)
}

// Setup is what a forecaster is opened with.
type Setup struct {
	// Settings are the run's, resolved.
	Settings settings.Run
	// Saved is what Forecaster.Save gave, or nil at the start of the series.
	Saved []byte
	// Listing is the series of a Forecaster. A Joint forecaster has Listings.
	Listing market.Listing

	// A model from outside needs the Run and the Store, and a plug-in the Bus.
	Run bus.Run
	Bus *bus.Bus

	// The rest is for trained models.

	// Latent is the length of the Forecast.Latent that an agent needs, or 0.
	Latent int
	// Series counts those of the run.
	Series int
	// Listings are the run's series, in order. Only a Joint forecaster is given them.
	Listings []market.Listing
	// Store holds the checkpoints.
	Store store.Store
	// Device opens the device for networks, given how many samples can be worked on side by side.
	Device func(samples int) (backend.Device, error)
}

// Names lists the models.
func Names() (names []string) {
	for _, model := range models {
		names = append(names, model.Name)
	}
	return names
}

// Find gives the model of a name. The empty name is that of the default.
func Find(name string) (Model, error) {
	if model, found := outsideModels[name]; found {
		return model, nil
	}
	found := slices.IndexFunc(models, func(m Model) bool { return m.Name == name || name == "" })
	if found < 0 {
		return Model{}, fmt.Errorf("unknown model %q: use %s", name, strings.Join(Names(), ", "))
	}
	return models[found], nil
}

// Describe gives what every stage must know of a run's model, which decides the columns of its messages. latent is
// the run's for messages, and 0 for archives. A model that this release lacks has only the columns that all have.
func Describe(s settings.Model, latent int) market.Model {
	described := market.Model{Name: s.Name, Horizons: s.Horizons, Latent: latent}
	if model, err := Find(s.Name); err == nil {
		described.ReadsInputs = model.ReadsInputs
		described.ReportsFit = model.ReportsFit
		described.Trained = model.Trained
		described.Levels = cmp.Or(model.Levels, s.Levels)
	}
	return described
}
