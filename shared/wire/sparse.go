package wire

import "slices"

// SparseVector is a Vector that few rows have. An array of zeros travels as an empty list, so it may be Optional.
func SparseVector[T any, N number](name string, at func(*T) []N) Column[T] {
	get := func(row *T) []N {
		if !slices.ContainsFunc(at(row), func(value N) bool { return value != 0 }) {
			return nil
		}
		return at(row)
	}
	set := func(row *T, values []N) {
		require(len(values) == 0 || len(values) == len(at(row)), "a list of the wrong length")
		clear(at(row))
		copy(at(row), values)
	}
	return lister[T, N]{
		length: len(at(new(T))),
		getter: func() func(*T) []N { return get },
		setter: func() func(*T, []N) { return set },
	}.column(name)
}
