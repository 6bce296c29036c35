package extra

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/wire"
)

// Column is the one that carries a bar's outside values on the bus.
const Column = "outside"

// Width counts the values that travel with each bar. They come in the order of the sources: one for each column, a
// close and a range for another series, and for each column of a calendar its sums over settings.CalendarChannels.
func Width(sources []settings.Source) (width int) {
	for _, source := range sources {
		switch source.Kind {
		case settings.OtherSeries:
			width += 2
		case settings.KnownAhead:
			width += (len(source.Columns) + 1) * len(settings.CalendarChannels)
		default:
			width += len(source.Columns)
		}
	}
	return width
}

// A Sampler finds the outside values of one series' bars, among those that were stored at its last Refresh.
type Sampler struct {
	*Sources
	series market.Series
	own    view
	// columns has the points of each source's columns.
	columns [][]market.Points
	// ownEvents says which columns of the calendar concern the series.
	ownEvents []bool
}

// Sampler reads nothing yet.
func (s *Sources) Sampler(series market.Series) *Sampler {
	sampler := &Sampler{Sources: s, series: series, columns: make([][]market.Points, len(s.settings.Sources))}
	for _, source := range s.settings.Sources {
		if source.Kind != settings.KnownAhead {
			continue
		}
		for _, column := range source.Columns {
			sampler.ownEvents = append(sampler.ownEvents, concerns(column, series.Symbol))
		}
	}
	return sampler
}

// concerns reports whether a word of a column's name is in a symbol, as usd of events_usd is in EURUSD.
func concerns(column, symbol string) bool {
	const shortestWord = 3
	words := strings.FieldsFunc(strings.ToUpper(column), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return len(word) >= shortestWord && strings.Contains(strings.ToUpper(symbol), word)
	})
}

// Schema is that of the series' bars on the bus. Writing a bar finds its outside values.
func (s *Sampler) Schema() wire.Schema[market.Bar] {
	width := Width(s.settings.Sources)
	if width == 0 {
		return wire.Bars
	}
	var values []float64
	return append(slices.Clip(wire.Bars), wire.List(Column, width, func(bar *market.Bar) *[]float64 {
		values = s.At(bar.Time, values[:0])
		return &values
	}))
}

// Refresh reads what has been stored since the last time.
func (s *Sampler) Refresh(ctx context.Context) error {
	for place, source := range s.settings.Sources {
		values, err := s.read(ctx, place)
		if err != nil {
			return err
		}
		if len(values) == 0 {
			return fault.Permanent(fmt.Errorf("the store has lost the outside inputs of %s: %s %s",
				s.series, source.Kind, source.Name))
		}
		names := source.Columns
		if source.Kind == settings.OtherSeries {
			names = []string{closeColumn, rangeColumn}
		}
		s.columns[place] = s.columns[place][:0]
		for _, name := range names {
			points, found := values[ForSymbol(name, s.series.Symbol)]
			if !found {
				points = values[name]
			}
			s.columns[place] = append(s.columns[place], points)
		}
	}
	return nil
}

func (s *Sampler) read(ctx context.Context, place int) (market.Values, error) {
	source := s.settings.Sources[place]
	if source.Kind != settings.OwnColumns {
		return s.Read(ctx, place)
	}
	err := s.own.refresh(ctx, Of(s.store, source, s.series))
	return s.own.values, err
}

// Awaited gives another series that may yet bring a bar which closes by some time, if there is one.
func (s *Sampler) Awaited(closes int64) (market.Series, bool) {
	for place, source := range s.settings.Sources {
		other, err := market.ParseSeries(source.Name)
		if source.Kind != settings.OtherSeries || source.Digest != "" || err != nil {
			continue
		}
		points := s.columns[place][0]
		if other.Closes(points[len(points)-1].Time+1) <= closes {
			return other, true
		}
	}
	return market.Series{}, false
}

// At appends the outside values of the bar that opened at a time. One that is not known is NaN.
func (s *Sampler) At(opened int64, values []float64) []float64 {
	closes := s.series.Closes(opened)
	for place, source := range s.settings.Sources {
		from := int64(math.MinInt64)
		switch source.Kind {
		case settings.KnownAhead:
			values = s.sumCalendar(s.columns[place], opened, values)
			continue
		case settings.OwnColumns:
			from = opened
		}
		for _, points := range s.columns[place] {
			values = append(values, points.Last(from, closes))
		}
	}
	return values
}

// sumCalendar appends each column's sum over the bar itself, and over three horizons from its close by the clock.
func (s *Sampler) sumCalendar(columns []market.Points, opened int64, values []float64) []float64 {
	closes := s.series.Closes(opened)
	horizons := s.settings.Horizons
	var ends [len(settings.CalendarChannels)]int64
	var own [len(ends)]float64
	ends[0] = closes
	for i, horizon := range [...]int{horizons[0], horizons[len(horizons)/2], horizons[len(horizons)-1]} {
		ends[1+i] = closes + int64(horizon)*int64(s.series.Timeframe)
	}
	for column, points := range columns {
		next := points.Before(opened)
		sum := 0.0
		for window, end := range ends {
			for ; next < len(points) && points[next].Time < end; next++ {
				sum += points[next].Value
			}
			values = append(values, sum)
			if s.ownEvents[column] {
				own[window] += sum
			}
			if window == 0 {
				sum = 0 // The horizons all start at the close.
			}
		}
	}
	return append(values, own[:]...)
}

// Columns lists the columns of some values, whichever symbols they hold for.
func Columns(values market.Values) (columns []string) {
	for name := range values {
		column, _, _ := strings.Cut(name, symbolMark)
		columns = append(columns, column)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Covers reports whether some values have a column that holds for a symbol.
func Covers(values market.Values, symbol string) bool {
	return slices.ContainsFunc(Columns(values), func(column string) bool {
		return values[column] != nil || values[ForSymbol(column, symbol)] != nil
	})
}
