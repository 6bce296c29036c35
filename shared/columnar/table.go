// Package columnar reads Parquet files, Feather files and Arrow streams from anyone, as rows of text.
//
// The libraries that decode these formats forgive some damage, and allocate what a damaged length asks for. So each
// piece of a file is checked before they see it. A changed value can only be noticed where the file has checksums.
package columnar

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
)

// Limits bound what a file may unpack to.
type Limits struct {
	Columns int
	// Bytes bounds each buffer, and all the cells together at eight bytes each.
	Bytes int64
}

// ErrTooLarge means that a file asks for more than its Limits.
var ErrTooLarge = errors.New("it unpacks to more than the limit for its size")

// Table gives the rows of a file in order.
type Table struct {
	// Names are those of the columns.
	Names []string

	format string
	rows   rowSource
	// cellsLeft is how many more the limits allow.
	cellsLeft int64
	text      []byte
	ends      []int
	cells     []string
}

// A rowSource is a file of one format.
type rowSource interface {
	names() []string
	// advance moves to the next row, or returns io.EOF.
	advance() error
	// appendCell writes a cell of the current row.
	appendCell(text []byte, column int) []byte
}

// Open tells the format from the first bytes, and checks the file's structure.
func Open(data *io.SectionReader, limits Limits) (_ *Table, err error) {
	t := &Table{format: "Arrow", cellsLeft: limits.Bytes / 8}
	defer t.explain(&err)
	switch string(readAt(data, 0, 4)) {
	case "PAR1":
		t.format = "Parquet"
		t.rows, err = openParquet(data, limits)
	case "ARRO":
		t.rows, err = openArrowFile(data, limits)
	default:
		t.rows, err = openArrowStream(data, limits)
	}
	if err != nil {
		return nil, err
	}
	t.Names = t.rows.names()
	if len(t.Names) > limits.Columns {
		return nil, fmt.Errorf("%w: it has more than the limit of %d columns", ErrTooLarge, limits.Columns)
	}
	t.ends = make([]int, len(t.Names))
	t.cells = make([]string, len(t.Names))
	return t, nil
}

// Next gives the cells of a row, which are valid until the next call, and io.EOF after the last. Null and nested
// values are empty. Times are in TimeLayout, and those that have a zone in ZonedLayout.
func (t *Table) Next() (_ []string, err error) {
	defer t.explain(&err)
	if err := t.rows.advance(); err != nil {
		return nil, err
	}
	t.cellsLeft -= int64(max(len(t.cells), 1))
	if t.cellsLeft < 0 {
		return nil, ErrTooLarge
	}
	t.text = t.text[:0]
	for column := range t.ends {
		t.text = t.rows.appendCell(t.text, column)
		t.ends[column] = len(t.text)
	}
	row := string(t.text)
	start := 0
	for column, end := range t.ends {
		t.cells[column] = row[start:end]
		start = end
	}
	return t.cells, nil
}

// explain turns a panic into an error, and says of an error that the file is damaged. The checks of this package
// panic, and so do the libraries at an offset outside its buffer.
func (t *Table) explain(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("%v", cause)
	}
	if *err == nil || errors.Is(*err, ErrTooLarge) {
		return
	}
	// Only a bare io.EOF is the table's end. Inside another error it means that something was cut off.
	if *err != io.EOF { //nolint:errorlint // See above.
		*err = fmt.Errorf("damaged %s file: %s", t.format, (*err).Error())
	}
}

// require panics with a cause, for explain to report, unless a condition holds.
func require(holds bool, otherwise string) {
	if !holds {
		panic(otherwise)
	}
}

// check panics at an error, for explain to report.
func check(err error) {
	if err != nil {
		panic(err.Error())
	}
}

func readAt(data *io.SectionReader, offset, length int64) []byte {
	require(offset >= 0 && length >= 0 && length <= data.Size()-offset, "it is cut off, or points outside itself")
	bytes := make([]byte, length)
	_, err := io.ReadFull(io.NewSectionReader(data, offset, length), bytes)
	check(err)
	return bytes
}

// The forms of times in cells.
const (
	TimeLayout  = "2006-01-02 15:04:05.999999999"
	ZonedLayout = TimeLayout + "Z07:00"
	clockLayout = "15:04:05.999999999"
)

// moment is a number of units after the start of 1970.
func moment(count int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC()
}

// appendTime writes a time on a zone's clock. Without a zone it stands as it was stored.
func appendTime(text []byte, t time.Time, zone *time.Location) []byte {
	if zone == nil {
		return t.AppendFormat(text, TimeLayout)
	}
	local := t.In(zone)
	if _, offset := local.Zone(); offset%60 != 0 {
		local = t // The layout cannot hold the seconds of an offset from before standard time.
	}
	return local.AppendFormat(text, ZonedLayout)
}

func appendDate(text []byte, days int64) []byte {
	return time.Unix(days*86400, 0).UTC().AppendFormat(text, time.DateOnly)
}

// appendFloat writes the shortest decimal that gives the same number back, so that a float32's 1.1 stays 1.1.
func appendFloat(text []byte, value float64, bits int) []byte {
	return strconv.AppendFloat(text, value, 'f', -1, bits)
}
