package barfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// table reads rows whose cells are already apart, as in Parquet or JSON. The header may be nil. Next gives the cells
// of a row, which are valid until its next call, and io.EOF after the last. Rows are numbered from 1, as lines are.
func (r *reader) table(src source, header []string, next func() ([]string, error)) error {
	number := 0
	nextRow := func() (row, error) {
		cells, err := next()
		number++
		if len(cells) > maxColumns {
			return row{}, fmt.Errorf("line %d has more than the limit of %d columns", number, maxColumns)
		}
		return row{cells, number}, err
	}
	if r.rawTable != nil {
		return r.rawTable(header, nextRow)
	}
	s := sample{decimal: r.Decimal, separator: ','}
	if header != nil {
		s.rows = append(s.rows, row{cells: header})
	}
	for size := 0; !sampleIsFull(len(s.rows), size); {
		current, err := nextRow()
		if errors.Is(err, io.EOF) {
			nextRow = func() (row, error) { return row{}, io.EOF }
			break
		}
		if err != nil {
			return err
		}
		current.cells = slices.Clone(current.cells)
		for i, cell := range current.cells {
			current.cells[i] = strings.Clone(cell)
			size += len(cell) + 1
		}
		if len(current.cells) > 0 {
			s.rows = append(s.rows, current)
		}
	}
	found, err := r.findLayout(s)
	if err != nil {
		return err
	}
	return r.parse(src, found, s, nextRow)
}

// findLayout finds that of the kind of table that is wanted.
func (r *reader) findLayout(s sample) (*layout, error) {
	if r.general != nil {
		return s.findTimed()
	}
	return s.findLayout()
}

// found grows with each table that has been read.
func (r *reader) found() int {
	if r.general != nil {
		return r.tables
	}
	return len(r.segments)
}

// marksTable reports whether a heading is one that the wanted kind of table must have.
func (r *reader) marksTable(name string) bool {
	if r.general != nil {
		return means(name, when) || strings.Contains(plain(name), "time") || strings.Contains(plain(name), "date")
	}
	_, heading := cutOwner(name)
	return means(name, closing) || means(name, bid) || means(heading, closing)
}
