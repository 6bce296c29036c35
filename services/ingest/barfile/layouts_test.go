package barfile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/simulate"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// timeCells picks a way to write times, in one cell or two.
func timeCells(random *rand.Rand) (headings []string, write func(int64) []string) {
	zone := time.UTC
	layouts := pick(random, []string{time.DateTime}, []string{"2006.01.02", "15:04"}, []string{"20060102 150405"}, []string{"02/01/2006 15:04"},
		[]string{"1/2/2006 3:04:05 PM"}, []string{"02.01.06", "15:04:05"}, []string{"Jan 2, 2006 15:04"}, []string{"02-Jan-2006 15:04"},
		[]string{time.RFC3339}, []string{"02.01.2006 15:04:05.000 GMT-0700"}, nil)
	if layouts == nil {
		unit := pick[int64](random, 1, 1e3, 1e6, 1e9)
		return []string{pick(random, "timestamp", "open_time", "time")}, func(t int64) []string { return []string{fmt.Sprint(t * unit)} }
	}
	if strings.Contains(layouts[0], "07") {
		zone = time.FixedZone("", 1800*(random.IntN(40)-20))
	}
	headings = []string{"Date", "Time"}
	if len(layouts) == 1 {
		headings = []string{pick(random, "Date", "time", "Local time", "datetime", "")}
	}
	return headings, func(t int64) (cells []string) {
		for _, layout := range layouts {
			cells = append(cells, time.Unix(t, 0).In(zone).Format(layout))
		}
		return cells
	}
}

func randomFile(t *testing.T, random *rand.Rand, bars []market.Bar) string {
	separator, marks := pick(random, ",", ";", "\t", "|"), pick(random, ".", ",", ".,", ",.", ", ", ".'")
	number := func(x float64) string {
		whole, fraction, _ := strings.Cut(strconv.FormatFloat(x, 'f', 2, 64), ".")
		if len(whole) > 3 {
			whole = whole[:len(whole)-3] + marks[1:] + whole[len(whole)-3:]
		}
		return whole + marks[:1] + fraction
	}
	headings, writeTime := timeCells(random)
	timed := len(headings)
	table := [][]string{append(headings, "Open", "High", "Low", pick(random, "Close", "Close/Last", "Last"), pick(random, "Volume", "Vol.", "tick_volume"), "Change %")}
	for _, b := range bars {
		table = append(table, append(writeTime(b.Time), number(b.Open), number(b.High), number(b.Low), number(b.Close), number(b.Volume), "n/a"))
	}
	if pick(random, true, false) {
		slices.Reverse(table[1:])
	}
	order := random.Perm(len(table[0]))
	if headless := random.IntN(4) == 0; headless || headings[0] == "" {
		slices.Sort(order)
		if headless {
			table = table[1:]
		}
	}
	dress, quoteAll, newline := pick(random, "%s", "<%s>", " %s "), random.IntN(4) == 0, pick(random, "\n", "\r\n", "\r")
	text := pick(random, "", "Exported prices"+newline+newline, "sep="+separator+newline)
	for i, row := range table {
		var cells []string
		for _, column := range order {
			cell := row[column]
			if i == 0 && row[timed] == "Open" && cell != "" {
				cell = pick(random, strings.ToUpper, strings.ToLower)(fmt.Sprintf(dress, cell))
			}
			if quoteAll || strings.Contains(cell, separator) {
				cell = `"` + cell + `"`
			}
			cells = append(cells, cell)
		}
		if text += strings.Join(cells, separator) + newline; random.IntN(50) == 0 {
			text += pick(random, "", strings.Repeat(separator, len(row)-1)) + newline
		}
	}
	return Must(pick(random, unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)).NewEncoder().String(text))(t)
}

func TestRandomLayoutsReadBack(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		bars, scale := simulate.Market{Bars: 200, Seed: seed}.Generate(), pick(random, 1e4, 1e6)
		for i := range bars {
			for _, price := range []*float64{&bars[i].Open, &bars[i].High, &bars[i].Low, &bars[i].Close} {
				*price = math.Round(*price*scale) / 100
			}
			bars[i].Spread = 0
		}
		text := randomFile(t, random, bars)
		got, err := readAll(t, Options{}, save(t, "X.csv", text))
		if err != nil || !slices.Equal(got[0].bars, bars) {
			t.Fatalf("seed %d: %v, reading %.300q", seed, err, text)
		}
	}
}
