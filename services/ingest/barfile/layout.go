package barfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	// sampleRows are looked at to find the layout, and the table must start within the first titleRows.
	sampleRows = 1000
	titleRows  = 50
)

type row struct {
	cells []string
	line  int
}

// at is empty for a column that the row or the layout lacks.
func (r row) at(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

type role int

const (
	open role = iota
	high
	low
	closing
	bid
	ask
	volume
	spread
	symbol
	clock // a time of day that goes with the date
	when
	roles
)

// names holds what each role's column may be called, the best first, in lower case and letters only.
var names = [roles][]string{
	open: {"open", "o", "openprice", "opening", "bidopen", "openbid", "bido"}, high: {"high", "h", "highprice", "max", "bidhigh", "highbid", "bidh"},
	low:     {"low", "l", "lowprice", "min", "bidlow", "lowbid", "bidl"},
	closing: {"close", "c", "closeprice", "closing", "closelast", "bidclose", "closebid", "bidc", "last", "price"},
	bid:     {"bid", "bidprice"}, ask: {"ask", "askprice"},
	volume: {"tickvolume", "tickvol", "volume", "vol", "v", "realvolume"}, spread: {"spread"}, symbol: {"symbol", "ticker"},
	clock: {"time", "hour"},
	when: {
		"opentime", "timestamp", "datetime", "unix", "unixtimestamp", "time", "gmttime", "timeutc", "utc", "localtime", "ts", "t",
		"date", "day", "dtyyyymmdd",
	},
}

// layout says where a table's values are.
type layout struct {
	columns [roles]int // -1 where there is none
	header  []string   // nil if there is none
	// start is the first row of the sample that may hold data, and width is how many cells a row has.
	start, width int
	decimal      byte
	// utc is set where the time's heading says so.
	utc bool
}

func (l *layout) ticks() bool { return l.columns[open] < 0 }

func (l *layout) prices() []int {
	if l.ticks() {
		return l.columns[bid : ask+1]
	}
	return l.columns[open : closing+1]
}

func (l *layout) stamp(r row) (stamp, bool) {
	return parseStamp(r.at(l.columns[when]), r.at(l.columns[clock]))
}

func (l *layout) String() string {
	var parts []string
	for _, r := range []role{when, clock, open, high, low, closing, bid, ask, volume, spread} {
		name := map[role]string{when: "time", clock: "time of day", volume: "volume"}[r]
		if name == "" {
			name = names[r][0]
		}
		if column := l.columns[r]; column >= 0 {
			parts = append(parts, fmt.Sprintf("%s in column %d", name, column+1))
		}
	}
	return strings.Join(parts, ", ")
}

var errNoTable = errors.New("no table of bars found: it needs a time, then open, high, low and close, or a header that names them or bid and ask")

func findLayout(sample []row, decimal string, separator byte) (*layout, error) {
	if len(sample) == 0 {
		return nil, errors.New("the file is empty")
	}
	for i, r := range sample[:min(len(sample), titleRows)] {
		l, err := fromHeader(r, sample[i+1:])
		if l != nil {
			l.start += i + 1
		} else if l = fromShape(r); l != nil {
			l.start = i
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		if l == nil {
			continue
		}
		if l.decimal, err = findDecimal(sample[l.start:], l.prices(), decimal, separator); err != nil {
			return nil, err
		}
		if l.header == nil && !l.ordered(sample[l.start:]) {
			return nil, errors.New("the columns after the time behave neither as open, high, low and close nor as bid and ask: add a header that names them")
		}
		return l, nil
	}
	return nil, errNoTable
}

func plain(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

// named lists the columns that could play a role, the best first. A heading may end in a unit: "Open (USD)", "Volume BTC".
func named(header []string, r role) (columns []int) {
	for _, withUnit := range []bool{false, true} {
		for _, name := range names[r] {
			for i, heading := range header {
				first, unit, _ := strings.Cut(heading, " ")
				isUnit := unit != "" && (unit[0] == '(' || unit[0] == '[' || r == volume && plain(unit) != "ma")
				if !withUnit && plain(heading) == name || withUnit && isUnit && plain(first) == name {
					columns = append(columns, i)
				}
			}
		}
	}
	return columns
}

// fromHeader gives neither a layout nor an error if the row is no header.
func fromHeader(header row, below []row) (*layout, error) {
	l := &layout{header: header.cells, width: len(header.cells)}
	var missing []string
	for r := range roles {
		columns := append(named(header.cells, r), -1, -1)
		if l.columns[r] = columns[0]; r <= closing && columns[0] < 0 {
			missing = append(missing, names[r][0])
		} else if r <= ask && columns[1] >= 0 && plain(header.at(columns[0])) == plain(header.at(columns[1])) {
			return nil, fmt.Errorf("columns %d and %d are both called %s: keep one series in a file", columns[0]+1, columns[1]+1, names[r][0])
		}
	}
	switch {
	case len(missing) == 0:
		l.columns[bid], l.columns[ask] = -1, -1
	case l.columns[bid] >= 0 && l.columns[ask] >= 0:
		for _, r := range []role{open, high, low, closing, volume, spread} {
			l.columns[r] = -1
		}
	case len(missing) <= 2 || len(missing) == 3 && l.columns[when] >= 0:
		return nil, fmt.Errorf("the header has no column for %s", strings.Join(missing, ", "))
	default:
		return nil, nil
	}

	// A time column is one that is called so and holds times, or else the first: pandas leaves its index unnamed.
	timeOfDay := l.columns[clock]
	for l.start = range min(len(below), titleRows) {
		r := below[l.start]
		for _, column := range append(named(header.cells, when), 0) {
			l.columns[when], l.columns[clock] = column, -1
			if _, ok := l.stamp(r); !ok {
				continue
			}
			if _, ok := parseStamp(r.at(column), r.at(timeOfDay)); ok && timeOfDay != column {
				l.columns[clock] = timeOfDay
			}
			heading := plain(header.at(column) + header.at(l.columns[clock]))
			l.utc = strings.Contains(heading, "utc") || strings.Contains(heading, "gmt")
			l.width = max(l.width, len(r.cells))
			return l, nil
		}
		// Only more heading may come before the data.
		if cell := r.at(l.prices()[0]); cell != "" && cell[0] >= '0' && cell[0] <= '9' {
			return nil, fmt.Errorf("no column below this header holds a time that can be read: line %d starts with %q", r.line, r.at(0))
		}
	}
	return nil, errors.New("there are no bars below the header")
}

// fromShape takes a row that is a time, then four prices and perhaps a volume, or else a bid and an
// ask. A symbol or a row number may come first, and the time of day may have its own cell.
func fromShape(r row) *layout {
	l := &layout{width: len(r.cells)}
	for i := range l.columns {
		l.columns[i] = -1
	}
	for l.columns[when] = range 2 {
		first := l.columns[when] + 1
		if l.columns[clock] = -1; isTimeOfDay(r.at(first), r.at(first+1)) {
			l.columns[clock], first = first, first+1
		}
		values, order := len(r.cells)-first, []role{open, high, low, closing, volume}
		if _, ok := l.stamp(r); !ok || values < 2 {
			continue
		}
		if values < 4 {
			order = []role{bid, ask}
		}
		for i, role := range order[:min(values, len(order))] {
			l.columns[role] = first + i
		}
		if l.columns[when] > 0 && strings.ContainsFunc(r.at(0), unicode.IsLetter) {
			l.columns[symbol] = 0
		}
		return l
	}
	return nil
}

// isTimeOfDay tells 17:00 or 170000 from a price, by the cell that follows: prices in a row are alike.
func isTimeOfDay(cell, next string) bool {
	packed := len(cell) == 6 && strings.Trim(cell, "0123456789") == ""
	return strings.Contains(cell, ":") || packed && strings.IndexAny(next+".", ".,") < 5
}

// ordered reports whether nearly every row has its greatest price second and its least third, or
// else an ask a little above its bid.
func (l *layout) ordered(rows []row) bool {
	odd := 0
	for _, r := range rows {
		var p [4]float64
		for i, column := range l.prices() {
			p[i], _ = parseNumber(r.at(column), l.decimal)
		}
		slack := 1e-3 * p[open]
		fits := p[high] >= slices.Max(p[:])-slack && p[low] <= slices.Min(p[:])+slack && p[high] >= p[low]
		if l.ticks() {
			fits = p[1] >= p[0] && p[1] < 1.01*p[0]
		}
		if !fits {
			odd++
		}
	}
	return odd*10 <= len(rows)
}
