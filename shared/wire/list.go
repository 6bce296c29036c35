package wire

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

func list[T any, N number](name string, longest int, get func(*T) []N, set func(*T, []N)) Column[T] {
	kind := arrow.ListOf(dataType[N]())
	return Column[T]{
		field: arrow.Field{Name: name, Type: kind},
		bytes: 4 + longest*dataType[N]().(arrow.FixedWidthDataType).Bytes(),
		write: func(rows []T, arena *Arena) (arrow.ArrayData, func(int, []T)) {
			values := allocate[N](arena, len(rows)*longest)[:0]
			offsets := make([]int32, len(rows)+1)
			for i := range rows {
				values = append(values, get(&rows[i])...)
				offsets[i+1] = int32(len(values))
			}
			buffers := []*memory.Buffer{nil, buffer(offsets)}
			children := []arrow.ArrayData{flat(kind.Elem(), values)}
			return array.NewData(kind, len(rows), buffers, children, 0, 0), nil
		},
		read: func(column arrow.Array, first int, block []T) {
			lists := column.(*array.List)
			var values []N
			if lists.ListValues().Len() > 0 {
				values = arrow.GetValues[N](lists.ListValues().Data(), 1)
			}
			for i := range block {
				from, to := lists.ValueOffsets(first + i) // Each starts where the last ended, so none overlap.
				set(&block[i], values[from:to])
			}
		},
	}
}

// List is a column of lists. A batch is sized as if each had the given length.
func List[T any, N number](name string, length int, at func(*T) *[]N) Column[T] {
	return list(name, length, func(row *T) []N { return *at(row) }, func(row *T, values []N) {
		*at(row) = nil
		if len(values) > 0 {
			*at(row) = slices.Clone(values)
		}
	})
}

// Vector is a column of lists, for a field that is an array.
func Vector[T any, N number](name string, at func(*T) []N) Column[T] {
	return list(name, len(at(new(T))), at, func(row *T, values []N) {
		require(len(values) == len(at(row)), "a list of the wrong length")
		copy(at(row), values)
	})
}
