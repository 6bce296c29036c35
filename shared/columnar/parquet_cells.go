package columnar

import (
	"math/big"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// parquetCells appends a value that is not null.
type parquetCells func(text []byte, value parquet.Value) []byte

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
