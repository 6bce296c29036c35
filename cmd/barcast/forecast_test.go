package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
)

func predictions(t *testing.T, args ...string) (all []report.Prediction) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(barcast(t, with([]string{"forecast", "--json"}, args...)...)), &all))
	return all
}

func TestAForecastIsTheOneThatALongerRunMakes(t *testing.T) {
	bars := edgeBars(2400, 1)
	last := bars[1999]
	for name, args := range map[string]string{
		"naive":   "--model naive --horizons 1,5,24",
		"gp":      "--model gp --horizons 1,3",
		"network": "--model ginar-tiny --horizons 1,2,4 --steps 50 --batch 16 --train-until 2021-03-15 --device cpu",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			asked := strings.Fields(args + " --quantiles 0.01,0.50,0.99")
			longer := run(t, with(asked, save(t, "EURUSD", bars))...)
			if name == "network" {
				asked = strings.Fields("--quantiles 0.01,0.50,0.99 --device cpu --checkpoint " + string(longer))
			}
			got := predictions(t, with(asked, save(t, "EURUSD", bars[:2000]))...)
			compared := 0
			for _, row := range reference.Table(t, longer.path(report.ForecastsName)) {
				if row.Time(t, "bar_time") != last.Time {
					continue
				}
				p := got[compared]
				compared++
				Equal(t, fmt.Sprint(p.Horizon), row["horizon"])
				Equal(t, p.TargetTime, market.Stamp(bars[1999+p.Horizon].Time))
				Equal(t, p.Close, last.Close)
				Equal(t, len(p.Quantiles), 3)
				for level, price := range p.Quantiles {
					Near(t, "quantile "+level, math.Log(price/p.Close), row.Number(t, "q_"+level), 1e-9)
				}
			}
			Equal(t, compared, len(got))
			AtLeast(t, "the count of horizons", compared, 2)
		})
	}
}

func TestAForecastComesInEveryForm(t *testing.T) {
	t.Parallel()
	bars := edgeBars(1500, 2)
	file := filepath.Join(t.TempDir(), "bars.csv")
	Check(t, os.WriteFile(file, simulate.CSV(bars), 0o600))
	above := fmt.Sprintf("%.4f", bars[len(bars)-1].Close*1.003)
	args := []string{"forecast", file, "--symbol", "=<b>", "--touch", above, "--position", "-1000"}

	all := predictions(t, args[1:]...)
	Equal(t, len(all), 24)
	for i, p := range all[1:] {
		AtLeast(t, "the chance of a touch", p.Touch[above], all[i].Touch[above])
		AtLeast(t, "the shortfall", p.ExpectedShortfall, p.ValueAtRisk)
	}
	Contains(t, barcast(t, args...), "=<b>:H1 by naive", "97.5%", "touch "+above, "99% VaR", all[23].TargetTime)

	table := Must(csv.NewReader(strings.NewReader(barcast(t, with(args, "--csv")...))).ReadAll())(t)
	Equal(t, len(table), 25)
	Equal(t, []string{table[0][6], table[1][0]}, []string{"q_0.025", "'=<b>"})
	Equal(t, table[24][6], fmt.Sprint(all[23].Quantiles["0.025"]))

	page := filepath.Join(t.TempDir(), "fan.html")
	barcast(t, with(args, "--html", page)...)
	Equal(t, string(Must(os.ReadFile(page))(t)), barcast(t, with(args, "--html")...))
	Omits(t, barcast(t, with(args, "--html")...), "=<b>")
}

func TestAForecastRefusesWhatItCannotAnswer(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(300, 3))
	refused(t, "needs a file", "forecast")
	refused(t, "between 0 and 1", "forecast", file, "--quantiles", "5,95")
	refused(t, "one symbol", "forecast", file, save(t, "GBPUSD", edgeBars(300, 4)), "--touch", "1.1")
	refused(t, "needs at least", "forecast", save(t, "EURUSD", edgeBars(30, 3)))
	refused(t, "has no bars of EURUSD:H1", "forecast", "EURUSD:H1", "--store", t.TempDir())
}

func TestARunningSystemGivesTheSameForecastAsTheFile(t *testing.T) {
	address := fmt.Sprint("127.0.0.1:", servers.FreePorts(t, 1)[0])
	t.Setenv("BARCAST_STORE", t.TempDir())
	launch(t, "serve", "all", "--listen", address, "--bus-data", t.TempDir())
	t.Setenv("BARCAST_NATS", address)
	file := save(t, "EURUSD", edgeBars(1500, 5))
	barcast(t, "replay", file, "--name", "paper", "--model", "naive", "--horizons", "1..24", "--out", t.TempDir())
	want := predictions(t, file)
	Equal(t, predictions(t, "EURUSD:H1"), want)
	Equal(t, predictions(t, "EURUSD:H1", "--run", "paper"), want)
	Equal(t, predictions(t, "--run", "paper", "--horizons", "24"), want[23:])
	refused(t, "has no series GBPUSD:H1", "forecast", "GBPUSD:H1", "--run", "paper")
	refused(t, "not at 25", "forecast", "--run", "paper", "--horizons", "25")
}
