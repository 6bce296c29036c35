package columnar

import (
	"encoding/binary"
	"io"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// A Parquet file is cut into row groups. Each holds one chunk for each column, and a chunk is a run of pages. The
// footer describes all of these, so the counts that it gives must agree with those in the pages' own headers.

const (
	unevenColumns = "a column has another length than its row group"
	outsideFile   = "a column lies outside the file"
)

// checkFooter comes before the library reads the footer, whose length stands before the file's last four bytes.
func checkFooter(data *io.SectionReader) {
	trailer := readAt(data, data.Size()-8, 8)
	require(string(trailer[4:]) == "PAR1", "it is cut off")
	length := int64(binary.LittleEndian.Uint32(trailer))
	var footer format.FileMetaData
	decodeThrift(readAt(data, data.Size()-8-length, length), &footer)
	require(len(footer.Schema) > 1, badMetadata)
	children := 0
	for i, element := range footer.Schema {
		children += int(element.NumChildren.V)
		if i > 0 {
			checkElement(element, footer.Schema[i+1:])
		}
	}
	require(children == len(footer.Schema)-1, badMetadata)
}

func checkRowGroups(footer *format.FileMetaData, columns []*parquetColumn, limits Limits) {
	require(len(footer.ColumnOrders) == 0 || len(footer.ColumnOrders) == len(columns), badMetadata)
	isGroup := func(element format.SchemaElement) bool { return !element.Type.Valid }
	for i, element := range slices.DeleteFunc(slices.Clone(footer.Schema[1:]), isGroup) {
		checkType(element, columns[i].Column)
	}
	rows := int64(0)
	for _, group := range footer.RowGroups {
		require(len(group.Columns) == len(columns), "a row group lacks a column")
		require(group.NumRows >= 0 && group.NumRows <= footer.NumRows, "its counts of rows do not agree")
		rows += group.NumRows
		for i, column := range columns {
			chunk := group.Columns[i].MetaData
			require(slices.Equal(chunk.PathInSchema, column.Path()), "a row group names other columns than the schema")
			checkChunk(chunk, column, group.NumRows, limits)
		}
	}
	require(rows == footer.NumRows, "its counts of rows do not agree")
}

// checkElement refuses a type that cannot be, which the library would read as plain numbers or as nulls.
func checkElement(element format.SchemaElement, later []format.SchemaElement) {
	require(element.RepetitionType.V >= format.Required && element.RepetitionType.V <= format.Repeated, badMetadata)
	if !element.Type.Valid {
		checkGroup(element, later)
		return
	}
	physical := element.Type.V
	require(physical >= format.Boolean && physical <= format.FixedLenByteArray, badMetadata)
	require(physical != format.FixedLenByteArray || element.TypeLength.V > 0, badMetadata)
	require(element.NumChildren.V == 0, badMetadata)
}

// checkType takes a column's logical type from the library where the file has only the older kind, a converted type.
func checkType(element format.SchemaElement, column *parquet.Column) {
	const impossible = "a column's type is not one that Parquet has"
	if element.LogicalType.Value == nil && element.ConvertedType.Valid {
		element.LogicalType.Value = logicalTypeOf(column)
		require(column.Type().ConvertedType() != nil && *column.Type().ConvertedType() == element.ConvertedType.V,
			impossible)
	}
	require(fitsItsType(element), impossible)
}

// checkGroup is given the elements after a group, of which the first are its descendants.
func checkGroup(element format.SchemaElement, later []format.SchemaElement) {
	require(element.NumChildren.V > 0, badMetadata)
	repeatsOneChild := element.NumChildren.V == 1 && later[0].RepetitionType.V == format.Repeated
	logical := element.LogicalType.Value
	if logical == nil && element.ConvertedType.Valid {
		switch element.ConvertedType.V {
		case deprecated.List:
			logical = new(format.ListType)
		case deprecated.Map:
			logical = new(format.MapType)
		default:
			require(element.ConvertedType.V == deprecated.MapKeyValue && element.RepetitionType.V == format.Repeated,
				badMetadata)
		}
	}
	switch logical.(type) {
	case *format.ListType:
		require(repeatsOneChild, badMetadata)
	case *format.MapType:
		require(repeatsOneChild && later[1].RepetitionType.V == format.Required, badMetadata)
	case nil, *format.VariantType:
	default:
		panic(badMetadata)
	}
}

// fitsItsType reports whether what a column stands for can be stored as it is.
func fitsItsType(element format.SchemaElement) bool {
	physical := element.Type.V
	switch kind := element.LogicalType.Value.(type) {
	case *format.TimestampType:
		return physical == format.Int64 && kind.Unit.Value != nil
	case *format.TimeType:
		return kind.Unit.Value != nil && (physical == format.Int32) == (kind.Unit.Value.Duration() == time.Millisecond)
	case *format.DateType:
		return physical == format.Int32
	case *format.IntType:
		narrow := slices.Contains([]int8{8, 16, 32}, kind.BitWidth)
		return physical == format.Int32 && narrow || physical == format.Int64 && kind.BitWidth == 64
	case *format.DecimalType:
		return kind.Scale >= 0 && max(kind.Scale, 1) <= kind.Precision && int(kind.Precision) <= digitsOf(element)
	case *format.StringType, *format.EnumType, *format.JsonType, *format.BsonType:
		return physical == format.ByteArray
	case *format.UUIDType:
		return element.TypeLength.V == 16
	case *format.Float16Type:
		return element.TypeLength.V == 2
	case *format.ListType, *format.MapType, *format.VariantType:
		return false
	default:
		return true
	}
}

// digitsOf is how many a decimal can have in a column.
func digitsOf(element format.SchemaElement) int {
	switch element.Type.V {
	case format.Int32:
		return decimalDigits(4)
	case format.Int64:
		return decimalDigits(8)
	case format.FixedLenByteArray:
		return decimalDigits(int(element.TypeLength.V))
	case format.ByteArray:
		return mostDecimalDigits
	default:
		return 0
	}
}

func checkChunk(chunk format.ColumnMetaData, column *parquetColumn, rows int64, limits Limits) {
	_, isNull := logicalTypeOf(column.Column).(*format.NullType)
	require(isNull || chunk.Type == format.Type(column.Type().Kind()), "a row group has other types than the schema")
	require(min(chunk.DataPageOffset, chunk.DictionaryPageOffset, chunk.TotalCompressedSize) >= 0, outsideFile)
	checkBounds(chunk.Statistics.Min, chunk.Statistics.Max, column.Column)
	checkBounds(chunk.Statistics.MinValue, chunk.Statistics.MaxValue, column.Column)
	checkSizes(chunk.SizeStatistics, column.Column)
	if chunk.NumValues > limits.Bytes/8 {
		panic(ErrTooLarge)
	}
	require(chunk.NumValues == rows || column.isList() && chunk.NumValues > rows, unevenColumns)
}

// checkBounds requires a chunk's least and greatest values to be whole, if it states them.
func checkBounds(least, greatest []byte, column *parquet.Column) {
	if least == nil || greatest == nil || len(least)+len(greatest) == 0 {
		return
	}
	size := valueBytes(column)
	switch column.Type().Kind() {
	case parquet.Boolean:
		size = 1
	case parquet.ByteArray:
		size = 0
	}
	require(len(least) >= size && len(greatest) >= size, badMetadata)
}

// checkSizes requires a chunk's optional statistics to suit its column.
func checkSizes(sizes format.SizeStatistics, column *parquet.Column) {
	repetitions := len(sizes.RepetitionLevelHistogram)
	definitions := len(sizes.DefinitionLevelHistogram)
	require(repetitions == 0 || repetitions == column.MaxRepetitionLevel()+1, badMetadata)
	require(definitions == 0 || definitions == column.MaxDefinitionLevel()+1, badMetadata)
	require(sizes.UnencodedByteArrayDataBytes == 0 || column.Type().Kind() == parquet.ByteArray, badMetadata)
}

func logicalTypeOf(column *parquet.Column) format.LogicalTypeValue {
	if logical := column.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}
