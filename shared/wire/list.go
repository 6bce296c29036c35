package wire

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A lister ties a column of lists to the rows. Its two functions make others, which are called for each row of one
// batch in order, and so may remember the rows before.
type lister[T any, N number] struct {
	// length is the mean length that a batch is sized for.
	length int
	getter func() func(row *T) []N
	setter func() func(row *T, values []N)
	// keeps says that the rows hold on to the values. They then share one copy of the batch's.
	keeps bool
}

func (l lister[T, N]) column(name string) Column[T] {
	kind := arrow.ListOf(dataType[N]())
	return Column[T]{
		field: arrow.Field{Name: name, Type: kind},
		bytes: 4 + l.length*dataType[N]().(arrow.FixedWidthDataType).Bytes(),
		write: func(rows []T, arena *Arena) (arrow.ArrayData, func(int, []T)) {
			get := l.getter()
			values := allocate[N](arena, len(rows)*l.length)[:0]
			offsets := make([]int32, len(rows)+1)
			for i := range rows {
				values = append(values, get(&rows[i])...)
				offsets[i+1] = int32(len(values))
			}
			buffers := []*memory.Buffer{nil, buffer(offsets)}
			children := []arrow.ArrayData{flat(kind.Elem(), values)}
			return array.NewData(kind, len(rows), buffers, children, 0, 0), nil
		},
		read: l.read,
	}
}

func (l lister[T, N]) read(column arrow.Array) func(int, []T) {
	set := l.setter()
	lists := column.(*array.List)
	var values []N
	if lists.ListValues().Len() > 0 {
		values = arrow.GetValues[N](lists.ListValues().Data(), 1)
	}
	if l.keeps {
		values = slices.Clone(values)
	}
	return func(first int, block []T) {
		for i := range block {
			from, to := lists.ValueOffsets(first + i) // Each starts where the last ended, so none overlap.
			set(&block[i], values[from:to:to])
		}
	}
}

// List is a column of lists. A batch is sized as if each had the given length.
func List[T any, N number](name string, length int, at func(*T) *[]N) Column[T] {
	get := func(row *T) []N { return *at(row) }
	set := func(row *T, values []N) {
		*at(row) = nil
		if len(values) > 0 {
			*at(row) = values
		}
	}
	return lister[T, N]{
		length: length,
		getter: func() func(*T) []N { return get },
		setter: func() func(*T, []N) { return set },
		keeps:  true,
	}.column(name)
}

// Vector is a column of lists, for a field that is an array.
func Vector[T any, N number](name string, at func(*T) []N) Column[T] {
	set := func(row *T, values []N) {
		require(len(values) == len(at(row)), "a list of the wrong length")
		copy(at(row), values)
	}
	return lister[T, N]{
		length: len(at(new(T))),
		getter: func() func(*T) []N { return at },
		setter: func() func(*T, []N) { return set },
	}.column(name)
}
