package external

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// A match is a row of a file, and the bar of its series that it names.
type match struct{ row, bar int }

// match gives each series its rows in order of time, and an audit that counts the rows that are left over.
func (f *File) match(series []Bars) ([][]match, Audit, error) {
	seriesOf, err := f.seriesOfRows(series)
	if err != nil {
		return nil, Audit{}, err
	}
	times := f.Times
	matches, audit := f.matchTimes(times, series, seriesOf)
	// A label of UTC is believed, which cannot bring a row earlier, unless the bars' gaps show it to be false.
	if f.Relabelled != nil {
		remark := " calls its times UTC, and that is believed. If they are on the broker's clock, leave the label out."
		other, otherAudit := f.matchTimes(f.Relabelled, series, seriesOf)
		if otherAudit.Unmatched == 0 && audit.Unmatched > otherAudit.Rows/200 {
			times = f.Relabelled
			matches = other
			audit = otherAudit
			remark = " calls its times UTC, but they fit the bars only on the broker's clock, and are read on that."
		}
		audit.Remarks = append(audit.Remarks, f.Name+remark)
	}
	if err := f.checkClock(matches, series, seriesOf); err != nil {
		return nil, audit, err
	}
	if audit.Unmatched == audit.Rows {
		return nil, audit, f.explainNoMatch(series)
	}
	if remark := f.describeGrid(matches, series); remark != "" {
		audit.Remarks = append(audit.Remarks, remark)
	}
	f.auditClock(&audit, times, series, seriesOf)
	return matches, audit, nil
}

func (f *File) matchTimes(times []int64, series []Bars, seriesOf []int) ([][]match, Audit) {
	matches := make([][]match, len(series))
	audit := Audit{File: f.Name, Rows: len(times)}
	for row, time := range times {
		at := seriesOf[row]
		bar := -1
		if at >= 0 {
			bar = series[at].find(time, f.DatesOnly)
		}
		if bar < 0 {
			audit.countUnmatched(f.Lines[row], time)
			continue
		}
		matches[at] = append(matches[at], match{row, bar})
	}
	for _, rows := range matches {
		slices.SortStableFunc(rows, func(a, b match) int { return cmp.Compare(a.bar, b.bar) })
	}
	return matches, audit
}

// find gives the place of the bar that a row's time names, or -1. A date names the last bar of its day, since the row
// may have seen that day's close. A daily bar's day may begin some hours after that of UTC.
func (b *Bars) find(time int64, isDate bool) int {
	span := int64(1)
	if isDate && b.history.Timeframe < market.Day {
		span = int64(market.Day)
	} else if isDate {
		span = int64(market.Day) / 2
	}
	later, _ := slices.BinarySearch(b.times, time+span)
	if later == 0 || b.times[later-1] < time {
		return -1
	}
	return later - 1
}

// describeGrid says so if the rows seem to come from longer bars than the run's.
func (f *File) describeGrid(matches [][]match, series []Bars) string {
	const leastRows = 20
	for i, rows := range matches {
		bars := &series[i]
		if f.DatesOnly && bars.history.Timeframe < market.Day {
			return f.Name + " has dates with no time of day, so each row counts from the last bar of its day."
		}
		for _, grid := range []market.Timeframe{market.Day, 4 * market.Hour, market.Hour, 5 * market.Minute} {
			offGrid := func(m match) bool { return bars.times[m.bar]%int64(grid) != 0 }
			if grid > bars.history.Timeframe && len(rows) >= leastRows && !slices.ContainsFunc(rows, offGrid) {
				return fmt.Sprintf("Every row of %s lies at the opening of a bar of %s. If the rows were made from "+
					"such bars, they look ahead: run with --timeframe %[2]s.", f.Name, grid)
			}
		}
	}
	return ""
}

// A seriesName is a symbol and a timeframe as a file spells them. Either is empty if the file has no column for it.
type seriesName struct{ symbol, timeframe string }

// seriesOfRows gives the place of each row's series, or -1.
func (f *File) seriesOfRows(series []Bars) ([]int, error) {
	symbols := f.Symbols()
	var timeframes []string
	if column := f.Find("timeframe"); column >= 0 {
		timeframes = f.Text(column)
	}
	spell := speller(symbols, series)
	places := map[seriesName]int{}
	for i := range series {
		name := seriesName{symbol: spell(series[i].history.Symbol)}
		if timeframes != nil {
			name.timeframe = series[i].history.Timeframe.String()
		}
		if other, taken := places[name]; taken {
			return nil, fmt.Errorf("%s does not say which rows are for %s and which for %s: "+
				"give it a column symbol, and for one symbol's several timeframes a column timeframe",
				f.Name, series[other].history.Series, series[i].history.Series)
		}
		places[name] = i
	}
	seriesOf := make([]int, len(f.Times))
	for row := range seriesOf {
		var name seriesName
		if symbols != nil {
			name.symbol = PlainSymbol(symbols[row])
		}
		if timeframes != nil {
			name.timeframe = strings.ToUpper(timeframes[row])
		}
		place, found := places[name]
		if !found {
			place = -1
		}
		seriesOf[row] = place
	}
	return seriesOf, nil
}

// speller gives a function from a series' symbol to its plain spelling in a file's column. The bars of ETH-USD.csv are
// called ETHUSD, so a symbol that the column lacks is looked for as a pair, among those that are no other series'.
func speller(column []string, series []Bars) func(symbol string) string {
	if column == nil {
		return func(string) string { return "" }
	}
	written := map[string]string{}
	for _, symbol := range slices.Compact(slices.Clone(column)) {
		written[PlainSymbol(symbol)] = symbol
	}
	spare := maps.Clone(written)
	for i := range series {
		delete(spare, PlainSymbol(series[i].history.Symbol))
	}
	return func(symbol string) string {
		if _, found := written[PlainSymbol(symbol)]; found {
			return PlainSymbol(symbol)
		}
		for _, plain := range slices.Sorted(maps.Keys(spare)) {
			if trading.SamePair(spare[plain], symbol) {
				return plain
			}
		}
		return PlainSymbol(symbol)
	}
}

// separators may stand in a symbol or not. The apostrophe is the one that keeps a spreadsheet from seeing a formula.
var separators = strings.NewReplacer("/", "", "_", "", "'", "")

// PlainSymbol is the same for the usual spellings of one symbol.
func PlainSymbol(symbol string) string { return strings.ToUpper(separators.Replace(symbol)) }

func (f *File) explainNoMatch(series []Bars) error {
	if len(f.Times) == 0 {
		return fmt.Errorf("%s has no rows", f.Name)
	}
	first := market.Stamp(f.Times[0])
	if symbols := f.Symbols(); symbols != nil {
		first = fmt.Sprintf("%q at %s", symbols[0], first)
	}
	history := series[0].history
	return fmt.Errorf("no row of %s matches a bar: the first is for %s, and %s runs from %s to %s. A row has the "+
		"symbol and the opening time of the last closed bar that it saw, written as in the file of bars",
		f.Name, first, history.Series, market.Stamp(history.First()), market.Stamp(history.Last()))
}
