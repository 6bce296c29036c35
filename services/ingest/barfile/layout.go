package barfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// sampleRows are looked at to find the layout, and the table must start within the first titleRows.
	sampleRows = 1000
	titleRows  = 50
	// absent is the column of a role that a table lacks.
	absent = -1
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

// A rowKind is what one row says of a series.
type rowKind int

const (
	barRows   rowKind = iota
	closeRows         // A bar of which only the close is known.
	quoteRows         // A bid and an ask.
	tradeRows
)

func (k rowKind) ticks() bool { return k == quoteRows || k == tradeRows }

// columns holds the column of each role.
type columns [roles]int

func noColumns() (c columns) {
	for r := range c {
		c[r] = absent
	}
	return c
}

// A group is the columns of one series. A wide table has several.
type group struct {
	columns
	kind rowKind
	// owner is the name that the header gives to the series, if any.
	owner string
}

// prices are the columns that a row must have.
func (g *group) prices() []int {
	switch g.kind {
	case barRows:
		return g.columns[open : closing+1]
	case quoteRows:
		return g.columns[bid : ask+1]
	default:
		return g.columns[closing : closing+1]
	}
}

// layout says where a table's values are.
type layout struct {
	shared columns
	groups []group
	header row // It has no cells if there is none.
	// start is the first row of the sample that may hold data, and width is how many cells a row has.
	start, width int
	decimal      byte
	// utc is set where the time's heading says so.
	utc bool
	// billionths is set where prices are written as whole numbers of 1e-9.
	billionths bool
}

func (l *layout) stamp(r row) (stamp, bool) {
	return parseStamp(r.at(l.shared[when]), r.at(l.shared[timeOfDay]))
}

func (l *layout) priceColumns() (all []int) {
	for i := range l.groups {
		all = append(all, l.groups[i].prices()...)
	}
	return all
}

// describe says which column is taken for what.
func (l *layout) describe(g *group) string {
	var parts []string
	for _, r := range []role{when, timeOfDay} {
		if l.shared[r] != absent {
			parts = append(parts, fmt.Sprintf("%s in column %d", r, l.shared[r]+1))
		}
	}
	for r := range timeOfDay {
		column := max(g.columns[r], l.shared[r])
		if column != absent {
			parts = append(parts, fmt.Sprintf("%s in column %d", r, column+1))
		}
	}
	return strings.Join(parts, ", ")
}

// unused lists the columns that have no role.
func (l *layout) unused() (unused []int) {
	used := map[int]bool{}
	for r := range roles {
		used[l.shared[r]] = true
		for i := range l.groups {
			used[l.groups[i].columns[r]] = true
		}
	}
	for column := range l.width {
		if !used[column] {
			unused = append(unused, column)
		}
	}
	return unused
}

// ignored names the columns that have no role, unless they are empty.
func (l *layout) ignored(rows []row) (names []string) {
	for _, column := range l.unused() {
		if l.header.at(column) != "" {
			names = append(names, l.header.at(column))
		} else if slices.ContainsFunc(rows, func(r row) bool { return r.at(column) != "" }) {
			names = append(names, fmt.Sprintf("column %d", column+1))
		}
	}
	return names
}

var (
	errNoTable = errors.New("no table of bars found: it needs a time, then open, high, low and close, " +
		"or a header that names them, a close, or bid and ask")
	errEmpty = errors.New("the file is empty")
)

// holdsNoTable reports whether an error says that there is something else than bars, rather than faulty bars.
func holdsNoTable(err error) bool { return errors.Is(err, errNoTable) || errors.Is(err, errEmpty) }

// A sample is the first rows of a table, and what is known of how it writes numbers.
type sample struct {
	rows      []row
	decimal   string // The setting.
	separator byte
}

// findLayout looks for a header that names the prices, or else for the first row of data.
func (s sample) findLayout() (*layout, error) {
	if len(s.rows) == 0 {
		return nil, errEmpty
	}
	for i, r := range s.rows[:min(len(s.rows), titleRows)] {
		groups, err := s.fullGroups(i)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		if groups != nil {
			return s.belowHeader(i, groups)
		}
		if s.startsData(i) {
			return s.fromData(i)
		}
	}
	return nil, errNoTable
}

// startsData reports whether a row has a time and a number, and is no title that merely mentions a date.
func (s sample) startsData(at int) bool {
	r := s.rows[at]
	likeNext := at+1 == len(s.rows) || len(s.rows[at+1].cells) == len(r.cells)
	if len(r.cells) < 2 || !likeNext && len(r.cells) < 5 {
		return false
	}
	timed := slices.IndexFunc(r.cells, isTime)
	if timed < 0 {
		return false
	}
	return slices.ContainsFunc(r.cells[:timed], isNumber) || slices.ContainsFunc(r.cells[timed+1:], isNumber)
}

// fromData finds the layout of a table that starts at a row, where no header above names all four prices.
func (s sample) fromData(start int) (*layout, error) {
	const mostHeaderRows = 3
	for i := max(start-mostHeaderRows, 0); i < start; i++ {
		if len(s.rows[i].cells) < len(s.rows[start].cells)-1 || len(s.rows[i].cells) < 2 {
			continue
		}
		groups, err := s.closeGroups(i)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", s.rows[i].line, err)
		}
		if groups != nil {
			return s.belowHeader(i, groups)
		}
	}
	if start == 0 || !namesColumns(s.rows[start-1], len(s.rows[start].cells)) {
		return s.fromShape(start)
	}
	header := s.rows[start-1]
	if len(header.cells) == 2 && meaningsOf(header.at(1)) == nil {
		only := group{columns: noColumns(), kind: closeRows, owner: header.at(1)}
		only.columns[closing] = 1
		return s.belowHeader(start-1, []group{only})
	}
	return nil, fmt.Errorf("line %d: %w, but %.80q: call the columns so, or for the closes of several symbols "+
		"Close_AAA, Close_BBB and so on", header.line, errNoPrices, strings.Join(header.cells, ", "))
}

var errNoPrices = errors.New("the header names no open, high or low, and no close")

// namesColumns tells a header from a title, and from the numbers that programs give to columns without a name.
func namesColumns(r row, width int) bool {
	named := 0
	for _, cell := range r.cells {
		if !slices.Contains([]string{"", "v", "x", "f", "col", "column", "field", "unnamed"}, plain(cell)) {
			named++
		}
	}
	return len(r.cells) >= max(width-1, 2) && named >= max(width/2, 1) && !slices.ContainsFunc(r.cells, isNumber)
}
