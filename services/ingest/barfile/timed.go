package barfile

import (
	"fmt"
	"slices"
	"strings"
)

// findTimed finds the header of a general table, and its column of times.
func (s sample) findTimed() (*layout, error) {
	if len(s.rows) == 0 {
		return nil, errEmpty
	}
	for start := 1; start < min(len(s.rows), titleRows); start++ {
		header := s.rows[start-1]
		first := s.rows[start]
		named := len(header.cells) >= max(len(first.cells)-1, 2) && !slices.ContainsFunc(header.cells, isTime)
		if !named || !slices.ContainsFunc(first.cells, isTime) {
			continue
		}
		if above := s.rows[max(start-2, 0)]; len(above.cells) == len(header.cells) && namesTime(above) {
			header = above // The row between them gives units.
		}
		if len(header.cells) < len(first.cells) && first.cells[len(first.cells)-1] != "" {
			header.cells = slices.Insert(slices.Clone(header.cells), 0, "") // R gives its index no heading.
		}
		l := &layout{shared: noColumns(), header: header, start: start, width: len(header.cells)}
		if l.findTime(candidates(fieldsOf(header.cells)), s.rows[start:]) == nil {
			return l, nil
		}
	}
	return nil, errNoTable
}

func namesTime(r row) bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return means(cell, when) }) &&
		!slices.Contains(r.cells[1:], "") && !slices.ContainsFunc(r.cells, isTime)
}

// parseTimed adds the rows of a table to the general one.
func (r *reader) parseTimed(src source, l *layout, s sample, next func() (row, error)) error {
	t := r.general
	kept := slices.DeleteFunc(l.unused(), func(column int) bool { return l.header.at(column) == "" })
	if err := t.begin(src.name, l.header, kept); err != nil {
		return err
	}
	t.separator = s.separator
	times := timeReader{utc: l.utc}
	var stamps []stamp
	for current, err := range rowsOf(s.rows[l.start:], next) {
		if err != nil {
			return err
		}
		if l.holdsNoValues(current) {
			continue
		}
		var at stamp
		if err := l.readTimed(current, &times, &at, src.ragged); err != nil {
			return fmt.Errorf("line %d: %w", current.line, err)
		}
		if len(t.Lines)*len(kept) > maxCells {
			return fmt.Errorf("it has more than the limit of %d cells", maxCells)
		}
		stamps = append(stamps, at)
		t.Lines = append(t.Lines, current.line)
		for i, column := range kept {
			t.cells[i] = append(t.cells[i], strings.Clone(current.at(column)))
		}
	}
	clock, err := times.clock(r.Reading)
	if err != nil {
		return err
	}
	r.tables++
	t.addTimes(stamps, clock)
	return nil
}

// begin takes the columns of the first table, and refuses a later one that has others.
func (t *Table) begin(name string, header row, kept []int) error {
	var columns []string
	for _, column := range kept {
		columns = append(columns, strings.Clone(header.at(column)))
	}
	if t.Name == "" {
		t.Name = name
		t.Columns = columns
		t.cells = make([][]string, len(columns))
	}
	if !slices.Equal(columns, t.Columns) {
		return fmt.Errorf("its columns are %.80q, and those of %s are %.80q",
			strings.Join(columns, ", "), t.Name, strings.Join(t.Columns, ", "))
	}
	return nil
}

// holdsNoValues reports whether a row is empty, a comment, or the header again.
func (l *layout) holdsNoValues(r row) bool {
	if _, timed := l.stamp(r); timed {
		return false
	}
	return strings.Join(r.cells, "") == "" || strings.HasPrefix(r.at(0), "#") || slices.Equal(r.cells, l.header.cells)
}

func (l *layout) readTimed(r row, times *timeReader, at *stamp, ragged bool) error {
	tooShort := len(r.cells) < l.width && l.header.at(l.width-1) != "" && !ragged
	if tooShort || len(r.cells) > l.width && strings.Join(r.cells[l.width:], "") != "" {
		return fmt.Errorf("it has %d cells, and the table has %d", len(r.cells), l.width)
	}
	return times.read(at, r.line, r.at(l.shared[when]), r.at(l.shared[timeOfDay]))
}

// addTimes gives the last rows their times. In an hour that the clock repeats, a time is the first of its two readings
// that comes after the symbol's row before.
func (t *Table) addTimes(stamps []stamp, c clock) {
	t.Zone = c.zoneName
	symbols := row{cells: t.Symbols()}
	previous := map[string]int64{}
	for _, at := range stamps {
		wall := at.wall[c.order]
		t.DatesOnly = t.DatesOnly && !at.stated && wall%secondsInDay == 0
		moment := c.utc(at)
		if c.zone != nil {
			name := symbols.at(len(t.Times))
			early, _, _ := c.zone.instants(wall)
			if before, seen := previous[name]; seen && early > before {
				moment = early
			}
			previous[name] = moment
		}
		t.Times = append(t.Times, moment)
	}
}
