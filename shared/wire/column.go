// Package wire turns rows into Arrow record batches and back, for messages and for Parquet.
package wire

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Column ties an Arrow column to a field of the row type T.
type Column[T any] struct {
	field arrow.Field
	// bytes is the most that one row takes.
	bytes int
	// write may leave the values to be filled in, a block at a time.
	write func(rows []T, arena *Arena) (_ arrow.ArrayData, fill func(first int, block []T))
	// read gives a function that sets the rows' fields, a block at a time and in order.
	read func(values arrow.Array) func(first int, block []T)
	// prepare, if set, makes room in the rows before any column is read.
	prepare func(rows []T)
	// optional is set for a column that a record may lack.
	optional bool
}

// Optional makes a column one that a message or a Parquet file may lack, as those of an earlier format do. Its field
// is then zero.
func Optional[T any](column Column[T]) Column[T] {
	column.optional = true
	return column
}

// find gives the column's values in a record.
func (c Column[T]) find(record arrow.RecordBatch) (arrow.Array, error) {
	found := record.Schema().FieldIndices(c.field.Name)
	if len(found) == 0 && c.optional {
		return c.zeros(int(record.NumRows())), nil
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("column %s is missing", c.field.Name)
	}
	values := record.Column(found[0])
	if values.DataType().Fingerprint() != c.field.Type.Fingerprint() {
		return nil, fmt.Errorf("column %s is %s, not %s", c.field.Name, values.DataType(), c.field.Type)
	}
	if values.NullN() != 0 {
		return nil, fmt.Errorf("column %s has nulls", c.field.Name)
	}
	return values, nil
}

func (c Column[T]) zeros(count int) arrow.Array {
	builder := array.NewBuilder(memory.DefaultAllocator, c.field.Type)
	builder.AppendEmptyValues(count)
	return builder.NewArray()
}

type number interface{ int64 | float32 | float64 }

func dataType[N number]() arrow.DataType { return arrow.GetDataType[N]() }

func buffer[N number | int32](values []N) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(values))
}

func flat[N number](kind arrow.DataType, values []N) arrow.ArrayData {
	return array.NewData(kind, len(values), []*memory.Buffer{nil, buffer(values)}, nil, 0, 0)
}

// offsetOf finds where a field lies in its row. Calling at for each cell would be most of a message's cost.
func offsetOf[T, Field any](name string, at func(*T) *Field) uintptr {
	sample := new(T)
	offset := uintptr(unsafe.Pointer(at(sample))) - uintptr(unsafe.Pointer(sample))
	if offset >= unsafe.Sizeof(*sample) {
		panic("wire: column " + name + " does not lie inside its row")
	}
	return offset
}

// scaled is a column of numbers that are stored as their field times a scale.
func scaled[T any, N number](name string, kind arrow.DataType, scale N, at func(*T) *N) Column[T] {
	offset := offsetOf(name, at)
	return Column[T]{
		field: arrow.Field{Name: name, Type: kind},
		bytes: 8,
		write: func(rows []T, arena *Arena) (arrow.ArrayData, func(int, []T)) {
			all := allocate[N](arena, len(rows))
			return flat(kind, all), func(first int, block []T) {
				values := all[first:][:len(block)]
				for i := range block {
					values[i] = *(*N)(unsafe.Add(unsafe.Pointer(&block[i]), offset)) * scale
				}
			}
		},
		read: func(column arrow.Array) func(int, []T) {
			return func(first int, block []T) {
				for i, value := range arrow.GetValues[N](column.Data(), 1)[first:][:len(block)] {
					if scale != 1 {
						value /= scale
					}
					*(*N)(unsafe.Add(unsafe.Pointer(&block[i]), offset)) = value
				}
			}
		},
	}
}

// Number is a column of numbers.
func Number[T any, N number](name string, at func(*T) *N) Column[T] {
	return scaled(name, dataType[N](), 1, at)
}

// Time is a column of UTC timestamps in milliseconds, for a field in seconds.
func Time[T any](name string, at func(*T) *int64) Column[T] {
	return scaled(name, arrow.FixedWidthTypes.Timestamp_ms, 1000, at)
}

// Flag is a column of booleans.
func Flag[T any](name string, at func(*T) *bool) Column[T] {
	offset := offsetOf(name, at)
	return flags(name, func(row *T) *bool { return (*bool)(unsafe.Add(unsafe.Pointer(row), offset)) })
}

func flags[T any](name string, at func(*T) *bool) Column[T] {
	return Column[T]{
		field: arrow.Field{Name: name, Type: arrow.FixedWidthTypes.Boolean},
		bytes: 1,
		write: func(rows []T, arena *Arena) (arrow.ArrayData, func(int, []T)) {
			bits := arena.Allocate((len(rows) + 7) / 8)
			buffers := []*memory.Buffer{nil, memory.NewBufferBytes(bits)}
			data := array.NewData(arrow.FixedWidthTypes.Boolean, len(rows), buffers, nil, 0, 0)
			return data, func(first int, block []T) {
				for i := range block {
					bitutil.SetBitTo(bits, first+i, *at(&block[i]))
				}
			}
		},
		read: func(column arrow.Array) func(int, []T) {
			bits := column.Data().Buffers()[1].Bytes()
			offset := column.Data().Offset()
			return func(first int, block []T) {
				for i := range block {
					*at(&block[i]) = bitutil.BitIsSet(bits, offset+first+i)
				}
			}
		},
	}
}

// Text is a column of strings of at most the given length.
func Text[T any, S ~string](name string, longest int, at func(*T) *S) Column[T] {
	return Column[T]{
		field: arrow.Field{Name: name, Type: arrow.BinaryTypes.String},
		bytes: 4 + longest,
		write: func(rows []T, arena *Arena) (arrow.ArrayData, func(int, []T)) {
			b := array.NewStringBuilder(arena)
			for i := range rows {
				b.Append(string(*at(&rows[i])))
			}
			return b.NewArray().Data(), nil
		},
		read: func(column arrow.Array) func(int, []T) {
			return func(first int, block []T) {
				previous := ""
				for i := range block {
					if value := column.(*array.String).Value(first + i); value != previous {
						previous = strings.Clone(value) // Otherwise the row would hold on to the whole message.
					}
					*at(&block[i]) = S(previous)
				}
			}
		},
	}
}
