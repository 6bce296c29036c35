package barfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/arrio"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
)

// boundedAllocator refuses a buffer that the file is too small to fill.
type boundedAllocator struct {
	memory.GoAllocator
	limit int64
}

func (a *boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *boundedAllocator) Reallocate(size int, old []byte) []byte {
	if int64(size) > a.limit {
		panic(errBomb)
	}
	return a.GoAllocator.Reallocate(size, old)
}

func openColumnar(ctx context.Context, data *io.SectionReader) (arrio.Reader, error) {
	allocator := &boundedAllocator{limit: freeUnpacked + maxRatio*data.Size()}
	var magic [1]byte
	if _, err := data.ReadAt(magic[:], 0); err != nil {
		return nil, err
	}
	switch magic[0] {
	case 'A':
		return ipc.NewFileReader(data, ipc.WithAllocator(allocator))
	case 'P':
		parts, err := file.NewParquetReader(data, file.WithReadProps(parquet.NewReaderProperties(allocator)))
		if err != nil {
			return nil, err
		}
		reader, err := pqarrow.NewFileReader(parts, pqarrow.ArrowReadProperties{BatchSize: 1 << 14}, allocator)
		if err != nil {
			return nil, err
		}
		return reader.GetRecordReader(ctx, nil, nil)
	default:
		return ipc.NewReader(data, ipc.WithAllocator(allocator))
	}
}

// cell writes a value as text, so that these files go through the same checks as any other.
func cell(column arrow.Array, i int) string {
	if column.IsNull(i) {
		return ""
	}
	switch values := column.(type) {
	case *array.Timestamp:
		kind, layout := values.DataType().(*arrow.TimestampType), "2006-01-02 15:04:05Z"
		if kind.TimeZone == "" {
			layout = layout[:len(layout)-1]
		}
		return values.Value(i).ToTime(kind.Unit).Format(layout)
	case *array.Float64:
		return strconv.FormatFloat(values.Value(i), 'f', -1, 64)
	default:
		return column.ValueStr(i)
	}
}

// columnar reads Parquet, Feather and Arrow streams. Rows are numbered from 1, as lines are.
func (r *reader) columnar(ctx context.Context, src source, data *io.SectionReader) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // Arrow's readers panic at damaged files
			err = fmt.Errorf("damaged Parquet or Arrow file: %v", cause)
		}
	}()
	records, err := openColumnar(ctx, data)
	if err != nil {
		return fmt.Errorf("damaged Parquet or Arrow file: %w", err)
	}
	var record arrow.Record
	at, number := 0, 0
	next := func() (_ row, err error) {
		for ; record == nil || at == int(record.NumRows()); at = 0 {
			if record, err = records.Read(); err != nil {
				return row{}, err
			}
			if record.NumCols() > maxColumns {
				return row{}, fmt.Errorf("it has more than the limit of %d columns", maxColumns)
			}
		}
		if 8*int64(number)*record.NumCols() > freeUnpacked+maxRatio*data.Size() {
			return row{}, errBomb
		}
		cells := make([]string, record.NumCols())
		for i := range cells {
			cells[i] = cell(record.Column(i), at)
		}
		at, number = at+1, number+1
		return row{cells, number}, ctx.Err()
	}

	sample := make([]row, 1)
	for len(sample) < sampleRows {
		first, err := next()
		if errors.Is(err, io.EOF) {
			next = func() (row, error) { return row{}, io.EOF }
			break
		} else if err != nil {
			return err
		}
		for i := len(sample[0].cells); i < len(first.cells); i++ {
			sample[0].cells = append(sample[0].cells, record.ColumnName(i))
		}
		sample = append(sample, first)
	}
	found, err := findLayout(sample, r.Decimal, ',')
	if err != nil {
		return err
	}
	return r.parse(src, found, sample, next)
}
