package barfile

import (
	"fmt"
	"io"
	"slices"
)

// splitFrame finds a list of column names beside a list of rows, and perhaps an index of their times.
func splitFrame(members []member) (header []string, rows []member) {
	var index []string
	for _, m := range members {
		if !m.isArray() {
			continue
		}
		switch name := plain(m.name); {
		case name == "columns" || name == "columnnames" || name == "fields":
			for heading := range m.members() {
				if heading.isArray() {
					header = append(header, fmt.Sprint(heading.cells(nil)))
				} else if heading.isScalar() {
					header = append(header, heading.text())
				}
			}
		case name == "index":
			index = m.cells(nil)
		case m.first().isArray():
			rows = slices.Collect(m.members())
		}
	}
	if rows == nil {
		return nil, nil
	}
	if len(index) == len(rows) && isTime(index[0]) {
		for i := range rows {
			rows[i].name = index[i]
		}
	}
	return header, rows
}

// isColumn reports whether a value is a list of scalars, or scalars under their times or their numbers.
func isColumn(v value) bool {
	first := v.first()
	return first.value != nil && first.isScalar() && (v.isArray() || allDigits(first.name) || isTime(first.name))
}

// columnsIn gathers the columns among some members, also within objects and within lists of one object.
func columnsIn(members []member, depth int) (found []member) {
	for _, m := range members {
		inner := m.value
		if first := m.first(); m.isArray() && first.isObject() && 2*len(first.value) > len(m.value) {
			inner = first.value
		}
		switch {
		case isColumn(inner):
			found = append(found, m)
		case inner.isObject() && depth < maxJSONDepth && !isTicker(m.name) && !isTime(inner.first().name):
			found = append(found, columnsIn(slices.Collect(inner.members()), depth+1)...)
		}
	}
	return found
}

// holdsOneSeries reports whether some columns have a close, and are not those of several tables with the same names.
func holdsOneSeries(found []member) bool {
	closes := map[string]bool{}
	for _, m := range found {
		if _, heading := cutOwner(m.name); means(m.name, closing) || means(heading, closing) {
			if closes[m.name] {
				return false
			}
			closes[m.name] = true
		}
	}
	return len(closes) > 0 && len(found) < maxColumns
}

// columns reads the columns that are as long as the first close. Keys, if they have them, are a column too.
func (s *jsonSearch) columns(src source, found []member) error {
	var header []string
	var lists [][]member
	length := 0
	for _, m := range found {
		items := slices.Collect(m.members())
		_, heading := cutOwner(m.name)
		if s.general == nil && meaningsOf(m.name) == nil && heading == "" && len(items) != length {
			continue
		}
		if lists != nil && len(items) != length {
			return fmt.Errorf("%s has %d values, and %s has %d", m.name, len(items), header[0], length)
		}
		header = append(header, m.name)
		lists = append(lists, items)
		length = len(items)
	}
	keyed := isTime(lists[0][0].name)
	if keyed {
		header = append(header, "time")
	}
	at := 0
	var cells []string
	return s.try(src, header, func() ([]string, error) {
		if at == length {
			return nil, io.EOF
		}
		cells = cells[:0]
		key := lists[0][at].name
		for i, items := range lists {
			if items[at].name != key {
				return nil, fmt.Errorf("%s has %.40q where %s has %.40q", header[i], items[at].name, header[0], key)
			}
			cells = append(cells, items[at].text())
		}
		if keyed {
			cells = append(cells, key)
		}
		at++
		return cells, s.done()
	})
}
