package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

// Row is what a plug-in is shown of a bar. Only a policy has the calibrated forecast, which is NaN where there is none.
type Row struct {
	market.Bar
	Mean, Variance float64
}

var barColumns = wire.Schema[Row]{
	wire.Time("time", func(r *Row) *int64 { return &r.Time }),
	wire.Number("open", func(r *Row) *float64 { return &r.Open }),
	wire.Number("high", func(r *Row) *float64 { return &r.High }),
	wire.Number("low", func(r *Row) *float64 { return &r.Low }),
	wire.Number("close", func(r *Row) *float64 { return &r.Close }),
	wire.Number("volume", func(r *Row) *float64 { return &r.Volume }),
	wire.Number("spread", func(r *Row) *float64 { return &r.Spread }),
}

var policyColumns = slices.Concat(barColumns, wire.Schema[Row]{
	wire.Number("pred_mean", func(r *Row) *float64 { return &r.Mean }),
	wire.Number("pred_variance", func(r *Row) *float64 { return &r.Variance }),
})

// appendStream appends what the program reads. Its schema's metadata says what is asked.
func (r *request) appendStream(message []byte) ([]byte, error) {
	asked := map[string]string{"call": r.Call}
	maps.Copy(asked, r.metadata)
	columns := barColumns
	if r.Call == decideCall {
		columns = policyColumns
	}
	arena := wire.NewArena()
	defer arena.Release()
	record := columns.Record(r.rows, arena)
	schema := arrow.NewSchema(record.Schema().Fields(), new(arrow.MetadataFrom(asked)))
	stream := bytes.NewBuffer(message)
	w := ipc.NewWriter(stream, ipc.WithSchema(schema), ipc.WithAllocator(arena))
	err := errors.Join(w.Write(array.NewRecordBatch(schema, record.Columns(), record.NumRows())), w.Close())
	return stream.Bytes(), err
}

// table is a plug-in's answer. A null is NaN in it.
type table struct {
	Metadata map[string]string
	Names    []string
	Columns  [][]float64
}

// mostBytes bounds an answer, so that a length that is nonsense takes no memory.
const mostBytes = 1 << 30

type boundedAllocator struct{ memory.Allocator }

func (a boundedAllocator) Allocate(size int) []byte {
	if size > mostBytes {
		panic("it is larger than 1 GB")
	}
	return a.Allocator.Allocate(size)
}

func (a boundedAllocator) Reallocate(size int, old []byte) []byte {
	larger := a.Allocate(size)
	copy(larger, old)
	return larger
}

// decode reads one Arrow stream, up to and with its end.
func decode(from io.Reader) (t table, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	reader, err := ipc.NewReader(io.LimitReader(from, mostBytes),
		ipc.WithAllocator(boundedAllocator{memory.NewGoAllocator()}))
	if err != nil {
		return t, err
	}
	defer reader.Release()
	t.Metadata = reader.Schema().Metadata().ToMap()
	for _, field := range reader.Schema().Fields() {
		t.Names = append(t.Names, field.Name)
	}
	t.Columns = make([][]float64, len(t.Names))
	for reader.Next() {
		for i, column := range reader.RecordBatch().Columns() {
			t.Columns[i] = appendNumbers(t.Columns[i], column)
		}
	}
	return t, reader.Err()
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func appendValues[N number](numbers []float64, column arrow.Array) []float64 {
	for _, value := range arrow.GetValues[N](column.Data(), 1) {
		numbers = append(numbers, float64(value))
	}
	return numbers
}

func appendFlags(numbers []float64, column arrow.Array) []float64 {
	for i := range column.Len() {
		numbers = append(numbers, 0)
		if column.(*array.Boolean).Value(i) {
			numbers[len(numbers)-1] = 1
		}
	}
	return numbers
}

func appendNulls(numbers []float64, column arrow.Array) []float64 {
	return append(numbers, slices.Repeat([]float64{math.NaN()}, min(column.Len(), mostLookback))...)
}

var appenders = map[arrow.Type]func([]float64, arrow.Array) []float64{
	arrow.NULL:    appendNulls,
	arrow.BOOL:    appendFlags,
	arrow.INT8:    appendValues[int8],
	arrow.INT16:   appendValues[int16],
	arrow.INT32:   appendValues[int32],
	arrow.INT64:   appendValues[int64],
	arrow.UINT8:   appendValues[uint8],
	arrow.UINT16:  appendValues[uint16],
	arrow.UINT32:  appendValues[uint32],
	arrow.UINT64:  appendValues[uint64],
	arrow.FLOAT32: appendValues[float32],
	arrow.FLOAT64: appendValues[float64],
}

// appendNumbers appends nothing for a column of another type, such as a time or text.
func appendNumbers(numbers []float64, column arrow.Array) []float64 {
	appendAll := appenders[column.DataType().ID()]
	if appendAll == nil {
		return numbers
	}
	first := len(numbers)
	numbers = appendAll(slices.Grow(numbers, min(column.Len(), mostLookback)), column)
	for i := 0; column.NullN() > 0 && i < len(numbers)-first; i++ {
		if column.IsNull(i) {
			numbers[first+i] = math.NaN()
		}
	}
	return numbers
}
