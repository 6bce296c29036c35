// Package external takes a user's file of positions or of forecasts into a run. A client matches its rows to the bars,
// audits them for look-ahead, and stores them. The services read only what was stored.
package external

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// Cells are the columns of a table beside its time, as the reader of bars gives them.
type Cells interface {
	// Find is the place of the first of some names that a column has, or -1.
	Find(names ...string) int
	Text(column int) []string
	// Numbers has NaN for a blank.
	Numbers(column int) ([]float64, error)
	// Symbols is nil if no column has them.
	Symbols() []string
}

// File is a table that has been read. Its methods may be called from several goroutines.
type File struct {
	Name string
	// Header names the columns of Cells.
	Header []string
	// Times are in UTC. Lines has each row's number in the file.
	Times []int64
	Lines []int
	Cells

	// Hash stands for the content. Seal sets it.
	Hash string
}

// Seal gives the file its hash.
func (f *File) Seal() {
	hash := sha256.New()
	_ = binary.Write(hash, binary.LittleEndian, f.Times) // A hash takes all that it is given.
	for column, name := range f.Header {
		_, _ = io.WriteString(hash, name+"\x00"+strings.Join(f.Text(column), "\x00")+"\x01")
	}
	f.Hash = hex.EncodeToString(hash.Sum(nil))
}

// optional gives the numbers of the first of some columns that the file has. Without one, all are NaN.
func (f *File) optional(names ...string) ([]float64, error) {
	column := f.Find(names...)
	if column < 0 {
		return slices.Repeat([]float64{math.NaN()}, len(f.Times)), nil
	}
	return f.finite(column)
}

// finite gives a column's numbers, and refuses an infinite one.
func (f *File) finite(column int) ([]float64, error) {
	values, err := f.Numbers(column)
	if err != nil {
		return nil, err
	}
	if row := slices.IndexFunc(values, func(x float64) bool { return math.IsInf(x, 0) }); row >= 0 {
		return nil, f.errorAt(row, "%s is infinite", f.Header[column])
	}
	return values, nil
}

func (f *File) errorAt(row int, format string, args ...any) error {
	return fmt.Errorf("%s: line %d: %s", f.Name, f.Lines[row], fmt.Sprintf(format, args...))
}

// Bars is what a file is matched to: one series of a run.
type Bars struct {
	history archive.History
	times   []int64
	closes  []float64
	// surprises has the part of each bar's return that the bars before it do not foretell.
	surprises []float64
}

// LoadBars reads the bars of a run's series.
func LoadBars(ctx context.Context, s store.Store, series []archive.History) ([]Bars, error) {
	all := make([]Bars, len(series))
	for i, history := range series {
		b := &all[i]
		b.history = history
		for bars, err := range history.After(ctx, s, math.MinInt64) {
			if err != nil {
				return nil, err
			}
			for _, bar := range bars {
				b.times = append(b.times, bar.Time)
				b.closes = append(b.closes, bar.Close)
			}
		}
		b.surprises = surprises(b.closes)
	}
	return all, nil
}

// A match is a row of a file, and the bar of its series that it names.
type match struct{ row, bar int }

// match gives each series its rows in order of time, and an audit that counts the rows that are left over.
func (f *File) match(series []Bars) ([][]match, Audit, error) {
	seriesOf, err := f.seriesFinder(series)
	if err != nil {
		return nil, Audit{}, err
	}
	matches := make([][]match, len(series))
	audit := Audit{File: f.Name, Rows: len(f.Times)}
	for row, time := range f.Times {
		at := seriesOf(row)
		bar, found := 0, false
		if at >= 0 {
			bar, found = slices.BinarySearch(series[at].times, time)
		}
		if found {
			matches[at] = append(matches[at], match{row, bar})
		} else {
			audit.countUnmatched(f.Lines[row], time)
		}
	}
	if audit.Unmatched == audit.Rows {
		return nil, audit, f.explainNoMatch(series)
	}
	for _, rows := range matches {
		slices.SortStableFunc(rows, func(a, b match) int { return cmp.Compare(a.bar, b.bar) })
	}
	return matches, audit, nil
}

// seriesFinder gives a function from a row to the place of its series, or to -1.
func (f *File) seriesFinder(series []Bars) (func(row int) int, error) {
	symbols := f.Symbols()
	var timeframes []string
	if column := f.Find("timeframe"); column >= 0 {
		timeframes = f.Text(column)
	}
	type name struct{ symbol, timeframe string }
	places := map[name]int{}
	for i := range series {
		var key name
		if symbols != nil {
			key.symbol = PlainSymbol(series[i].history.Symbol)
		}
		if timeframes != nil {
			key.timeframe = series[i].history.Timeframe.String()
		}
		if other, taken := places[key]; taken {
			return nil, fmt.Errorf("%s does not say which rows are for %s and which for %s: "+
				"give it a column symbol, and for one symbol's several timeframes a column timeframe",
				f.Name, series[other].history.Series, series[i].history.Series)
		}
		places[key] = i
	}
	return func(row int) int {
		var key name
		if symbols != nil {
			key.symbol = PlainSymbol(symbols[row])
		}
		if timeframes != nil {
			key.timeframe = strings.ToUpper(timeframes[row])
		}
		if place, found := places[key]; found {
			return place
		}
		return -1
	}, nil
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

// sameCells reports whether two rows agree in some columns. A blank agrees with a blank.
func sameCells(a, b int, columns ...[]float64) bool {
	return !slices.ContainsFunc(columns, func(column []float64) bool { return cmp.Compare(column[a], column[b]) != 0 })
}

func (f *File) contradiction(earlier, later int) error {
	return f.errorAt(later, "it differs from line %d, which is for the same bar, %s: keep one of them",
		f.Lines[earlier], market.Stamp(f.Times[later]))
}

// key names what a file gave for some series. It depends on their spans, since the rows were matched to those.
func key(hash, what string, series ...archive.History) string {
	name := sha256.New()
	fmt.Fprintln(name, what)
	for _, history := range series {
		fmt.Fprintln(name, history.Series, history.Count(), history.First(), history.Last())
	}
	return fmt.Sprintf("external/%.16s/%.16x", hash, name.Sum(nil))
}
