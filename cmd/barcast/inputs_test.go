package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/internal/reference"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/wire"
)

var linearOnInputs = []string{"--model", "linear", "--horizons", "1", "--timezone", "UTC"}

func noiseBars(count int, seed uint64) []market.Bar {
	return simulate.Market{Bars: count, Seed: seed}.Generate()
}

// saveWithColumn saves bars with one more column, x.
func saveWithColumn(t *testing.T, symbol string, bars []market.Bar, x []float64) string {
	lines := strings.Split(strings.TrimSpace(string(simulate.CSV(bars))), "\n")
	lines[0] += ",x"
	for i := range bars {
		lines[i+1] += fmt.Sprint(",", x[i])
	}
	return saveText(t, symbol+".csv", strings.Join(lines, "\n")+"\n")
}

// saveTable saves a value for each bar, some seconds after it opens.
func saveTable(t *testing.T, column string, bars []market.Bar, seconds int64, values []float64) string {
	text := []byte("time," + column + "\n")
	for i, bar := range bars {
		text = fmt.Appendf(text, "%s,%v\n", market.Stamp(bar.Time+seconds), values[i])
	}
	return saveText(t, column+".csv", string(text))
}

func nextReturns(bars []market.Bar) []float64 {
	returns := make([]float64, len(bars))
	for i := range len(bars) - 1 {
		returns[i] = math.Log(bars[i+1].Close / bars[i].Close)
	}
	return returns
}

// correlation is that of a run's raw forecasts with what came.
func correlation(t *testing.T, out results) float64 {
	var means, moves []float64
	for _, row := range reference.Table(t, out.path(report.ForecastsName)) {
		if row["realized_move"] == "" {
			continue
		}
		means = append(means, row.Number(t, "raw_mean"))
		moves = append(moves, row.Number(t, "realized_move"))
	}
	if stat.Variance(means, nil) == 0 {
		return 0
	}
	return stat.Correlation(means, moves, nil)
}

func TestANetworkLearnsFromWhatIsKnownAtTheCloseAndNoMore(t *testing.T) {
	t.Parallel()
	bars := noiseBars(2400, 1)
	file := save(t, "EURUSD", bars)
	coming := nextReturns(bars)
	early := slices.Clone(bars[1:])
	for i := range early {
		early[i].Time = bars[i].Time
	}
	for name, args := range map[string][]string{
		"a column":               {saveWithColumn(t, "EURUSD", bars, coming), "--inputs", "x"},
		"a series one bar early": {file, "--with", save(t, "XAUUSD", early)},
		"a table in time":        {file, "--with", saveTable(t, "x", bars, 3599, coming)},
	} {
		AtLeast(t, "the correlation with "+name, correlation(t, run(t, with(args, linearOnInputs...)...)), 0.5)
	}
	late := []string{file, "--with", save(t, "XAUUSD", bars), "--with", saveTable(t, "x", bars, 3600, coming)}
	blind := run(t, with(late, linearOnInputs...)...)
	AtMost(t, "the correlation with what comes too late", correlation(t, blind), 0.12)
}

// outsideCase is a market with every kind of outside input. From one bar on they all depend on a seed.
type outsideCase struct {
	bars, other, gold     []market.Bar
	column, table, events []float64
}

func newOutsideCase(count, from int, seed uint64) outsideCase {
	c := outsideCase{bars: edgeBars(count, 1), other: edgeBars(count, 2), gold: edgeBars(count, 3)}
	copy(c.other[from:], edgeBars(count, 10+seed)[from:])
	copy(c.gold[from:], edgeBars(count, 20+seed)[from:])
	for i := range count {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		if i >= from {
			random = rand.New(rand.NewPCG(uint64(i), seed))
		}
		c.column = append(c.column, random.NormFloat64())
		c.table = append(c.table, random.NormFloat64())
		c.events = append(c.events, float64(random.IntN(3)))
	}
	return c
}

// files gives the arguments for the first bars. The calendar is whole, and runs a bar, which is the horizon, later.
func (c outsideCase) files(t *testing.T, count int) []string {
	return []string{
		saveWithColumn(t, "EURUSD", c.bars[:count], c.column), saveWithColumn(t, "GBPUSD", c.other[:count], c.table),
		"--inputs", "x", "--with", save(t, "XAUUSD", c.gold[:count]),
		"--with", saveTable(t, "rate", c.bars[:count], 0, c.table),
		"--calendar", saveTable(t, "events_eur", c.bars, c.bars[1].Time-c.bars[0].Time, c.events),
	}
}

// rawMeans are a run's forecasts of EURUSD from the bars that opened before a time.
func rawMeans(t *testing.T, out results, before int64) (means []float64) {
	for _, row := range reference.Table(t, out.path(report.ForecastsName)) {
		if row["symbol"] == "EURUSD" && row.Time(t, "bar_time") < before {
			means = append(means, row.Number(t, "raw_mean"))
		}
	}
	return means
}

func TestNoLaterValueOfAnyInputChangesAnEarlierForecast(t *testing.T) {
	t.Parallel()
	const count = 1200
	joint := with(linearOnInputs, "--joint")
	plain := newOutsideCase(count, count, 0)
	first := run(t, with(plain.files(t, count), joint...)...)
	random := rand.New(rand.NewPCG(1, 2))
	for seed := range uint64(3) {
		from := 900 + random.IntN(250)
		changed := run(t, with(newOutsideCase(count, from, seed+1).files(t, count), joint...)...)
		earlier := rawMeans(t, first, plain.bars[from].Time)
		AtLeast(t, "the count of earlier forecasts", len(earlier), 90)
		Equal(t, rawMeans(t, changed, plain.bars[from].Time), earlier)
		if next := plain.bars[from+1].Time; slices.Equal(rawMeans(t, changed, next), rawMeans(t, first, next)) {
			t.Errorf("the inputs of bar %d do not change its own forecast", from)
		}
	}

	files := plain.files(t, count)
	try := []string{"run", "--out", t.TempDir(), files[0], files[1]}
	refused(t, "needs --inputs x and --with files that have XAUUSD:H1,rate and a --calendar that has events_eur",
		with(try, "--checkpoint", string(first))...)
	refused(t, "need a network as --model", with(try, "--inputs", "x")...)
	refused(t, "set --timezone", with(try, "--model", "linear", "--with", files[7])...)
}

func TestARunGoesOnWhenItsInputsGrowButNotWhenTheyChange(t *testing.T) {
	t.Parallel()
	const count, short = 1000, 950
	folder := t.TempDir()
	out := results(t.TempDir())
	command := func(c outsideCase, bars int) []string {
		args := c.files(t, bars)
		for i, arg := range args {
			if filepath.IsAbs(arg) {
				args[i] = filepath.Join(folder, filepath.Base(arg))
				Check(t, os.Rename(arg, args[i]))
			}
		}
		return slices.Concat([]string{"run", "--out", string(out)}, args, linearOnInputs)
	}
	c := newOutsideCase(count, count, 0)
	barcast(t, command(c, short)...)
	before := rawMeans(t, out, math.MaxInt64)
	barcast(t, command(c, count)...)
	after := rawMeans(t, out, math.MaxInt64)
	Equal(t, len(after), len(before)+count-short)
	Equal(t, after[:len(before)], before)

	c.gold = edgeBars(count, 9)
	refused(t, "holds a run with other", command(c, count)...)
	c.events[0]++
	refused(t, "another calendar", command(c, count)...)
}

func TestARunThatFollowsItsInputsForecastsAsAReplayDoes(t *testing.T) {
	b := startSystem(t)
	const count, stored = 1003, 1000
	c := newOutsideCase(count, count, 0)
	replayed := run(t, slices.Concat(c.files(t, count), linearOnInputs, []string{"--joint"})...)
	barcast(t, slices.Concat([]string{"replay"}, c.files(t, stored), []string{
		"--checkpoint", string(replayed), "--timezone", "UTC", "--follow", "--name", "live", "--backlog", "1000",
		"--deadline", "600",
	})...)
	f := following{TB: t, bus: b, run: Must(b.Find(t.Context(), "live"))(t)}
	servers.Eventually(t, "the stored bars", func() bool { return f.status(f.topic(bus.Forecasts)).Count == stored })
	for upTo := stored + 1; upTo <= count; upTo++ {
		// The other series comes last, so the run must wait for it.
		files := c.files(t, upTo)
		barcast(t, "ingest", files[0], files[1], "--inputs", "x", "--with", files[7], "--timezone", "UTC")
		barcast(t, "ingest", files[5], "--timezone", "UTC")
	}
	stands := []string{
		"forecast", "EURUSD:H1", "GBPUSD:H1", "--checkpoint", string(replayed), "--with", "XAUUSD:H1,rate",
		"--calendar", "events_eur",
	}
	Contains(t, barcast(t, stands...), "EURUSD", "GBPUSD")

	var means []float64
	schema := wire.Calibrated(forecast.Describe(f.run.Settings.Model, 0))
	for rows, err := range bus.Read(t.Context(), b, f.topic(bus.Calibrated), schema, bus.Cursor{}, 0) {
		for _, row := range Must(rows, err)(t) {
			if row.Usable() {
				means = append(means, row.Raw[0].Mean)
			}
		}
		if len(rows) > 0 && rows[len(rows)-1].Time == c.bars[count-1].Time {
			break
		}
	}
	want := rawMeans(t, replayed, math.MaxInt64)
	Equal(t, len(means), len(want))
	for i := range want {
		Near(t, fmt.Sprint("forecast ", i), means[i], want[i], 1e-6*math.Abs(want[i]))
	}
}
