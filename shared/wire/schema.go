package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// Schema is the columns of a row type. Readers find columns by name and ignore any others.
type Schema[T any] []Column[T]

// RowBytes is the most that a row adds to a message.
func (s Schema[T]) RowBytes() int {
	total := 0
	for _, column := range s {
		total += column.bytes
	}
	return total
}

// FixedBytes is about the most that a message takes beside its rows: each column's description, and any first shape.
func (s Schema[T]) FixedBytes() int {
	const perColumn = 170
	return perColumn * len(s)
}

// blockRows is how many rows are copied at a time, so that they stay in the nearest cache for all their columns.
const blockRows = 64

func eachBlock[T any](rows []T, visits []func(first int, block []T)) {
	for first := 0; first < len(rows); first += blockRows {
		for _, visit := range visits {
			visit(first, rows[first:min(first+blockRows, len(rows))])
		}
	}
}

// Record makes a record batch of rows, which lives as long as the arena.
func (s Schema[T]) Record(rows []T, arena *Arena) arrow.RecordBatch {
	fields := make([]arrow.Field, len(s))
	columns := make([]arrow.Array, len(s))
	var fills []func(int, []T)
	for i, column := range s {
		data, fill := column.write(rows, arena)
		fields[i] = column.field
		columns[i] = array.MakeFromData(data)
		if fill != nil {
			fills = append(fills, fill)
		}
	}
	eachBlock(rows, fills)
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(rows)))
}

// Rows appends a record batch's rows. It sets only the fields that have a column.
func (s Schema[T]) Rows(record arrow.RecordBatch, rows []T) (_ []T, err error) {
	defer recoverMalformed(&err)
	first := len(rows)
	rows = slices.Grow(rows, int(record.NumRows()))[:first+int(record.NumRows())]
	reads := make([]func(int, []T), len(s))
	for i, column := range s {
		values, err := column.find(record)
		if err != nil {
			return nil, err
		}
		reads[i] = column.read(values)
	}
	for _, column := range s {
		if column.prepare != nil {
			column.prepare(rows[first:])
		}
	}
	eachBlock(rows[first:], reads)
	return rows, nil
}

// recoverMalformed turns the panic of an offset outside its buffer into an error.
func recoverMalformed(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("malformed Arrow data: %v", cause)
	}
}

// Encode appends rows as an Arrow IPC stream with one record batch.
func (s Schema[T]) Encode(message []byte, rows []T) ([]byte, error) {
	arena := NewArena()
	defer arena.Release()
	record := s.Record(rows, arena)
	out := bytes.NewBuffer(slices.Grow(message, arena.used+s.FixedBytes()))
	w := ipc.NewWriter(out, ipc.WithSchema(record.Schema()), ipc.WithAllocator(arena))
	err := errors.Join(w.Write(record), w.Close())
	return out.Bytes(), err
}

// Decode appends the rows of a message from anyone. Its memory use is bounded by the message's size.
func (s Schema[T]) Decode(message []byte, rows []T) (_ []T, err error) {
	defer recoverMalformed(&err)
	checkStream(message)
	arena := NewArena()
	defer arena.Release()
	r, err := ipc.NewReader(bytes.NewReader(message), ipc.WithAllocator(arena))
	if err != nil {
		return nil, err
	}
	if !r.Next() {
		return nil, errors.Join(errors.New("the message holds no record batch"), r.Err())
	}
	return s.Rows(r.RecordBatch(), rows)
}
