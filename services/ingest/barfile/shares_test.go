package barfile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

const minuteLayout = "2006-01-02 15:04"

func at(t testing.TB, text string) int64 { return Must(time.Parse(minuteLayout, text))(t).Unix() }

func format(seconds int64, layout string) string { return time.Unix(seconds, 0).UTC().Format(layout) }

// share makes daily bars in cents from Monday, 4 January 2021, that move by about 1%.
func share(seed uint64, count int) (bars []market.Bar) {
	random := rand.New(rand.NewPCG(seed, 1))
	near := func(price, move float64) float64 { return math.Round(price*math.Exp(move)*100) / 100 }
	last := 200.0
	for i := range count {
		bar := market.Bar{Time: 1609718400 + int64(i/5*7+i%5)*secondsInDay}
		bar.Volume = float64(420 * (1 + random.IntN(90)))
		bar.Open = near(last, 0.002*random.NormFloat64())
		bar.Close = near(bar.Open, 0.01*random.NormFloat64())
		bar.High = near(max(bar.Open, bar.Close), 0.01*random.Float64())
		bar.Low = near(min(bar.Open, bar.Close), -0.01*random.Float64())
		bars = append(bars, bar)
		last = bar.Close
	}
	return bars
}

// scaled gives the bars with the prices of those from one place and before another multiplied.
func scaled(bars []market.Bar, from, until int, factor float64) []market.Bar {
	bars = slices.Clone(bars)
	for i := from; i < until; i++ {
		for _, price := range []*float64{&bars[i].Open, &bars[i].High, &bars[i].Low, &bars[i].Close} {
			*price = significant(*price*factor, 12)
		}
	}
	return bars
}

// unadjusted gives bars as they traded, where a split came before the one at a place.
func unadjusted(bars []market.Bar, place int, ratio float64) []market.Bar {
	bars = scaled(bars, 0, place, ratio)
	for i := range place {
		bars[i].Volume /= ratio
	}
	return bars
}

// csvOf writes bars with a header. Each further column has its heading first.
func csvOf(bars []market.Bar, more ...[]string) string {
	lines := []string{"Date,Open,High,Low,Close,Volume"}
	for _, b := range bars {
		lines = append(lines, fmt.Sprintf("%s,%v,%v,%v,%v,%v", format(b.Time, time.DateTime), b.Open, b.High, b.Low,
			b.Close, b.Volume))
	}
	for _, column := range more {
		for i := range lines {
			lines[i] += "," + column[i]
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// marked is a column for 120 bars, with one value at a place, and another everywhere else.
func marked(heading string, place int, there, elsewhere string) []string {
	column := slices.Repeat([]string{elsewhere}, 1+120)
	column[0] = heading
	column[place+1] = there
	return column
}

func sameBars(t testing.TB, got, want []market.Bar) {
	t.Helper()
	Equal(t, len(got), len(want))
	values := func(b market.Bar) []float64 { return []float64{b.Open, b.High, b.Low, b.Close, b.Volume} }
	for i := range want {
		nearly := func(a, b float64) bool { return math.Abs(a-b) <= 1e-7*b }
		if got[i].Time != want[i].Time || !slices.EqualFunc(values(got[i]), values(want[i]), nearly) {
			t.Fatalf("bar %d is %+v, want %+v", i, got[i], want[i])
		}
	}
}

func TestAFilesOwnColumnsSettleItsSplits(t *testing.T) {
	bars := share(1, 120)
	raw := unadjusted(bars, 60, 4)
	closes := []string{"Adj Close"}
	for _, bar := range bars {
		closes = append(closes, fmt.Sprint(bar.Close))
	}
	splits := marked("Stock Splits", 60, "4.0", "0.0")
	for name, text := range map[string]string{
		"an adjusted close":         csvOf(raw, closes),
		"a column of splits":        csvOf(raw, splits),
		"both":                      csvOf(raw, closes, splits),
		"a ratio as text":           csvOf(raw, marked("Split", 60, "4:1", "")),
		"a ratio the other way":     csvOf(raw, marked("split_factor", 60, "0.25", "1")),
		"prices that were adjusted": csvOf(bars, splits),
		"a small split":             csvOf(unadjusted(bars, 60, 1.25), marked("splitFactor", 60, "1.25", "1.0")),
		"a reverse split":           csvOf(unadjusted(bars, 60, 0.1), marked("Splits", 60, "0.1", "0")),
	} {
		t.Run(name, func(t *testing.T) { sameBars(t, readOne(t, Options{}, save(t, "X.csv", text)).bars, bars) })
	}
	asWritten := with(settings.Reading{Adjust: "none", Jumps: "real"})
	sameBars(t, readOne(t, asWritten, save(t, "X.csv", csvOf(raw, closes, splits))).bars, raw)
}

func TestAnUnexplainedSplitStopsUntilASettingSettlesIt(t *testing.T) {
	bars := share(2, 120)
	for _, ratio := range []float64{1.5, 2, 3, 7, 20, 0.5, 0.125, 0.1} {
		raw := unadjusted(bars, 60, ratio)
		path := save(t, "X.csv", csvOf(raw))
		err := refusal(t, Options{}, path)
		Fails(t, err, "line 62")
		Fails(t, err, fmt.Sprintf("--splits 2021-03-29=%v ", ratio))
		read := func(reading settings.Reading) []market.Bar { return readOne(t, with(reading), path).bars }
		sameBars(t, read(settings.Reading{Splits: map[string]float64{"2021-03-29": ratio}}), bars)
		sameBars(t, read(settings.Reading{Jumps: "split"}), bars)
		sameBars(t, read(settings.Reading{Splits: map[string]float64{"2021-03-29": 1}}), raw)
		sameBars(t, read(settings.Reading{Jumps: "real"}), raw)
		afterwards := Options{Span: settings.Span{From: settings.Time(bars[60].Time)}}
		sameBars(t, readOne(t, afterwards, path).bars, bars[60:])
	}
}

func TestCrashesStay(t *testing.T) {
	bars := share(3, 120)
	inOneDay := scaled(bars, 60, 120, 0.5)
	inOneDay[60].Open, inOneDay[60].High = bars[60].Open, bars[60].High
	halvedWildly := scaled(bars, 60, 120, 0.5)
	halvedWildly[60].High *= 1.15
	flash := slices.Clone(bars)
	flash[60].Low *= 0.65
	recovers := slices.Clone(bars)
	recovers[60].Close *= 0.7
	recovers[60].Low = recovers[60].Close
	recovers[61].Open, recovers[61].Low = recovers[60].Close, recovers[60].Close
	for name, want := range map[string][]market.Bar{
		"a gap of 20%": scaled(bars, 60, 120, 0.8), "a gap of 40%": scaled(bars, 60, 120, 0.6),
		"a takeover": scaled(bars, 60, 120, 1.5), "half in one day": inOneDay, "half, in a wild bar": halvedWildly,
		"a flash crash": flash, "a day's crash and its recovery": recovers,
	} {
		t.Run(name, func(t *testing.T) { sameBars(t, readOne(t, Options{}, save(t, "X.csv", csvOf(want))).bars, want) })
	}
}

func TestAHalvingIsRealWhereTheFileListsNoSplitForIt(t *testing.T) {
	halved := scaled(share(3, 120), 60, 120, 0.5)
	text := csvOf(halved, marked("Stock Splits", 0, "0", "0"))
	sameBars(t, readOne(t, Options{}, save(t, "X.csv", text)).bars, halved)
}

func TestBadPrintsAreLeftOut(t *testing.T) {
	bars := share(4, 120)
	for name, spoil := range map[string]func(*market.Bar){
		"a high":          func(b *market.Bar) { b.High *= 10 },
		"a low":           func(b *market.Bar) { b.Low /= 100 },
		"an open":         func(b *market.Bar) { b.Open *= 10 },
		"a close":         func(b *market.Bar) { b.Close *= 100 },
		"a close by half": func(b *market.Bar) { b.Close *= 1.6 },
		"the whole bar":   func(b *market.Bar) { *b = scaled([]market.Bar{*b}, 0, 1, 0.01)[0] },
	} {
		t.Run(name, func(t *testing.T) {
			spoilt := slices.Clone(bars)
			spoil(&spoilt[60])
			path := save(t, "X.csv", csvOf(spoilt))
			got := readOne(t, Options{}, path)
			sameBars(t, got.bars, slices.Delete(slices.Clone(bars), 60, 61))
			Contains(t, got.notes(), "bad print", "line 62")
			Equal(t, readOne(t, with(settings.Reading{Jumps: "real"}), path).Bars, 120)
		})
	}
}

func TestPricesThatAreAdjustedInPartAreRefused(t *testing.T) {
	bars := share(5, 200)
	for i := range 60 {
		bars[i].Close *= 0.96
	}
	Fails(t, refusal(t, Options{}, save(t, "X.csv", csvOf(bars))), "seem adjusted")
}

func TestASmallShareOfRowsIsSkipped(t *testing.T) {
	lines := strings.Split(csvOf(share(6, 200)), "\n")
	spoil := func(line int, values string) { lines[line-1] = lines[line-1][:len(time.DateTime)] + values }
	spoil(10, ",0,0,0,0,0")
	spoil(20, ",200,#VALUE!,200,200,1")
	spoil(30, ",200")
	got := readOne(t, Options{}, save(t, "X.csv", strings.Join(lines, "\n")))
	Equal(t, got.Counts, Counts{Skipped: 3})
	Contains(t, got.notes(), "line 10", "line 20", "line 30")

	for line := 150; line < 170; line++ {
		spoil(line, ",0,0,0,0,0")
	}
	path := save(t, "X.csv", strings.Join(lines, "\n"))
	Fails(t, refusal(t, Options{}, path), "23 of 200 rows cannot be used")
	got = readOne(t, Options{Span: settings.Span{Until: settings.Time(at(t, "2021-06-01 00:00"))}}, path)
	Equal(t, got.Last, "2021-05-31T00:00:00Z")
	Contains(t, got.notes(), "Only the rows within")
}

func TestSpreadsHaveTheirTrueScale(t *testing.T) {
	for _, c := range []struct {
		file, heading, prices, spread string
		want                          float64
	}{
		{"EURUSD", "Spread", "1.10%03d", "12", 12},
		{"EURUSD", "Spread", "1.10%03d", "12.0", 12},
		{"EURUSD", "Spread", "1.10%03d0", "12", 12},
		{"EURUSD", "Spread", "1.1%03d", "2", 20},
		{"EURUSD", "Spread", "1.10%03d", "0.00012", 12},
		{"EURUSD", "Spread", "1.10%03d", "1.2e-04", 12},
		{"EURUSD", "Spread", "1.10%03d", "12.5", 12.5},
		{"EURUSD", "Spread (pips)", "1.10%03d", "1.2", 12},
		{"USDJPY", "Spread", "150.%03d", "0.015", 15},
		{"USDJPY", "Spread", "150.%03d", "0.8", 8},
		{"XAUUSD", "Spread", "20%03d.05", "0.25", 25},
		{"DE40", "Spread", "18%03d.00", "150", 150},
		{"DE40", "Spread", "18%03d.00", "1.00", 100},
	} {
		text := "time,open,high,low,close," + c.heading + "\n"
		for i, bar := range share(1, 40) {
			prices := strings.Repeat(","+fmt.Sprintf(c.prices, i), 4)
			text += format(bar.Time, time.DateOnly) + prices + "," + c.spread + "\n"
		}
		Near(t, fmt.Sprint(c), readOne(t, Options{}, save(t, c.file+".csv", text)).bars[0].Spread, c.want, 0)
	}
	oneBar := save(t, "ACME.csv", header+"2024-01-02,120.00,120.00,120.00,120.00\n")
	Equal(t, readOne(t, with(settings.Reading{Timeframe: market.Day}), oneBar).Digits, 2)
}
