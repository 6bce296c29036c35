package forecast

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/plugin"
	"github.com/barcast/barcast/shared/settings"
)

// The names of the models whose forecasts come from outside.
const (
	FromFile   = "file"
	FromPlugin = "plugin"
)

// outsideModels are chosen by --forecasts and --plugin, so --model does not list them.
var outsideModels = map[string]Model{
	FromFile: {
		Name: FromFile, Stateless: true,
		Resolve: nextBar, WarmUp: noWarmUp, Open: openFile,
	},
	FromPlugin: {
		Name: FromPlugin, Levels: external.MostLevels,
		Resolve: nextBar, WarmUp: noWarmUp, Open: openPlugin,
	},
}

// Troubled is a Forecaster that may pass a live run's bars on without forecasts, and can say why it last did.
type Troubled interface{ Trouble() string }

// nextBar is Model.Resolve for a model that forecasts one bar ahead unless it is told otherwise.
func nextBar(s *settings.Model) error {
	if len(s.Horizons) == 0 {
		s.Horizons = []int{1}
	}
	if len(s.Size) > 0 {
		return errors.New("--size is for networks")
	}
	return nil
}

func noWarmUp(settings.Run) int { return 0 }

// place is that of the forecaster's series among the run's.
func (s *Setup) place() int {
	return slices.IndexFunc(s.Run.Series, func(h archive.History) bool { return h.Series == s.Listing.Series })
}

// fromFile looks each bar up in the forecasts of a file.
type fromFile struct {
	forecasts external.Forecasts
	horizons  []int
}

func openFile(ctx context.Context, setup Setup) (Forecaster, error) {
	forecasts, err := external.LoadForecasts(ctx, setup.Store, setup.Settings, setup.Run.Series[setup.place()])
	return &fromFile{forecasts, setup.Settings.Horizons}, err
}

func (f *fromFile) Forecast(_ context.Context, _ int64, rows []market.Features, out []market.Forecast) (int, error) {
	for i := range rows {
		if bar, found := slices.BinarySearch(f.forecasts.Times, rows[i].Time); found {
			f.forecasts.Fill(&out[i], bar, f.horizons)
		}
	}
	return len(rows), nil
}

func (*fromFile) Save() ([]byte, error) { return nil, nil }

func (*fromFile) Close() {}

// fromPlugin asks a plug-in.
type fromPlugin struct {
	*plugin.Link
	session  *plugin.Session
	horizons []int
	// levels are those of the last answer, and shown is used afresh for each call.
	levels []float64
	shown  []plugin.Row
}

func openPlugin(_ context.Context, setup Setup) (Forecaster, error) {
	link, err := plugin.NewLink(setup.Bus, setup.Store, setup.Run)
	if err != nil {
		return nil, err
	}
	session := link.Session(plugin.Forecaster, setup.place())
	f := &fromPlugin{Link: link, session: session, horizons: setup.Settings.Horizons}
	return f, restore(setup.Saved, &session.Tape)
}

func (f *fromPlugin) Forecast(
	ctx context.Context, _ int64, rows []market.Features, out []market.Forecast,
) (int, error) {
	f.shown = f.shown[:0]
	for i := range rows {
		f.shown = append(f.shown, plugin.Row{Bar: rows[i].Bar})
	}
	answer, err := f.session.Ask(ctx, f.shown, func(answer *plugin.Answer) error {
		forecasts, err := f.read(answer)
		if err != nil {
			return err
		}
		for i := range answer.Rows {
			forecasts.Fill(&out[i], i, f.horizons)
		}
		return nil
	})
	return len(answer.Rows), err
}

// column finds one such as mean_24. With a single horizon, it need not be named.
func (f *fromPlugin) column(answer *plugin.Answer, name string, horizon int) []float64 {
	values := answer.Column(name + "_" + strconv.Itoa(horizon))
	if values == nil && len(f.horizons) == 1 {
		return answer.Column(name)
	}
	return values
}

// quantileNames lists the answer's names for quantiles, without their horizons, by rising level. It sets the levels.
func (f *fromPlugin) quantileNames(answer *plugin.Answer) (names []string) {
	var levels []float64
	for _, name := range answer.Names {
		name = strings.TrimSuffix(name, "_"+strconv.Itoa(f.horizons[0]))
		level, found := external.QuantileLevel(name)
		if at, repeated := slices.BinarySearch(levels, level); found && !repeated {
			levels = slices.Insert(levels, at, level)
			names = slices.Insert(names, at, name)
		}
	}
	if !slices.Equal(levels, f.levels) {
		f.levels = levels
	}
	return names
}

func (f *fromPlugin) read(answer *plugin.Answer) (*external.Forecasts, error) {
	names := f.quantileNames(answer)
	if len(names) == 1 || len(names) > external.MostLevels {
		return nil, fmt.Errorf("it gave %d quantiles: give from 2 to %d, or none", len(names), external.MostLevels)
	}
	forecasts := &external.Forecasts{Levels: f.levels}
	for _, row := range answer.Rows {
		forecasts.Grow(row.Time, len(f.horizons))
	}
	for h, horizon := range f.horizons {
		means := f.column(answer, "mean", horizon)
		if means == nil && names == nil {
			return nil, fmt.Errorf("its answer has no column of numbers called mean_%d, or mean for a single horizon: "+
				"it has %q", horizon, answer.Names)
		}
		for i, mean := range means {
			forecasts.Means[i*len(f.horizons)+h] = mean
		}
		for i, variance := range f.column(answer, "variance", horizon) {
			forecasts.Variances[i*len(f.horizons)+h] = variance
		}
		for level, name := range names {
			for i, value := range f.column(answer, name, horizon) {
				forecasts.Quantiles[(i*len(f.horizons)+h)*len(names)+level] = float32(value)
			}
		}
	}
	for at := range forecasts.Means {
		if err := forecasts.Check(at); err != nil {
			return nil, fmt.Errorf("at the bar %s, %w", market.Stamp(forecasts.Times[at/len(f.horizons)]), err)
		}
	}
	return forecasts, nil
}

func (f *fromPlugin) Save() ([]byte, error) { return save(&f.session.Tape) }

func (*fromPlugin) Close() {}
