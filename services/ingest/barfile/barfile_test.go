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

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
)

// A result is a series as it was read.
type result struct {
	Summary
	bars []market.Bar
}

func with(reading settings.Reading) Options { return Options{Reading: reading} }

func readAll(t testing.TB, options Options, locations ...string) (all []result, err error) {
	set, err := Open(t.Context(), locations, options)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	for _, series := range set.Series {
		r := result{Summary: series.Summary}
		for batch, err := range series.Batches() {
			r.bars = append(r.bars, Must(batch, err)(t)...)
		}
		Equal(t, len(r.bars), r.Bars)
		all = append(all, r)
	}
	return all, nil
}

// readOne reads files that must hold one series.
func readOne(t testing.TB, options Options, locations ...string) result {
	t.Helper()
	all := Must(readAll(t, options, locations...))(t)
	if len(all) != 1 {
		t.Fatalf("got the series %s, want one", outline(all))
	}
	return all[0]
}

// outline lists series with their counts of bars.
func outline(all []result) string {
	var parts []string
	for _, r := range all {
		parts = append(parts, fmt.Sprint(r.Series, " ", r.Bars))
	}
	return strings.Join(parts, ", ")
}

func (r result) notes() string { return strings.Join(r.Notes, "\n") }

func refusal(t testing.TB, options Options, locations ...string) error {
	_, err := readAll(t, options, locations...)
	return err
}

func saveIn(t testing.TB, folder, name, text string) string {
	path := filepath.Join(folder, name)
	Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func save(t testing.TB, name, text string) string { return saveIn(t, t.TempDir(), name, text) }

func gzipped(t testing.TB, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	Must(w.Write([]byte(text)))(t)
	Check(t, w.Close())
	return packed.String()
}

const header = "time,open,high,low,close\n"

// rows are flat bars at some times.
func rows(times ...string) string { return strings.Join(times, ",1,1,1,1\n") + ",1,1,1,1\n" }

func TestBadFilesAreNamed(t *testing.T) {
	two := header + rows("2024-01-01 00:00", "2024-01-01 01:00")
	for _, c := range [][2]string{
		{"", "the file is empty"},
		{header, "no bars below the header"},
		{"Dear reader,\nthis is a letter.\n", "no table of bars"},
		{"time,open,high,close\n1,2,3,4\n", "no column for low"},
		{header + "soon,1,1,1,1\n", `holds a time that can be read: line 2 has "soon"`},
		{"time,open,high,low,close,close\n", "both called close"},
		{two + "2024-01-01 02:00,1,1,-1,1\n", "line 4: price -1 is not a positive number"},
		{two + "2024-01-01 02:00,1,inf,1,1\n", "line 4: price +Inf"},
		{two + "2024-01-01 02:00,1,1,,1\n", `line 4: "" in column 4 is not a number`},
		{two + "2024-01-01 02:00,1,1,2,1\n", "line 4: the high 1 is under the low 2"},
		{two + "2024-01-01 02:00,1,1", "line 4: it has 3 cells"},
		{two + "2024-01-01 02:00,1,5,1,5,1,5", "line 4: it has 7 cells"},
		{two + rows("2024-02-30 02:00"), `line 4: "2024-02-30 02:00" is not a time`},
		{two + rows("2024-01-01 02:00Z"), "differ in whether they state a zone"},
		{two + `"2024`, "line 4: a quote is never closed"},
		{two + strings.Repeat("9", 1<<21), "line 4 is longer than the limit"},
		{two + "2024-01-01 01:00,2,2,2,2\n", "is this more than one series?"},
		{header + rows("2024-01-01"), "set --timeframe"},
		{header + rows("01/02/2024", "2/2/24"), "set --date-order"},
		{header + rows("13/2/2024", "2/14/24"), "has its day first"},
		{header + rows("2024-01-01 00:00 Mars/Olympus"), `"Mars/Olympus" is neither`},
		{"2024-01-01,5,6,9,4\n", "add a header"},
		{"2024-01-01\t1,234\t1,234\t1,234\t1,234\n", "set --decimal"},
		{"t\x00i\x00m\x00e\x00", "not text"},
		{gzipped(t, two)[:40], "cut off"},
		{gzipped(t, two+strings.Repeat("\n", 1<<25)), "unpacks to more than the limit"},
		{"PAR1 and nothing else", "damaged Parquet"},
		{"\xd0\xcf\x11\xe0", "save it as xlsx or CSV"},
		{`[[1717421400000, 1, 1, 1, 1], [17174`, "cut off"},
		{"[[1717421400000, 1, 1, 1, 1],\n[oops]]", "line 2: it is not valid JSON"},
		{`{"error": "too many requests"}`, "no table of bars"},
		{`{"t": [1717421400, 1717421460], "c": [1]}`, "c has 1 values, and t has 2"},
	} {
		err := refusal(t, Options{}, save(t, "X.csv", c[0]))
		Fails(t, err, c[1])
		Fails(t, err, "X.csv")
	}
}

func TestCleaningIsCounted(t *testing.T) {
	text := "A title\n\n" + header + rows("2024-01-03", "2024-01-01", "2024-01-01") + header +
		"2024-01-02,null,null,null,null\n2024-01-03,2,2,2,2\n2024-01-04,3,2,1,1\n" + rows("2024-01-09")
	got := readOne(t, Options{}, save(t, "X.csv", text))
	Equal(t, got.Counts, Counts{Skipped: 3, Duplicates: 1, Conflicts: 1, Repaired: 1})
	Equal(t, []float64{float64(got.Bars), got.bars[1].Close, got.bars[2].High}, []float64{4, 2, 3})
	Equal(t, fmt.Sprint(got.bars[0].Volume), fmt.Sprint(math.NaN()))
}

func TestZones(t *testing.T) {
	mt5 := settings.Reading{Timezone: "mt5"}
	tokyo := settings.Reading{Timezone: "Asia/Tokyo"}
	berlin := settings.Reading{Timezone: "Europe/Berlin"}
	relabelled := settings.Reading{Timezone: "Asia/Tokyo", Relabel: true}
	const repeated = "10-26T23 10-27T00 10-27T01 10-27T02"
	for _, c := range []struct {
		settings.Reading
		times, want string
	}{
		// New York moves its clocks on 10 March, and Europe not until the 31st.
		{mt5, "2024-03-08 23:00,2024-03-11 00:00", "03-08T21 03-10T21"},
		{mt5, "2024-01-02 00:00Z,2024-01-02 01:00Z", "01-01T22 01-01T23"},
		{tokyo, "2024-01-02 00:00Z,2024-01-02 01:00Z", "01-02T00 01-02T01"},
		{relabelled, "2024-01-02 09:00Z,2024-01-02 10:00Z", "01-02T00 01-02T01"},
		{berlin, "2024-10-27 01:00,2024-10-27 02:00,2024-10-27 02:00,2024-10-27 03:00", repeated},
		{berlin, "2024-10-27 03:00,2024-10-27 02:00,2024-10-27 02:00,2024-10-27 01:00", repeated},
		{tokyo, "20241027 01:00 MET,20241027 02:00 MET,20241027 02:00 MET,20241027 03:00 MET", repeated},
		{
			settings.Reading{Timezone: "mt5", Timeframe: market.Day},
			"2024-01-02 00:00,2024-01-02 23:00,2024-01-03 05:00", "01-01T22 01-02T22",
		},
	} {
		var got []string
		path := save(t, "X.csv", header+rows(strings.Split(c.times, ",")...))
		for _, bar := range readOne(t, with(c.Reading), path).bars {
			got = append(got, market.Stamp(bar.Time)[5:13])
		}
		Equal(t, strings.Join(got, " "), c.want)
	}
	skipped := save(t, "X.csv", header+rows("2024-03-31 01:00", "2024-03-31 02:00"))
	Fails(t, refusal(t, with(berlin), skipped), "line 3: the clocks of Europe/Berlin skip")
}

func TestEveryContainerGivesTheSameBars(t *testing.T) {
	bars := simulate.Market{Bars: 300, Seed: 2}.Generate()
	whole := string(simulate.CSV(bars))
	folder := filepath.Join(t.TempDir(), "EURUSD")
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range map[string]string{
		"2021-02.csv":    string(simulate.CSV(bars[:200])),
		"2021-01.csv.gz": gzipped(t, string(simulate.CSV(bars[150:]))),
		"notes.txt":      "none",
		"about.json":     `{"source": "a broker"}`,
	} {
		saveIn(t, folder, name, text)
		Must(Must(archive.Create(name))(t).Write([]byte(text)))(t)
	}
	Check(t, archive.Close())
	same := func(t *testing.T, options Options, location string) {
		got := readOne(t, options, location)
		Equal(t, got.String(), "EURUSD:H1")
		Equal(t, got.bars, bars)
	}
	same(t, Options{}, folder)
	same(t, Options{}, filepath.Join(folder, "2021-*"))
	same(t, Options{}, save(t, "eurusd.zip", packed.String()))
	same(t, Options{}, save(t, "my EUR_USD data", gzipped(t, whole)))
	t.Run("S3", func(t *testing.T) {
		options := Options{S3: settings.S3Settings{S3Endpoint: servers.StartS3(t, "bars")}}
		bucket := Must(store.Open(t.Context(), "s3://bars", options.S3))(t)
		Check(t, bucket.Put(t.Context(), "a/EURUSD60.csv", []byte(whole)))
		same(t, options, "s3://bars/a/EURUSD60.csv")
		Fails(t, refusal(t, options, "s3://bars/none.csv"), "does not exist")
	})
}

func BenchmarkRead(b *testing.B) {
	const count = 500000
	path := save(b, "X.csv", string(simulate.CSV(simulate.Market{Bars: count, Seed: 1}.Generate())))
	for b.Loop() {
		Must(Open(b.Context(), []string{path}, Options{}))(b).Close()
	}
	b.ReportMetric(count*float64(b.N)/b.Elapsed().Seconds(), "bars/s")
}
