package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/pool"
	"github.com/barcast/barcast/shared/prefetch"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// Log is the archive of one subject. Its rows are numbered from 0, and lie in parts that are named by those numbers.
// Parts may overlap, and then agree.
type Log[T any] struct {
	Store  store.Store
	Folder string
	Schema wire.Schema[T]
	// Complete, if set, is closed once all parts are there. Until then Parts waits for more.
	Complete <-chan struct{}
}

// A rowRange is the rows of a part, from first up to but not including end.
type rowRange struct{ first, end int64 }

const partName = "%012d-%012d.parquet"

func (r rowRange) size() int64 { return r.end - r.first }

func (l Log[T]) key(part rowRange) string {
	return path.Join(l.Folder, fmt.Sprintf(partName, part.first, part.end))
}

// list gives the parts in order of their first row, and leaves out any other file.
func (l Log[T]) list(ctx context.Context) ([]rowRange, error) {
	keys, err := l.Store.List(ctx, l.Folder)
	if err != nil {
		return nil, err
	}
	var parts []rowRange
	for _, key := range keys {
		var part rowRange
		_, _ = fmt.Sscanf(path.Base(key), partName, &part.first, &part.end) // The name is checked below.
		if l.key(part) == key {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// chain picks the fewest parts that hold every row from one on, up to the first gap.
func chain(parts []rowRange, from int64) []rowRange {
	var picked []rowRange
	for {
		longest := rowRange{end: from}
		for len(parts) > 0 && parts[0].first <= from {
			if parts[0].end > longest.end {
				longest = parts[0]
			}
			parts = parts[1:]
		}
		if longest.end == from {
			return picked
		}
		picked = append(picked, longest)
		from = longest.end
	}
}

// End is the number of the first row that the archive lacks.
func (l Log[T]) End(ctx context.Context) (int64, error) {
	parts, err := l.list(ctx)
	picked := chain(parts, 0)
	if len(picked) == 0 {
		return 0, err
	}
	return picked[len(picked)-1].end, nil
}

// Put stores rows under their numbers. If they are few, as a live run's are, it also joins small parts.
func (l Log[T]) Put(ctx context.Context, first int64, rows []T) error {
	if len(rows) == 0 {
		return nil
	}
	if err := l.write(ctx, first, rows); err != nil {
		return err
	}
	if len(rows) >= smallPartRows {
		return nil
	}
	return l.compact(ctx)
}

func (l Log[T]) write(ctx context.Context, first int64, rows []T) error {
	data, err := Encode(l.Schema, rows)
	if err != nil {
		return err
	}
	return l.Store.Put(ctx, l.key(rowRange{first, first + int64(len(rows))}), data)
}

func (l Log[T]) read(ctx context.Context, part rowRange, buffer []T) ([]T, error) {
	return get(ctx, l.Store, l.Schema, l.key(part), part.size(), buffer[:0])
}

// Parts gives every row once, in order, and fails at a gap. It reads ahead, and a part is valid until the next is
// asked for, or the loop ends.
func (l Log[T]) Parts(ctx context.Context) iter.Seq2[[]T, error] { return l.From(ctx, 0) }

// From is Parts from some row on.
func (l Log[T]) From(ctx context.Context, row int64) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		r := logReader[T]{Log: l, next: row}
		defer r.recycle()
		prefetch.Of(func(yield func([]T, error) bool) {
			r.yield = yield
			if err := r.readAll(ctx); err != nil && !errors.Is(err, errStopped) {
				yield(nil, err)
			}
		})(yield)
	}
}

// errStopped means that a reader's caller wants no more rows.
var errStopped = errors.New("stopped")

// A logReader works beside a writer that adds and joins parts. So a part that it has listed may be gone, and a listing
// may miss a part. In both cases it lists again, and believes in a gap only when two listings agree.
type logReader[T any] struct {
	Log[T]
	next    int64
	yield   func([]T, error) bool
	buffers [prefetch.Buffers][]T
	turn    int
}

// recycle leaves the buffers to the reader of the next series.
func (r *logReader[T]) recycle() {
	for _, buffer := range r.buffers {
		pool.Put(buffer)
	}
}

func (r *logReader[T]) readAll(ctx context.Context) error {
	began := time.Now()
	complete := r.Complete == nil
	var previous []rowRange
	for {
		parts, err := r.list(ctx)
		if err != nil {
			return err
		}
		if err := r.readChain(ctx, parts); err != nil {
			return err
		}
		if complete {
			if !slices.ContainsFunc(parts, func(part rowRange) bool { return part.end > r.next }) {
				return nil
			}
			if slices.Equal(parts, previous) {
				return fault.Permanent(fmt.Errorf("%s lacks the part with row %d", r.Folder, r.next))
			}
			previous = parts
			continue
		}
		select {
		case <-r.Complete:
			complete = true
		case <-time.After(min(10*time.Millisecond+time.Since(began)/100, time.Second)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// readChain gives the rows of one listing, up to a gap or to a part that has gone.
func (r *logReader[T]) readChain(ctx context.Context, parts []rowRange) error {
	for _, part := range chain(parts, r.next) {
		buffer := &r.buffers[r.turn%len(r.buffers)]
		*buffer = pool.Grow((*buffer)[:0], int(min(part.size(), PartRows)))
		rows, err := r.read(ctx, part, *buffer)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		*buffer = rows
		if !r.yield(rows[r.next-part.first:], nil) {
			return errStopped
		}
		r.next = part.end
		r.turn++
	}
	return nil
}
