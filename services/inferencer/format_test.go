package inferencer

import (
	"math"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/forecast/gp"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
)

func TestStoredStateOfFormat1OpensWhole(t *testing.T) {
	reference.OpensWhole[state](t, "network.1", 7)
	reference.OpensWhole[state](t, "gp.1", 2)
}

func TestAGPGoesOnFromItsStateOfFormat1(t *testing.T) {
	model := Must(forecast.Find("gp"))(t)
	setup := forecast.Setup{Settings: settings.Defaults[settings.Run]()}
	Check(t, model.Resolve(&setup.Settings.Model))
	rows := make([]market.Features, 100)
	for i, bar := range (simulate.Market{Bars: len(rows), Seed: 1}).Generate() {
		rows[i].Bar = bar
	}
	lastForecast := func(rows []market.Features) market.Forecast {
		f := Must(model.Open(t.Context(), setup))(t)
		defer f.Close()
		out := market.AppendForecasts(nil, rows, len(setup.Settings.Horizons))
		Must(f.Forecast(t.Context(), 0, rows, out))(t)
		return out[len(out)-1]
	}
	want := lastForecast(rows)
	Equal(t, want.Made, true)

	var old state
	for _, row := range rows[:99] {
		old.Logs = append(old.Logs, math.Log(row.Close))
		old.Extras = append(old.Extras, gp.NewExtras(&row.Context))
	}
	setup.Saved = Must(old.saved())(t)
	Equal(t, lastForecast(rows[99:]), want)
}
