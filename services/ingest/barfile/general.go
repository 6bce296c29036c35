package barfile

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Table is a file with a header and a column of times, whatever else it holds.
type Table struct {
	// Name is its file's, and Zone is the clock that its times were on, as in a Listing.
	Name, Zone string
	// DatesOnly says that no row has a time of day.
	DatesOnly bool
	// Columns are the headings of all but the time.
	Columns []string
	// Times are in UTC, in the order of the file, and Lines say where each row stood.
	Times []int64
	Lines []int

	cells [][]string
	// decimal is the setting.
	decimal   string
	separator byte
}

// maxCells bounds a Table, which is held in memory.
const maxCells = 200_000_000

// ReadTable reads a table from any place, and in any form, that bars may come in. The tables of a folder, an archive or
// a workbook must have the same columns, and are put one after another.
func ReadTable(ctx context.Context, location string, options Options) (*Table, error) {
	if err := checkZoneSettings(options.Reading); err != nil {
		return nil, err
	}
	r := reader{Options: options, general: &Table{decimal: options.Decimal, DatesOnly: true}}
	err := r.location(ctx, location)
	if errors.Is(err, errNoTable) {
		return nil, fmt.Errorf("%s: no table found: it needs a header, and rows below it that have a time", location)
	}
	if err != nil {
		return nil, err
	}
	return r.general, nil
}

// Find gives the first column that has one of some names, or -1. Case and punctuation do not count.
func (t *Table) Find(names ...string) int {
	for _, name := range names {
		if column := findHeading(t.Columns, name); column != absent {
			return column
		}
	}
	return absent
}

// Text gives a column's cells.
func (t *Table) Text(column int) []string { return t.cells[column] }

// Symbols gives the column that names each row's symbol, or nil if there is none.
func (t *Table) Symbols() []string {
	column := t.symbolColumn()
	if column == absent {
		return nil
	}
	return t.cells[column]
}

func (t *Table) symbolColumn() int {
	return t.Find(slices.Concat(headings[symbol], []string{"instrument", "pair", "asset"})...)
}

// IsNumeric reports whether a column has a value, and over a quarter of its values are numbers.
func (t *Table) IsNumeric(column int) bool {
	filled := 0
	numbers := 0
	for _, cell := range t.cells[column] {
		if filled == sampleRows {
			break
		}
		if blank(cell) {
			continue
		}
		filled++
		if isValue(cell) {
			numbers++
		}
	}
	return 4*numbers > filled
}

// Numbers reads a column, with NaN for each blank.
func (t *Table) Numbers(column int) ([]float64, error) {
	cells := t.cells[column]
	decimal, err := t.findDecimal()
	if err != nil {
		return nil, locate(t.Name, err)
	}
	numbers := make([]float64, len(cells))
	for i, cell := range cells {
		value, ok := parseValue(cell, decimal)
		if !ok {
			return nil, fmt.Errorf("%s: line %d: %.40q in column %s is not a number",
				t.Name, t.Lines[i], cell, t.Columns[column])
		}
		numbers[i] = value
	}
	return numbers, nil
}

// findDecimal looks at rows from all over the table, since its first may be blank or whole numbers.
func (t *Table) findDecimal() (byte, error) {
	columns := make([]int, len(t.Columns))
	for column := range columns {
		columns[column] = column
	}
	var rows []row
	for i := 0; i < len(t.Times); i += 1 + len(t.Times)/sampleRows {
		sampled := row{line: t.Lines[i]}
		for _, cells := range t.cells {
			sampled.cells = append(sampled.cells, cells[i])
		}
		rows = append(rows, sampled)
	}
	return findDecimal(rows, columns, t.decimal, t.separator)
}
