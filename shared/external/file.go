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
	// Zone is the clock that the times were on, as in a Listing.
	Zone string
	// DatesOnly says that no row has a time of day.
	DatesOnly bool
	// Relabelled is set where the file calls its times UTC, and the bars were read on a broker's clock. It has the
	// times as they would be on that clock.
	Relabelled []int64

	// Hash stands for the content. Seal sets it.
	Hash string
}

// Seal gives the file its hash.
func (f *File) Seal() {
	hash := sha256.New()
	_ = binary.Write(hash, binary.LittleEndian, f.Times) // A hash takes all that it is given.
	fmt.Fprintln(hash, f.DatesOnly, f.Relabelled != nil)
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
