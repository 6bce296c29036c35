package barfile

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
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
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
)

type options = settings.Reading

func read(t testing.TB, o options, locations ...string) (Summary, []market.Bar, error) {
	defaults := settings.Defaults[options]()
	if o.DateOrder == "" {
		o.DateOrder = defaults.DateOrder
	}
	if o.Decimal == "" {
		o.Decimal = defaults.Decimal
	}
	set, err := Read(t.Context(), locations, o, store.S3Settings{S3Endpoint: os.Getenv("TEST_S3")})
	if err != nil {
		return Summary{}, nil, err
	}
	defer set.Close()
	var bars []market.Bar
	for batch, err := range set.Series[0].Batches() {
		bars = append(bars, Must(batch, err)(t)...)
	}
	return set.Series[0].Summary, bars, nil
}

func mustRead(t testing.TB, o options, locations ...string) (Summary, []market.Bar) {
	t.Helper()
	summary, bars, err := read(t, o, locations...)
	Check(t, err)
	return summary, bars
}

func save(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func gzipped(t testing.TB, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	Must(w.Write([]byte(text)))(t)
	Check(t, w.Close())
	return packed.String()
}

func TestRealExports(t *testing.T) {
	folder := reference.Path(t, "data", "exports")
	for _, want := range reference.Table(t, filepath.Join(folder, "expected.tsv")) {
		t.Run(want["file"], func(t *testing.T) {
			got, _ := mustRead(t, options{}, filepath.Join(folder, want["file"]))
			Equal(t, []string{fmt.Sprint(got.Bars), got.First, got.Last}, []string{want["bars"], want["first"], want["last"]})
			for column, value := range map[string]float64{
				"open": got.FirstBar.Open, "high": got.FirstBar.High, "low": got.FirstBar.Low, "close": got.FirstBar.Close, "close_sum": got.CloseSum,
			} {
				Near(t, column, value/want.Number(t, column), 1, 1e-9)
			}
		})
	}
	archive, _ := mustRead(t, options{}, filepath.Join(folder, "HISTDATA_COM_ASCII_EURUSD_M12019.zip"))
	Equal(t, []string{archive.String(), fmt.Sprint(archive.Counts)}, []string{"EURUSD:M1", "{0 60 0 0}"})

	ticks, _ := mustRead(t, options{}, filepath.Join(folder, "dukascopy__USA500_ticks_local_time.csv"))
	Equal(t, ticks.First, "2023-09-03T22:00:00Z")
	Near(t, "the first bid, which stands after the ask", ticks.FirstBar.Open, 4515.664, 1e-9)

	// MetaTrader's own bars of the same minutes have the same prices as those made from its ticks.
	_, made := mustRead(t, options{}, filepath.Join(folder, "mt5_ticks__AUDUSD_ticks.csv"))
	_, exported := mustRead(t, options{}, filepath.Join(folder, "mt5_export_bars__AUDUSD_M1.csv"))
	Equal(t, []float64{made[0].Spread, made[3].Spread}, []float64{50, 58}) // the means of 46 and 53, and of 76 and 40
	for i, bar := range made[:18] {
		bar.Volume, bar.Spread = exported[i].Volume, exported[i].Spread
		Equal(t, bar, exported[i])
	}
}

const header = "time,open,high,low,close\n"

// rows are flat bars at some times.
func rows(times ...string) string { return strings.Join(times, ",1,1,1,1\n") + ",1,1,1,1\n" }

func TestBadFilesAreNamed(t *testing.T) {
	two := header + rows("2024-01-01 00:00", "2024-01-01 01:00")
	for text, message := range map[string]string{
		"":                                                             "the file is empty",
		header:                                                         "no bars below the header",
		"Dear reader,\nthis is a letter.\n":                            "no table of bars",
		"time,open,high,close\n1,2,3,4\n":                              "no column for low",
		two + "2024-01-01 02:00,1,1,-1,1\n":                            "line 4: price -1 is not a positive number",
		two + "2024-01-01 02:00,1,inf,1,1\n":                           "line 4: price +Inf",
		two + "2024-01-01 02:00,1,1,,1\n":                              `line 4: "" in column 4 is not a number`,
		two + "2024-01-01 02:00,1,1,2,1\n":                             "line 4: the high 1 is under the low 2",
		two + "2024-01-01 02:00,1,1":                                   "line 4: it has 3 cells",
		two + "2024-01-01 02:00,1,5,1,5,1,5":                           "line 4: it has 7 cells",
		two + rows("2024-02-30 02:00"):                                 `line 4: "2024-02-30 02:00" is not a time`,
		two + rows("2024-01-01 02:00Z"):                                "differ in whether they state a zone",
		two + `"2024`:                                                  "line 4: a quote is never closed",
		two + strings.Repeat("9", 1<<17):                               "line 4 is longer than the limit",
		two + "2024-01-01 01:00,2,2,2,2\n":                             "is this more than one series?",
		header + rows("2024-01-01"):                                    "set --timeframe",
		header + rows("01/02/2024", "2/2/24"):                          "set --date-order",
		header + rows("13/2/2024", "2/14/24"):                          "has its day first",
		"2024-01-01,5,6,9,4\n":                                         "add a header",
		"2024-01-01\t1,234\t1,234\t1,234\t1,234\n":                     "set --decimal",
		"t\x00i\x00m\x00e\x00":                                         "not text",
		gzipped(t, two)[:40]:                                           "cut off",
		gzipped(t, two+strings.Repeat("\n", 1<<25)):                    "unpacks to more than the limit",
		"PAR1 and nothing else":                                        "damaged Parquet",
		"date,symbol,o,h,l,c\n" + rows("2024-01-01,A", "2024-01-02,B"): "keep one symbol in a file",
	} {
		_, _, err := read(t, options{}, save(t, "X.csv", text))
		Fails(t, err, message)
		Fails(t, err, "X.csv")
	}
}

func TestShapesWithoutAHeader(t *testing.T) {
	for text, symbol := range map[string]string{
		"20240102,170000,1.1,1.1,1.1,1.1\n20240102,170100,1.2,1.2,1.2,1.2\n":               "X",
		"0,2024-01-02 17:00,1.1,1.1,1.1,1.1\n1,2024-01-02 17:01,1.2,1.2,1.2,1.2\n":         "X",
		"20240102 170000123,1.1,1.1001,0\n20240102 170100456,1.2,1.2001,0\n":               "X",
		"EUR/USD,20240102 17:00:00.1,1.1,1.1001\nEUR/USD,20240102 17:01:00.2,1.2,1.2001\n": "EUR/USD",
	} {
		got, _ := mustRead(t, options{}, save(t, "X.csv", text))
		Equal(t, []string{got.String(), got.First, fmt.Sprint(got.CloseSum)}, []string{symbol + ":M1", "2024-01-02T17:00:00Z", "2.3"})
	}
}

func TestCleaningIsCounted(t *testing.T) {
	text := "A title\n\n" + header + rows("2024-01-03", "2024-01-01", "2024-01-01") + header + "2024-01-02,null,null,null,null\n" +
		"2024-01-03,2,2,2,2\n2024-01-04,3,2,1,1\n" + rows("2024-01-09")
	summary, bars := mustRead(t, options{}, save(t, "X.csv", text))
	Equal(t, summary.Counts, Counts{Skipped: 3, Duplicates: 1, Conflicts: 1, Repaired: 1})
	Equal(t, []float64{float64(len(bars)), bars[1].Close, bars[2].High}, []float64{4, 1, 3})
	Equal(t, math.IsNaN(bars[0].Volume), true)
}

func TestZones(t *testing.T) {
	for _, c := range []struct {
		options
		times []string
		want  string
	}{
		// New York moves its clocks on 10 March, and Europe not until the 31st.
		{options{Timezone: "mt5"}, []string{"2024-03-08 23:00", "2024-03-11 00:00"}, "03-08T21 03-10T21"},
		{options{Timezone: "mt5"}, []string{"2024-01-02 00:00Z", "2024-01-02 01:00Z"}, "01-01T22 01-01T23"},
		{options{Timezone: "Asia/Tokyo"}, []string{"2024-01-02 00:00Z", "2024-01-02 01:00Z"}, "01-02T00 01-02T01"},
		{options{Timezone: "Asia/Tokyo", Relabel: true}, []string{"2024-01-02 09:00Z", "2024-01-02 10:00Z"}, "01-02T00 01-02T01"},
		{options{Timezone: "Europe/Berlin"}, []string{"2024-10-27 01:00", "2024-10-27 02:00", "2024-10-27 02:00", "2024-10-27 03:00"}, "10-26T23 10-27T00 10-27T01 10-27T02"},
		{options{Timezone: "Europe/Berlin"}, []string{"2024-10-27 03:00", "2024-10-27 02:00", "2024-10-27 02:00", "2024-10-27 01:00"}, "10-26T23 10-27T00 10-27T01 10-27T02"},
		{options{Timezone: "mt5", Timeframe: market.Day}, []string{"2024-01-02 00:00", "2024-01-02 23:00", "2024-01-03 05:00"}, "01-01T22 01-02T22"},
	} {
		_, bars := mustRead(t, c.options, save(t, "X.csv", header+rows(c.times...)))
		var got []string
		for _, bar := range bars {
			got = append(got, market.Stamp(bar.Time)[5:13])
		}
		Equal(t, strings.Join(got, " "), c.want)
	}
	_, _, err := read(t, options{Timezone: "Europe/Berlin"}, save(t, "X.csv", header+rows("2024-03-31 01:00", "2024-03-31 02:00")))
	Fails(t, err, "line 3: the clocks of Europe/Berlin skip")
}

func TestResampling(t *testing.T) {
	bars := simulate.Market{Bars: 48, Seed: 1}.Generate()
	path := save(t, "X.csv", string(simulate.CSV(bars)))
	_, got := mustRead(t, options{Timeframe: 2 * market.Hour}, path)
	a, b := bars[2], bars[3]
	Equal(t, len(got), 24)
	Equal(t, got[1], market.Bar{Time: a.Time, Open: a.Open, High: max(a.High, b.High), Low: min(a.Low, b.Low), Close: b.Close, Volume: a.Volume + b.Volume, Spread: 10})
	_, _, err := read(t, options{Timeframe: market.Minute}, path)
	Fails(t, err, "cannot be made M1")
}

func TestEveryContainerGivesTheSameBars(t *testing.T) {
	bars := simulate.Market{Bars: 300, Seed: 2}.Generate()
	whole, early, late := string(simulate.CSV(bars)), string(simulate.CSV(bars[:200])), string(simulate.CSV(bars[150:]))
	folder, members := filepath.Join(t.TempDir(), "EURUSD"), map[string]string{"2021-02.csv": early, "2021-01.csv.gz": gzipped(t, late), "notes.txt": "none"}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range members {
		Check(t, store.Directory(folder).Put(t.Context(), name, []byte(text)))
		Must(Must(archive.Create(name))(t).Write([]byte(text)))(t)
	}
	Check(t, archive.Close())
	same := func(t *testing.T, location string) {
		summary, got := mustRead(t, options{}, location)
		Equal(t, summary.String(), "EURUSD:H1")
		Equal(t, got, bars)
	}
	for _, location := range []string{folder, filepath.Join(folder, "2021-*"), save(t, "eurusd.zip", packed.String()), save(t, "my EUR_USD data", gzipped(t, whole))} {
		same(t, location)
	}
	t.Run("S3", func(t *testing.T) {
		t.Setenv("TEST_S3", servers.StartS3(t, "bars"))
		Check(t, Must(store.Open(t.Context(), "s3://bars", store.S3Settings{S3Endpoint: os.Getenv("TEST_S3")}))(t).Put(t.Context(), "a/EURUSD60.csv", []byte(whole)))
		same(t, "s3://bars/a/EURUSD60.csv")
		_, _, err := read(t, options{}, "s3://bars/none.csv")
		Fails(t, err, "does not exist")
	})
}

func BenchmarkRead(b *testing.B) {
	const count = 500000
	path := save(b, "X.csv", string(simulate.CSV(simulate.Market{Bars: count, Seed: 1}.Generate())))
	for b.Loop() {
		Must(Read(b.Context(), []string{path}, settings.Defaults[options](), store.S3Settings{}))(b).Close()
	}
	b.ReportMetric(count*float64(b.N)/b.Elapsed().Seconds(), "bars/s")
}
