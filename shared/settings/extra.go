package settings

import (
	"slices"
	"strings"
)

// Extra is what a network sees beside the bars of its series.
type Extra struct {
	Columns  []string `json:"inputs,omitempty" repeats:"true" help:"more columns of the bars' files that a network sees, such as funding,open_interest"`
	With     []string `json:"with,omitempty" repeats:"true" help:"files or stored series that a network sees as last known at each close, and that are not traded"`
	Calendar string   `json:"calendar,omitempty" help:"file of values that are known ahead, such as the count of releases in each hour"`
	// Sources are what a client has found in all those. They are no setting.
	Sources []Source `json:"sources,omitempty" resolved:"true"`
}

// A Source is one place that outside values come from.
type Source struct {
	Kind SourceKind `json:"kind"`
	// Name is a series', such as XAUUSD:H1, or the one that a table or a calendar is stored under.
	Name    string   `json:"name,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// Digest names a copy of its values that never changes. Without one, a run reads them as they are stored now.
	Digest string `json:"digest,omitempty"`
}

// SourceKind says how a source's values belong to bars.
type SourceKind string

// The kinds of source.
const (
	// OwnColumns are those of each series' own file.
	OwnColumns SourceKind = "inputs"
	// OtherSeries and OtherTable are seen as last known at each close.
	OtherSeries SourceKind = "series"
	OtherTable  SourceKind = "table"
	// KnownAhead is a calendar.
	KnownAhead SourceKind = "calendar"
)

// OwnEvents is the column that is added to a calendar. It sums those that name a currency of the series' symbol.
const OwnEvents = "(own)"

// These name what a network is given of a column, of another series, and of a calendar's column, in order.
var (
	ColumnChannels   = [...]string{"level", "change", "change before", "freshness"}
	SeriesChannels   = [...]string{"range", "change", "change before", "freshness"}
	CalendarChannels = [...]string{"last bar", "first horizon", "middle horizon", "last horizon"}
)

// Channels names the values that the outside inputs add to each row of features, in order. Each name is the flag, the
// column or series, and what is taken of that, with a slash between them.
func (e Extra) Channels() (names []string) {
	add := func(flag string, subjects []string, channels []string) {
		for _, subject := range subjects {
			for _, channel := range channels {
				names = append(names, flag+"/"+subject+"/"+channel)
			}
		}
	}
	for _, source := range e.Sources {
		switch source.Kind {
		case OwnColumns:
			add("inputs", source.Columns, ColumnChannels[:])
		case OtherTable:
			add("with", source.Columns, ColumnChannels[:])
		case OtherSeries:
			add("with", []string{source.Name}, SeriesChannels[:])
		case KnownAhead:
			add("calendar", append(slices.Clip(source.Columns), OwnEvents), CalendarChannels[:])
		}
	}
	return names
}

// SubjectsOf lists the columns and series that some channels take from a flag.
func SubjectsOf(channels []string, flag string) (subjects []string) {
	for _, name := range channels {
		rest, found := strings.CutPrefix(name, flag+"/")
		subject := rest[:max(strings.LastIndexByte(rest, '/'), 0)]
		if found && subject != OwnEvents {
			subjects = append(subjects, subject)
		}
	}
	return slices.Compact(subjects)
}

// DescribeChannels says what some channels need, in the words of the flags.
func DescribeChannels(channels []string) string {
	var parts []string
	for _, flag := range []struct{ name, lead string }{
		{"inputs", "--inputs "}, {"with", "--with files that have "}, {"calendar", "a --calendar that has "},
	} {
		if subjects := SubjectsOf(channels, flag.name); subjects != nil {
			parts = append(parts, flag.lead+strings.Join(subjects, ","))
		}
	}
	if parts == nil {
		return "no outside inputs"
	}
	return strings.Join(parts, " and ")
}
