package columnar

import (
	"io"
	"math/big"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/arrio"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// boundedAllocator refuses a buffer that the file is too small to fill.
type boundedAllocator struct {
	memory.GoAllocator
	limit int64
}

func (a *boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *boundedAllocator) Reallocate(size int, old []byte) []byte {
	require(int64(size) <= a.limit, "a buffer is larger than the limit for a file of its size")
	return a.GoAllocator.Reallocate(size, old)
}

// arrowRows reads a Feather file or an Arrow stream, one record batch at a time.
type arrowRows struct {
	schema  *arrow.Schema
	batches arrio.Reader
	// columns write the cells of the current batch, which has a count of rows.
	columns    []arrowCells
	row, count int
}

// arrowCells appends the cell of one column at a row.
type arrowCells func(text []byte, row int) []byte

func openArrowFile(data *io.SectionReader, limits Limits) (*arrowRows, error) {
	checker := ipcChecker{data: data}
	checker.checkFile()
	reader, err := ipc.NewFileReader(data, ipc.WithAllocator(&boundedAllocator{limit: limits.Bytes}))
	if err != nil {
		return nil, err
	}
	checker.checkSizes(reader.Schema())
	return &arrowRows{schema: reader.Schema(), batches: reader}, nil
}

func openArrowStream(data *io.SectionReader, limits Limits) (*arrowRows, error) {
	checker := ipcChecker{data: data}
	checker.checkStream()
	reader, err := ipc.NewReader(data, ipc.WithAllocator(&boundedAllocator{limit: limits.Bytes}))
	if err != nil {
		return nil, err
	}
	checker.checkSizes(reader.Schema())
	return &arrowRows{schema: reader.Schema(), batches: reader}, nil
}

func (a *arrowRows) names() []string {
	var names []string
	for _, field := range a.schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

func (a *arrowRows) advance() error {
	a.row++
	for a.row >= a.count {
		batch, err := a.batches.Read()
		if err != nil {
			return err
		}
		a.row = 0
		a.count = int(batch.NumRows())
		a.columns = a.columns[:0]
		for _, column := range batch.Columns() {
			require(column.Len() == a.count, "its columns differ in length")
			if !holdsNullType(column.DataType()) {
				check(array.ValidateFull(column))
			}
			a.columns = append(a.columns, cellsOf(column))
		}
	}
	return nil
}

// holdsNullType finds the type of a column that has never had a value, which the library's validation wrongly refuses.
func holdsNullType(kind arrow.DataType) bool {
	switch outer := kind.(type) {
	case *arrow.DictionaryType:
		return holdsNullType(outer.ValueType)
	case arrow.NestedType:
		return slices.ContainsFunc(outer.Fields(), func(field arrow.Field) bool { return holdsNullType(field.Type) })
	default:
		return kind.ID() == arrow.NULL
	}
}

func (a *arrowRows) appendCell(text []byte, column int) []byte { return a.columns[column](text, a.row) }

func cellsOf(column arrow.Array) arrowCells {
	appendValue := valuesOf(column)
	return func(text []byte, row int) []byte {
		if column.IsNull(row) {
			return text
		}
		return appendValue(text, row)
	}
}

func valuesOf(column arrow.Array) arrowCells {
	if _, nested := column.DataType().(arrow.NestedType); nested || column.DataType().ID() == arrow.NULL {
		return func(text []byte, _ int) []byte { return text }
	}
	switch values := column.(type) {
	case *array.Float64:
		return func(text []byte, row int) []byte { return appendFloat(text, values.Value(row), 64) }
	case *array.Float32:
		return func(text []byte, row int) []byte { return appendFloat(text, float64(values.Value(row)), 32) }
	case *array.Timestamp:
		kind := values.DataType().(*arrow.TimestampType)
		zone := zoneOf(kind)
		return func(text []byte, row int) []byte {
			return appendTime(text, moment(int64(values.Value(row)), kind.Unit.Multiplier()), zone)
		}
	case *array.Dictionary:
		entries := cellsOf(values.Dictionary())
		return func(text []byte, row int) []byte { return entries(text, values.GetValueIndex(row)) }
	case array.ExtensionArray:
		return valuesOf(values.Storage())
	}
	if kind, isDecimal := column.DataType().(arrow.DecimalType); isDecimal {
		return func(text []byte, row int) []byte { return appendDecimal(text, unscaled(column, row), kind.GetScale()) }
	}
	return func(text []byte, row int) []byte { return append(text, column.ValueStr(row)...) }
}

func unscaled(decimals arrow.Array, row int) *big.Int {
	switch values := decimals.(type) {
	case *array.Decimal32:
		return big.NewInt(int64(values.Value(row)))
	case *array.Decimal64:
		return big.NewInt(int64(values.Value(row)))
	case *array.Decimal128:
		return values.Value(row).BigInt()
	default:
		return decimals.(*array.Decimal256).Value(row).BigInt()
	}
}

// zoneOf is nil for times without a zone. Those with one are stored in UTC, so an unknown name does no harm.
func zoneOf(kind *arrow.TimestampType) *time.Location {
	if kind.TimeZone == "" {
		return nil
	}
	zone, err := kind.GetZone()
	if err != nil {
		return time.UTC
	}
	return zone
}
