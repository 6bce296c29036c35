package barfile

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
)

// sessions gives some times of day on each of a number of weekdays.
func sessions(days int, timesOfDay string) (times []string) {
	for _, bar := range share(1, days) {
		for clock := range strings.FieldsSeq(timesOfDay) {
			times = append(times, format(bar.Time, time.DateOnly)+" "+clock)
		}
	}
	return times
}

// steps gives times that lie some months, days and minutes apart.
func steps(t *testing.T, first string, count, months, days, minutes int) (times []string) {
	for i := range count {
		next := time.Unix(at(t, first), 0).UTC().AddDate(0, i*months, i*days)
		times = append(times, next.Add(time.Duration(i*minutes)*time.Minute).Format(minuteLayout))
	}
	return times
}

func TestTheUsualGapDecides(t *testing.T) {
	var monthEnds, lastAfternoons, firstWeekdays []string
	for month := range time.Month(40) {
		first := time.Date(2020, month+1, 1, 0, 0, 0, 0, time.UTC)
		monthEnds = append(monthEnds, first.AddDate(0, 0, -1).Format(time.DateOnly))
		last := first.AddDate(0, 0, -1)
		for last.Weekday()%6 == 0 {
			last = last.AddDate(0, 0, -1)
		}
		lastAfternoons = append(lastAfternoons, last.Format(time.DateOnly)+" 16:00")
		for first.Weekday()%6 == 0 {
			first = first.AddDate(0, 0, 1)
		}
		firstWeekdays = append(firstWeekdays, first.Format(time.DateOnly))
	}
	halfDay := sessions(40, "16:00")
	halfDay[22] = strings.Replace(halfDay[22], "16:00", "13:00", 1)
	hours := steps(t, "2024-01-01 00:00", 60, 0, 0, 60)
	halfPasts := sessions(9, "09:30 10:30 11:30 12:30 13:30 14:30 15:30")
	for name, c := range map[string]struct {
		times, noBars []string
		want          string
	}{
		"a short first bar":    {times: sessions(30, "09:30 10:00 11:00 12:00 13:00 14:00 15:00"), want: "H1"},
		"a single session":     {times: sessions(1, "09:30 10:00 11:00 12:00 13:00 14:00 15:00"), want: "H1"},
		"a break for lunch":    {times: sessions(30, "09:00 10:00 11:00 12:30 13:00 14:00"), want: "H1"},
		"two bars a day":       {times: sessions(30, "09:30 13:30"), want: "H4"},
		"a half day":           {times: halfDay, want: "D1"},
		"months' ends":         {times: monthEnds, want: "MN1"},
		"last trading days":    {times: lastAfternoons, want: "MN1"},
		"first trading days":   {times: firstWeekdays, want: "MN1"},
		"months without a day": {times: []string{"2024-01", "2024-02", "2024-03"}, want: "MN1"},
		"quarters":             {times: steps(t, "2015-01-01 00:00", 20, 3, 0, 0), want: "MN3"},
		"four weeks":           {times: steps(t, "2015-01-05 00:00", 20, 0, 28, 0), want: "W4"},
		"a live hour":          {halfPasts, []string{"2021-01-14 16:00"}, "H1"},
		"a live next day":      {sessions(30, "00:00"), []string{"2021-02-15 15:42:17"}, "D1"},
		"a live week":          {steps(t, "2024-01-01 00:00", 9, 0, 7, 0), []string{"2024-03-01"}, "W1"},
		"a live month":         {steps(t, "2023-01-01 00:00", 12, 1, 0, 0), []string{"2023-12-29"}, "MN1"},
		"a stray row":          {hours, []string{"2024-01-01 10:07"}, "H1"},
	} {
		t.Run(name, func(t *testing.T) {
			got := readOne(t, Options{}, save(t, "X.csv", header+rows(slices.Concat(c.times, c.noBars)...)))
			Equal(t, got.Timeframe.String(), c.want)
			Equal(t, got.Bars, len(c.times))
			Equal(t, got.Counts, Counts{Unclosed: len(c.noBars)})
		})
	}
}

func TestTwoTimeframesInAFileAreRefused(t *testing.T) {
	times := append(sessions(50, "00:00"), steps(t, "2021-03-15 00:00", 240, 0, 0, 60)...)
	path := save(t, "X.csv", header+rows(times...))
	Fails(t, refusal(t, Options{}, path), "its bars are H1, but D1 from 2021-01-04 to 2021-03-15")
	Equal(t, readOne(t, with(settings.Reading{Timeframe: market.Day}), path).Bars, 60)
	Equal(t, readOne(t, Options{Span: settings.Span{From: settings.Time(at(t, "2021-03-15 00:00"))}}, path).Bars, 240)
}

func TestMerging(t *testing.T) {
	bars := simulate.Market{Bars: 49, Seed: 1}.Generate()
	path := save(t, "X.csv", string(simulate.CSV(bars)))
	got := readOne(t, with(settings.Reading{Timeframe: 2 * market.Hour}), path)
	a, b := bars[2], bars[3]
	Equal(t, got.Bars, 24)
	Equal(t, got.bars[1], market.Bar{
		Time: a.Time, Open: a.Open, High: max(a.High, b.High), Low: min(a.Low, b.Low), Close: b.Close,
		Volume: a.Volume + b.Volume, Spread: 10,
	})
	Contains(t, got.notes(), "the file ends before it has closed")
	Fails(t, refusal(t, with(settings.Reading{Timeframe: market.Minute}), path), "cannot be made M1")

	days := share(1, 129) // They end on 1 July.
	got = readOne(t, with(settings.Reading{Timeframe: market.Month}), save(t, "X.csv", csvOf(days)))
	Equal(t, []string{got.First, got.Last}, []string{"2021-01-01T00:00:00Z", "2021-06-01T00:00:00Z"})
	Equal(t, []float64{got.bars[1].Open, got.bars[1].Close}, []float64{days[20].Open, days[39].Close})
}

func TestALastBarThatHadNotClosedIsLeftOut(t *testing.T) {
	path := save(t, "X.csv", header+rows("2024-01-02 10:00Z", "2024-01-02 11:00Z", "2024-01-02 12:00Z"))
	for written, want := range map[string]int{"2024-01-02 12:20": 2, "2024-01-02 13:00": 3, "1980-01-01 00:00": 3} {
		Check(t, os.Chtimes(path, time.Time{}, time.Unix(at(t, written), 0)))
		got := readOne(t, Options{}, path)
		Equal(t, []int{got.Bars, got.Unclosed, len(got.Notes)}, []int{want, 3 - want, 3 - want})
	}
	flagged := "time,open,high,low,close,complete\n2024-01-02,1,1,1,1,true\n2024-01-03,1,1,1,1,true\n" +
		"2024-01-04,1,1,1,1,false\n"
	Equal(t, readOne(t, Options{}, save(t, "X.csv", flagged)).Last, "2024-01-03T00:00:00Z")
}

func TestTheLaterFormOfABarWins(t *testing.T) {
	bars := share(7, 40)
	var polled []market.Bar
	for _, bar := range bars {
		early := market.Bar{Time: bar.Time, Volume: 3}
		setPrices(&early, bar.Open)
		polled = append(polled, early, bar)
	}
	sameBars(t, readOne(t, Options{}, save(t, "X.csv", csvOf(polled))).bars, bars)

	// An old download that ends in a forming bar does not undo a newer one, whichever comes first.
	old := save(t, "X.csv", csvOf(append(slices.Clone(bars[10:20]), polled[40])))
	sameBars(t, readOne(t, Options{}, save(t, "X.csv", csvOf(bars)), old).bars, bars)

	wrong := bars[20]
	wrong.Open = wrong.Low
	corrected := slices.Insert(slices.Clone(bars), 20, wrong)
	sameBars(t, readOne(t, Options{}, save(t, "X.csv", csvOf(corrected))).bars, bars)
	slices.Reverse(corrected)
	sameBars(t, readOne(t, Options{}, save(t, "X.csv", csvOf(corrected))).bars, bars)
}
