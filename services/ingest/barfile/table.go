package barfile

import (
	"errors"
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
		return row{cells, number}, err
	}
	var sample []row
	if header != nil {
		sample = append(sample, row{cells: header})
	}
	for len(sample) < sampleRows {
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
		}
		sample = append(sample, current)
	}
	found, err := findLayout(sample, r.Decimal, ',')
	if err != nil {
		return err
	}
	return r.parse(src, found, sample, nextRow)
}
