package barfile

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A writer is one random way to write a file.
type writer struct {
	*rand.Rand
	timeHeadings []string
	timeCells    func(int64) []string
	// marks are the decimal mark, and any between groups of digits.
	marks string
	// splitHeading heads the column that tells of splits, if there are any.
	splitHeading string
}

var timeLayouts = [][]string{
	{time.DateTime}, {"2006.01.02", "15:04"}, {"20060102 150405"}, {"02/01/2006 15:04"}, {"1/2/2006 3:04:05 PM"},
	{"02.01.06", "15:04:05"}, {"Jan 2, 2006 15:04"}, {"02-Jan-2006 15:04"}, {time.RFC3339}, {time.RFC1123},
	{"02.01.2006 15:04:05.000 GMT-0700"}, {"20060102  15:04:05 Etc/UTC"}, nil,
}

func newWriter(random *rand.Rand) *writer {
	w := &writer{Rand: random, marks: pick(random, ".", ",", ".,", ",.", ", ", ".'")}
	w.splitHeading = pick(random, "", "Adj Close", "Stock Splits")
	layouts := pick(random, timeLayouts...)
	if layouts == nil {
		unit := pick[int64](random, 1, 1e3, 1e6, 1e9)
		w.timeHeadings = []string{pick(random, "timestamp", "open_time", "window_start")}
		w.timeCells = func(t int64) []string { return []string{fmt.Sprint(t * unit)} }
		return w
	}
	zone := time.UTC
	if strings.Contains(layouts[0], "07") {
		zone = time.FixedZone("", 1800*(random.IntN(40)-20))
	}
	w.timeHeadings = []string{"Date", "Time"}
	if len(layouts) == 1 {
		w.timeHeadings = []string{pick(random, "Date", "time", "Local time", "datetime", "Period", "")}
	}
	w.timeCells = func(t int64) (cells []string) {
		for _, layout := range layouts {
			cells = append(cells, time.Unix(t, 0).In(zone).Format(layout))
		}
		return cells
	}
	return w
}

func (w *writer) number(x float64) string {
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(x, 'f', 2, 64), ".")
	for at := len(whole) - 3; at > 0; at -= 3 {
		whole = whole[:at] + w.marks[1:] + whole[at:]
	}
	return whole + w.marks[:1] + fraction
}

func (w *writer) valueHeadings() []string {
	headings := []string{"Open", "High", "Low", pick(w.Rand, "Close", "Last"), pick(w.Rand, "Volume", "tick_volume")}
	if w.splitHeading != "" {
		headings = append(headings, w.splitHeading)
	}
	return headings
}

// values writes a series' cells by their times, as they traded before up to two splits.
func (w *writer) values(bars []market.Bar) map[int64][]string {
	traded := bars
	ratios := map[int]float64{}
	for i := 0; i < 2 && w.splitHeading != ""; i++ {
		place := 10 + 40*i + w.IntN(30)
		ratios[place] = pick(w.Rand, 1.0, 2, 3, 7, 10)
		traded = unadjusted(traded, place, ratios[place])
	}
	cells := map[int64][]string{}
	for i, b := range traded {
		row := []string{w.number(b.Open), w.number(b.High), w.number(b.Low), w.number(b.Close), w.number(b.Volume)}
		switch w.splitHeading {
		case "Adj Close":
			row = append(row, w.number(bars[i].Close))
		case "Stock Splits":
			row = append(row, w.number(ratios[i]))
		}
		cells[b.Time] = row
	}
	return cells
}

// table lays series out as a long table or a wide one. Its first row is the header.
func (w *writer) table(symbols []string, series [][]market.Bar, times []int64) [][]string {
	wide := len(series) > 1 && pick(w.Rand, true, false)
	headings := w.valueHeadings()
	header := slices.Clone(w.timeHeadings)
	pattern := pick(w.Rand, "%[1]s_%[2]s", "%[2]s.%[1]s", "('%[1]s', '%[2]s')")
	var values []map[int64][]string
	for i, bars := range series {
		values = append(values, w.values(bars))
		for _, heading := range headings {
			if wide {
				header = append(header, fmt.Sprintf(pattern, heading, symbols[i]))
			} else if i == 0 {
				header = append(header, heading)
			}
		}
	}
	if len(series) > 1 && !wide {
		header = append(header, pick(w.Rand, "symbol", "Ticker", "Name"))
	}
	table := [][]string{header}
	for _, moment := range times {
		row := w.timeCells(moment)
		for i, cells := range values {
			switch {
			case wide && cells[moment] == nil:
				row = append(row, make([]string, len(headings))...)
			case wide:
				row = append(row, cells[moment]...)
			case cells[moment] != nil:
				table = append(table, slices.Concat(row, cells[moment], symbols[i:i+1])[:len(header)])
			}
		}
		if wide {
			table = append(table, row)
		}
	}
	return table
}

func (w *writer) text(table [][]string) string {
	separator := pick(w.Rand, ",", ";", "\t", "|")
	newline := pick(w.Rand, "\n", "\r\n", "\r")
	quoteAll := w.IntN(4) == 0
	order := w.Perm(len(table[0]))
	if len(table[0]) == len(w.timeHeadings)+5 && w.IntN(2) == 0 { // Only the plainest table needs no header.
		slices.Sort(order)
		table = table[1:]
	}
	lines := []string{pick(w.Rand, "", "Exported prices"+newline, "sep="+separator)}
	for _, row := range table {
		var cells []string
		for _, column := range order {
			cell := row[column]
			if quoteAll || strings.Contains(cell, separator) {
				cell = `"` + cell + `"`
			}
			cells = append(cells, cell)
		}
		lines = append(lines, strings.Join(cells, separator))
		if w.IntN(50) == 0 {
			lines = append(lines, pick(w.Rand, "", strings.Repeat(separator, len(row)-1)))
		}
	}
	return strings.Join(lines, newline) + newline
}

func jsonRecords(t *testing.T, table [][]string) string {
	var records []map[string]string
	for _, row := range table[1:] {
		record := map[string]string{}
		for i, cell := range row {
			record[table[0][i]] = cell
		}
		records = append(records, record)
	}
	return string(Must(json.Marshal(records))(t))
}

// randomSeries makes some series of one timeframe, each with gaps of its own, and lists all their times.
func randomSeries(random *rand.Rand, timeframe market.Timeframe, count int) (series [][]market.Bar, times []int64) {
	times = []int64{1579478400} // Monday, 20 January 2020.
	for len(times) < 150 {
		times = append(times, market.Series{Timeframe: timeframe}.Closes(times[len(times)-1]))
	}
	for range count {
		bars := share(random.Uint64(), len(times))
		for i := range bars {
			bars[i].Time = times[i]
			bars[i].Volume *= 420 // It stays whole when it is divided by two splits.
		}
		series = append(series, slices.DeleteFunc(bars, func(market.Bar) bool { return random.IntN(8) == 0 }))
	}
	return series, times
}

func TestRandomSeriesInRandomLayoutsReadBack(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			timeframe := pick(random, market.Minute, 15*market.Minute, 4*market.Hour, market.Day, market.Week)
			symbols := []string{"AAA", "BRK-B", "C"}[:1+random.IntN(3)]
			series, times := randomSeries(random, timeframe, len(symbols))
			w := newWriter(random)
			table := w.table(symbols, series, times)
			if pick(random, true, false) {
				slices.Reverse(table[1:])
			}
			text := w.text(table)
			if random.IntN(5) == 0 {
				text = jsonRecords(t, table)
			}
			t.Logf("%.400q", text)
			encoding := pick(random, unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))
			path := save(t, "AAA.csv", Must(encoding.NewEncoder().String(text))(t))
			all := Must(readAll(t, Options{}, path))(t)
			Equal(t, len(all), len(series))
			for i, got := range all {
				Equal(t, got.Series, market.Series{Symbol: symbols[i], Timeframe: timeframe})
				sameBars(t, got.bars, series[i])
			}
		})
	}
}
