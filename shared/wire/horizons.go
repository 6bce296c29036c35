package wire

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/barcast/barcast/shared/market"
)

// A horizonValue finds one horizon's value in a row that has a slice of them.
type horizonValue[T, Value any] struct {
	// offset is where the slice lies in the row.
	offset uintptr
	index  int
}

func (h horizonValue[T, Value]) slice(row *T) *[]Value {
	return (*[]Value)(unsafe.Add(unsafe.Pointer(row), h.offset))
}

// of gives a zero value for a row whose slice is too short, as that of a row with no forecast may be.
func (h horizonValue[T, Value]) of(row *T) *Value {
	values := *h.slice(row)
	if h.index >= len(values) {
		return new(Value)
	}
	return &values[h.index]
}

func (h horizonValue[T, Value]) number(name string, at func(*Value) *float64) Column[T] {
	offset := offsetOf(name, at)
	return Column[T]{
		field: arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64},
		bytes: 8,
		write: func(rows []T, arena *Arena) (arrow.ArrayData, func(int, []T)) {
			all := allocate[float64](arena, len(rows))
			return flat(arrow.PrimitiveTypes.Float64, all), func(first int, block []T) {
				for i := range block {
					all[first+i] = *(*float64)(unsafe.Add(unsafe.Pointer(h.of(&block[i])), offset))
				}
			}
		},
		read: func(column arrow.Array) func(int, []T) {
			return func(first int, block []T) {
				for i, value := range arrow.GetValues[float64](column.Data(), 1)[first:][:len(block)] {
					*(*float64)(unsafe.Add(unsafe.Pointer(h.of(&block[i])), offset)) = value
				}
			}
		},
	}
}

// byHorizon joins the columns of each horizon. Rows that are read get new slices, with one allocation for them all.
func byHorizon[T, Value any](
	horizons []int, at func(*T) *[]Value, columns func(suffix string, value horizonValue[T, Value]) Schema[T],
) (s Schema[T]) {
	value := horizonValue[T, Value]{offset: offsetOf("of a horizon", at)}
	for index, horizon := range horizons {
		value.index = index
		s = append(s, columns(fmt.Sprint("_", horizon), value)...)
	}
	if len(s) == 0 {
		return nil
	}
	s[0].prepare = func(rows []T) {
		count := len(horizons)
		all := make([]Value, len(rows)*count)
		for i := range rows {
			*value.slice(&rows[i]) = all[i*count:][:count:count]
		}
	}
	return s
}

func rawColumns[T any](model market.Model, forecast func(*T) *market.Forecast) Schema[T] {
	raw := func(r *T) *[]market.Moments { return &forecast(r).Raw }
	s := byHorizon(model.Horizons, raw, func(suffix string, value horizonValue[T, market.Moments]) Schema[T] {
		return Schema[T]{
			value.number("raw_mean"+suffix, func(m *market.Moments) *float64 { return &m.Mean }),
			value.number("raw_variance"+suffix, func(m *market.Moments) *float64 { return &m.Variance }),
		}
	})
	if model.Levels == 0 {
		return s
	}
	quantiles := func(r *T) *[]float32 { return &forecast(r).Quantiles }
	return append(s,
		Optional(List("raw_quantiles", model.Levels*len(model.Horizons), quantiles)),
		Optional(levelsColumn(model.Levels, forecast)),
	)
}

// levelsColumn has a row's levels only where they differ from those of the last row that had quantiles. It is read
// after the quantiles.
func levelsColumn[T any](most int, forecast func(*T) *market.Forecast) Column[T] {
	getter := func() func(*T) []float64 {
		var last []float64
		return func(row *T) []float64 {
			f := forecast(row)
			if len(f.Quantiles) == 0 || slices.Equal(f.Levels, last) {
				return nil
			}
			last = f.Levels
			return last
		}
	}
	setter := func() func(*T, []float64) {
		var last []float64
		return func(row *T, values []float64) {
			if len(values) > 0 {
				last = values
			}
			f := forecast(row)
			f.Levels = nil
			if len(f.Quantiles) > 0 {
				f.Levels = last
			}
		}
	}
	return lister[T, float64]{length: most, getter: getter, setter: setter, keeps: true}.column("raw_levels")
}

type distributionValue = horizonValue[market.Calibrated, market.Distribution]

func distributionColumns(model market.Model) Schema[market.Calibrated] {
	type row = market.Calibrated
	type d = market.Distribution
	const sharedLength = market.Knots/market.ShapeRows + 1
	shapeLength := sharedLength
	if model.Levels > 0 {
		shapeLength = market.Knots
	}
	distributions := func(r *row) *[]d { return &r.Horizons }
	return byHorizon(model.Horizons, distributions, func(suffix string, value distributionValue) Schema[row] {
		return Schema[row]{
			value.number("mean"+suffix, func(v *d) *float64 { return &v.Mean }),
			value.number("variance"+suffix, func(v *d) *float64 { return &v.Variance }),
			value.number("half_68"+suffix, func(v *d) *float64 { return &v.Narrow }),
			value.number("half_95"+suffix, func(v *d) *float64 { return &v.Wide }),
			flags("conformal"+suffix, func(r *row) *bool { return &value.of(r).Conformal }),
			shapeColumn("shape"+suffix, shapeLength, value, func(v *d) **market.Shape { return &v.Shape }),
			shapeColumn("extremes"+suffix, sharedLength, value, func(v *d) **market.Shape { return &v.Extremes }),
		}
	})
}

// normalMark stands for a shape that is nil.
var normalMark = []float32{0}

// shapeColumn has a shape only where it differs from that of the last row with a forecast. Before the first, it is
// the normal one. It is read after the variance.
func shapeColumn(
	name string, length int, value distributionValue, at func(*market.Distribution) **market.Shape,
) Column[market.Calibrated] {
	type row = market.Calibrated
	getter := func() func(*row) []float32 {
		var last *market.Shape
		return func(r *row) []float32 {
			d := value.of(r)
			if d.Variance == 0 || *at(d) == last {
				return nil
			}
			last = *at(d)
			if last == nil {
				return normalMark
			}
			return last[:]
		}
	}
	setter := func() func(*row, []float32) {
		var last *market.Shape
		return func(r *row, values []float32) {
			switch len(values) {
			case 0:
			case len(normalMark):
				last = nil
			default:
				require(len(values) == market.Knots, "a shape of the wrong length")
				last = (*market.Shape)(values)
			}
			if d := value.of(r); d.Variance != 0 {
				*at(d) = last
			}
		}
	}
	return Optional(lister[row, float32]{length: length, getter: getter, setter: setter, keeps: true}.column(name))
}
