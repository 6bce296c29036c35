package client_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/barcast/barcast/client"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
)

// Many series take turns on the bus, in messages of other sizes than those of one series.
func TestASeriesAmongManyHasTheForecastsThatItHasAlone(t *testing.T) {
	folder := saveSeries(t, 70, 2500)
	forecastsOf := func(location string) string {
		options := settings.Defaults[client.RunOptions]()
		options.Name = "naive"
		options.Backlog = 4
		options.Out = t.TempDir()
		Must(client.Run(t.Context(), []string{location}, options))(t)
		_, lines, _ := strings.Cut(string(Must(os.ReadFile(filepath.Join(options.Out, report.ForecastsName)))(t)), "\n")
		return lines
	}
	alone := forecastsOf(filepath.Join(folder, "S69.csv"))
	together := forecastsOf(folder)
	Equal(t, strings.Count(together, "\n"), 70*strings.Count(alone, "\n"))
	if !strings.Contains(together, alone) {
		t.Error("the forecasts of S69 differ from those that it has alone")
	}
}
