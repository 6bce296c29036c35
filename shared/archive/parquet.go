// Package archive keeps rows in the store as Parquet: the outputs of runs, and each series' history.
package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// PartRows is about how many rows one Parquet object holds.
const PartRows = 16384

// pageBytes is small, since the writer sets this much aside for each column.
const pageBytes = 1 << 15

// headerBytes is room for the header of a page. The reader sets this much aside for each column, and reads pages
// past it.
const headerBytes = 1 << 9

// peekedBytes is how far a reader with a buffer looks ahead for the header of a page.
const peekedBytes = 1 << 14

// footerBytes is room for what a file has beside its columns and their descriptions.
const footerBytes = 1 << 12

// Encode writes plain pages: prices and forecasts hardly repeat, so dictionaries only cost time.
func Encode[T any](schema wire.Schema[T], rows []T) ([]byte, error) {
	arena := wire.NewArena()
	defer arena.Release()
	record := schema.Record(rows, arena)
	out := bytes.NewBuffer(make([]byte, 0, len(rows)*schema.RowBytes()+schema.FixedBytes()+footerBytes))
	properties := parquet.NewWriterProperties(
		parquet.WithDictionaryDefault(false),
		parquet.WithStats(false),
		parquet.WithDataPageSize(int64(min(pageBytes, 8*len(rows)+headerBytes))),
		parquet.WithAllocator(arena),
	)
	arrowProperties := pqarrow.NewArrowWriterProperties(pqarrow.WithAllocator(arena))
	w, err := pqarrow.NewFileWriter(record.Schema(), out, properties, arrowProperties)
	if err != nil {
		return nil, err
	}
	err = errors.Join(w.Write(record), w.Close())
	return out.Bytes(), err
}

// Decode appends the rows of a Parquet file.
func Decode[T any](ctx context.Context, schema wire.Schema[T], data []byte, rows []T) ([]T, error) {
	arena := wire.NewArena()
	defer arena.Release()
	properties := parquet.NewReaderProperties(arena)
	// Without a buffer it copies each column twice. With one it sets aside more than a short column takes.
	properties.BufferedStreamEnabled = len(data) > peekedBytes*len(schema)
	properties.BufferSize = headerBytes
	parts, err := file.NewParquetReader(bytes.NewReader(data), file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	reader, err := pqarrow.NewFileReader(parts, pqarrow.ArrowReadProperties{BatchSize: max(parts.NumRows(), 1)}, arena)
	if err != nil {
		return nil, err
	}
	records, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return nil, err
	}
	for records.Next() {
		rows, err = schema.Rows(records.RecordBatch(), rows)
		if err != nil {
			return nil, err
		}
	}
	if errors.Is(records.Err(), io.EOF) {
		return rows, nil
	}
	return rows, records.Err()
}

// get reads a stored Parquet file that must have a count of rows.
func get[T any](
	ctx context.Context, s store.Store, schema wire.Schema[T], key string, count int64, buffer []T,
) ([]T, error) {
	data, err := s.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	rows, err := Decode(ctx, schema, data, buffer)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("%s: %w", key, err))
	}
	if int64(len(rows)) != count {
		return nil, fault.Permanent(fmt.Errorf("%s: it has %d rows, not %d", key, len(rows), count))
	}
	return rows, nil
}
