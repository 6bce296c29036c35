package columnar

import (
	"bytes"
	"encoding/base64"
	"io"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// parquetRows reads a Parquet file, one row group at a time.
type parquetRows struct {
	data    *io.SectionReader
	limits  Limits
	groups  []format.RowGroup
	columns []*parquetColumn
	// rowsLeft are those of the current row group.
	rowsLeft int64
}

type parquetColumn struct {
	*parquet.Column
	// elementLevel is the least definition level of a value inside the column's outermost list, if it has one.
	elementLevel int
	appendValue  parquetCells
	chunk        *chunkReader
	// values are the rest of the current page's. The first is the current row's.
	values []parquet.Value
}

func openParquet(data *io.SectionReader, limits Limits) (*parquetRows, error) {
	checkFooter(data)
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	columns := leaves(file.Root(), 0)
	checkRowGroups(file.Metadata(), columns, limits)
	zones := storedZones(file, limits)
	for _, column := range columns {
		column.appendValue = parquetValuesOf(column.Column, zones)
	}
	return &parquetRows{data: data, limits: limits, groups: file.Metadata().RowGroups, columns: columns}, nil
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
		p.startGroup(p.groups[0])
		p.groups = p.groups[1:]
	}
	p.rowsLeft--
	for _, column := range p.columns {
		if !column.isList() {
			column.advance()
		}
	}
	return nil
}

func (p *parquetRows) startGroup(group format.RowGroup) {
	p.rowsLeft = group.NumRows
	if group.NumRows == 0 {
		return
	}
	for i, column := range p.columns {
		column.chunk = newChunkReader(p.data, group.Columns[i].MetaData, column, p.limits)
		if !column.isList() {
			continue
		}
		// A list gives no cell. It is decoded all the same, since damage there casts doubt on the rest.
		for column.chunk.valuesLeft > 0 {
			column.chunk.nextPage()
		}
		require(column.chunk.rows == group.NumRows, unevenColumns)
	}
}

func (c *parquetColumn) isList() bool { return c.MaxRepetitionLevel() > 0 }

func (c *parquetColumn) advance() {
	if len(c.values) > 0 {
		c.values = c.values[1:]
	}
	for len(c.values) == 0 {
		c.values = c.chunk.nextPage()
	}
}

func (p *parquetRows) appendCell(text []byte, column int) []byte {
	c := p.columns[column]
	if c.isList() || c.values[0].IsNull() {
		return text
	}
	return c.appendValue(text, c.values[0])
}
