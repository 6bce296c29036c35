package columnar

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// batchValues is how many values of a column are decoded at a time.
const batchValues = 512

// parquetRows reads a Parquet file, one row group at a time.
type parquetRows struct {
	groups  []parquet.RowGroup
	columns []*parquetColumn
	// rowsLeft are those of the current row group.
	rowsLeft int64
}

type parquetColumn struct {
	*parquet.Column
	// elementLevel is the least definition level of a value inside the column's outermost list, if it has one.
	elementLevel int
	appendValue  parquetCells
	reader       parquet.ColumnChunkValueReader
	buffer       []parquet.Value
	// values are those decoded and not yet passed. The first is the current row's.
	values []parquet.Value
}

// parquetCells appends a value that is not null.
type parquetCells func(text []byte, value parquet.Value) []byte

func openParquet(data *io.SectionReader, limits Limits) (*parquetRows, error) {
	checkFooter(data)
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	columns := leaves(file.Root(), 0)
	checkParquet(data, file.Metadata(), columns, limits)
	zones := storedZones(file, limits)
	for _, column := range columns {
		column.appendValue = parquetValuesOf(column.Column, zones)
	}
	return &parquetRows{groups: file.RowGroups(), columns: columns}, nil
}

func leaves(column *parquet.Column, elementLevel int) []*parquetColumn {
	if elementLevel == 0 && column.Repeated() {
		elementLevel = column.MaxDefinitionLevel()
	}
	if column.Leaf() {
		return []*parquetColumn{{Column: column, elementLevel: elementLevel}}
	}
	var found []*parquetColumn
	for _, child := range column.Columns() {
		found = append(found, leaves(child, elementLevel)...)
	}
	return found
}

// storedZones gives the zones of the time columns, by name. Parquet itself has none, so Arrow's writers add a schema.
func storedZones(file *parquet.File, limits Limits) map[string]*time.Location {
	zones := map[string]*time.Location{}
	encoded, found := file.Lookup("ARROW:schema")
	if !found {
		return zones
	}
	message, err := base64.StdEncoding.DecodeString(encoded)
	check(err)
	stream, err := openArrowStream(io.NewSectionReader(bytes.NewReader(message), 0, int64(len(message))), limits)
	check(err)
	for _, field := range stream.schema.Fields() {
		if kind, isTime := field.Type.(*arrow.TimestampType); isTime {
			zones[field.Name] = zoneOf(kind)
		}
	}
	return zones
}

func (p *parquetRows) names() []string {
	var names []string
	for _, column := range p.columns {
		names = append(names, strings.Join(column.Path(), "."))
	}
	return names
}

func (p *parquetRows) advance() error {
	for p.rowsLeft == 0 {
		if len(p.groups) == 0 {
			return io.EOF
		}
		for i, chunk := range p.groups[0].ColumnChunks() {
			p.columns[i].start(chunk)
		}
		p.rowsLeft = p.groups[0].NumRows()
		p.groups = p.groups[1:]
	}
	p.rowsLeft--
	for _, column := range p.columns {
		column.advance()
	}
	return nil
}

func (c *parquetColumn) isList() bool { return c.MaxRepetitionLevel() > 0 }

func (c *parquetColumn) start(chunk parquet.ColumnChunk) {
	if c.reader == nil {
		c.buffer = make([]parquet.Value, batchValues)
	} else {
		check(c.reader.Close())
	}
	c.reader = parquet.NewColumnChunkValueReader(chunk)
	c.values = nil
	// A list gives no cell. It is decoded all the same, since damage there casts doubt on the rest.
	for c.isList() && c.decode() > 0 {
		continue
	}
}

func (c *parquetColumn) decode() int {
	count, err := c.reader.ReadValues(c.buffer)
	if !errors.Is(err, io.EOF) {
		check(err)
	}
	c.values = c.buffer[:count]
	return count
}

func (c *parquetColumn) advance() {
	if c.isList() {
		return
	}
	if len(c.values) > 1 {
		c.values = c.values[1:]
		return
	}
	require(c.decode() > 0, "a column has fewer values than the file has rows")
}

func (p *parquetRows) appendCell(text []byte, column int) []byte {
	c := p.columns[column]
	if c.isList() || c.values[0].IsNull() {
		return text
	}
	return c.appendValue(text, c.values[0])
}

// parquetValuesOf chooses by a column's logical type, which says what its stored numbers or bytes stand for.
func parquetValuesOf(column *parquet.Column, zones map[string]*time.Location) parquetCells {
	switch kind := logicalTypeOf(column).(type) {
	case *format.TimestampType:
		zone := zones[column.Name()]
		if !kind.IsAdjustedToUTC {
			zone = nil
		} else if zone == nil {
			zone = time.UTC
		}
		unit := kind.Unit.Value.Duration()
		return func(text []byte, v parquet.Value) []byte { return appendTime(text, moment(v.Int64(), unit), zone) }
	case *format.DateType:
		return func(text []byte, v parquet.Value) []byte { return appendDate(text, signed(v)) }
	case *format.TimeType:
		unit := kind.Unit.Value.Duration()
		return func(text []byte, v parquet.Value) []byte {
			return moment(signed(v), unit).AppendFormat(text, clockLayout)
		}
	case *format.DecimalType:
		return func(text []byte, v parquet.Value) []byte { return appendDecimal(text, parquetUnscaled(v), kind.Scale) }
	case *format.IntType:
		if !kind.IsSigned {
			return appendUnsigned
		}
	case *format.Float16Type:
		return func(text []byte, v parquet.Value) []byte {
			return appendFloat(text, float64(arrow.Float16Traits.CastFromBytes(v.ByteArray())[0].Float32()), 32)
		}
	}
	return appendPhysical
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(text []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(text, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(text, v.Uint64(), 10)
}

func parquetUnscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return big.NewInt(signed(v))
	}
	return twosComplement(v.ByteArray())
}

func appendPhysical(text []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(text, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(text, signed(v), 10)
	case parquet.Float:
		return appendFloat(text, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(text, v.Double(), 64)
	case parquet.Int96:
		// This is Spark's timestamp: nanoseconds into a day of the Julian count, in UTC.
		const julianDayOf1970 = 2_440_588
		parts := v.Int96()
		days := int64(parts[2]) - julianDayOf1970
		return appendTime(text, time.Unix(days*86400, int64(parts[1])<<32|int64(parts[0])), time.UTC)
	default:
		return append(text, v.ByteArray()...)
	}
}
