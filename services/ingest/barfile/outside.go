package barfile

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// Outside is the values in a file of --with or --calendar.
type Outside struct {
	settings.Source
	Values market.Values
	// Zone and DatesOnly are as in a Listing.
	Zone      string
	DatesOnly bool
	// Set is the file's bars, if it holds those. Whoever reads it must close it.
	Set *Set
}

// forOutside drops the settings that describe the traded bars alone.
func (o Options) forOutside() Options {
	o.Symbol = ""
	o.Timeframe = 0
	o.Splits = nil
	o.Span = settings.Span{}
	o.Inputs = nil
	return o
}

// believeZone reads a file by the zone that it states, and by --timezone only if it states none. Overriding a label is
// for a broker's bars. It would move true times of UTC hours earlier, and so show a network their future.
func believeZone[T any](options Options, read func(Options) (T, error), statesZone func(T) bool) (T, error) {
	asWritten := options
	asWritten.Timezone = ""
	asWritten.Relabel = false
	found, err := read(asWritten)
	if err != nil || options.Timezone == "" || statesZone(found) {
		return found, err
	}
	return read(options)
}

func readOutsideTable(ctx context.Context, location string, options Options) (*Table, error) {
	read := func(options Options) (*Table, error) { return ReadTable(ctx, location, options) }
	return believeZone(options, read, func(t *Table) bool { return t.Zone != "" })
}

func readOutsideBars(ctx context.Context, location string, options Options) (*Set, error) {
	var set *Set
	read := func(options Options) (_ *Set, err error) {
		if set != nil {
			set.Close()
		}
		set, err = Open(ctx, []string{location}, options)
		return set, err
	}
	return believeZone(options, read, func(set *Set) bool {
		return slices.ContainsFunc(set.Series, func(series *Series) bool { return series.Zone != "" })
	})
}

// ReadWith reads a file that is seen as last known at each close. It gives one source for each series of bars in it, or
// else one for its table.
func ReadWith(ctx context.Context, location string, options Options) ([]Outside, error) {
	options = options.forOutside()
	table, tableErr := readOutsideTable(ctx, location, options)
	if tableErr == nil && !table.holdsBars() {
		found, err := table.outside(settings.OtherTable, location, table.knownTimes())
		return []Outside{found}, err
	}
	set, err := readOutsideBars(ctx, location, options)
	if err != nil && tableErr != nil {
		return nil, tableErr
	}
	if err != nil {
		return nil, err
	}
	var all []Outside
	for _, series := range set.Series {
		found := Outside{Values: market.Values{}, Zone: series.Zone, DatesOnly: series.DatesOnly, Set: set}
		found.Source = settings.Source{Kind: settings.OtherSeries, Name: series.String()}
		for bars, err := range series.Batches() {
			if err != nil {
				set.Close()
				return nil, err
			}
			found.Values.Add(extra.OfBars(series.Series, bars))
		}
		all = append(all, found)
	}
	return all, nil
}

// holdsBars reports whether a table has a close, or has no named numbers, as bars under several headers have not.
func (t *Table) holdsBars() bool {
	has := func(r role) bool {
		return slices.ContainsFunc(t.Columns, func(name string) bool {
			_, heading := cutOwner(name)
			return means(name, r) || means(heading, r)
		})
	}
	// A single letter stands for a close only beside a high, since the columns of a table may be a, b and c.
	vague := t.Find("c", "p") != absent && !has(high)
	return has(closing) && !vague || has(bid) && has(ask) || t.numeric() == nil
}

func (t *Table) numeric() (columns []int) {
	symbols := t.symbolColumn()
	for column := range t.Columns {
		if column != symbols && t.IsNumeric(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// knownTimes gives the time after which each row counts. A row with only a date is about that whole day, and one of
// several that all name the first of a month is about the months up to the next.
func (t *Table) knownTimes() []int64 {
	if !t.DatesOnly {
		return t.Times
	}
	period := market.Series{Timeframe: market.Day}
	distinct := slices.Compact(slices.Sorted(slices.Values(t.Times)))
	isMidMonth := func(moment int64) bool { return time.Unix(moment+market.MostAhead, 0).UTC().Day() != 1 }
	if len(distinct) > 1 && !slices.ContainsFunc(distinct, isMidMonth) {
		period.Timeframe = market.Timeframe(distinct[1]-distinct[0]+int64(market.Week)) / market.Month * market.Month
	}
	known := make([]int64, len(t.Times))
	for i, moment := range t.Times {
		known[i] = period.Closes(moment) - 1
	}
	return known
}

// outside gives the table's numbers, each at a time. Of rows with one time, a calendar has the sum
// and a table the last.
func (t *Table) outside(kind settings.SourceKind, location string, times []int64) (Outside, error) {
	found := Outside{Values: market.Values{}, Zone: t.Zone, DatesOnly: t.DatesOnly}
	symbols := t.Symbols()
	if len(slices.Compact(slices.Clone(symbols))) < 2 {
		symbols = nil // One symbol names what the table is about, and not the series that it is for.
	}
	for _, column := range t.numeric() {
		numbers, err := t.Numbers(column)
		if err != nil {
			return found, err
		}
		byName := map[string][]market.Point{}
		for i, value := range numbers {
			name := t.Columns[column]
			if symbols != nil {
				name = extra.ForSymbol(name, symbols[i])
			}
			if market.IsUsable(value) {
				byName[name] = append(byName[name], market.Point{Time: times[i], Value: value})
			}
		}
		for name, points := range byName {
			if kind == settings.KnownAhead {
				accumulate(points)
			}
			found.Values[name] = market.Points(nil).With(points)
		}
	}
	if len(found.Values) == 0 {
		return found, locate(location, errors.New("it has no column of numbers"))
	}
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(location), "."), ".")
	found.Source = settings.Source{Kind: kind, Name: name, Columns: extra.Columns(found.Values)}
	return found, nil
}
