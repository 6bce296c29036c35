package archive

import (
	"context"
	"fmt"
	"iter"
	"path"

	"github.com/barcast/barcast/shared/ahead"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// partName holds the first row and the end. Parts may overlap after a recovery, and then agree.
const partName = "%012d-%012d.parquet"

// Log is the archive of one subject.
type Log[T any] struct {
	Store  store.Store
	Folder string
	Schema wire.Schema[T]
}

// Put stores rows under their numbers.
func (l Log[T]) Put(ctx context.Context, first int64, rows []T) error {
	if len(rows) == 0 {
		return nil
	}
	data, err := Encode(l.Schema, rows)
	if err != nil {
		return err
	}
	return l.Store.Put(ctx, path.Join(l.Folder, fmt.Sprintf(partName, first, first+int64(len(rows)))), data)
}

// Parts gives every row once, in order, and stops at a gap. It reads ahead, and a part is valid until the next is asked for.
func (l Log[T]) Parts(ctx context.Context) iter.Seq2[[]T, error] {
	return ahead.Of(func(yield func([]T, error) bool) {
		keys, err := l.Store.List(ctx, l.Folder)
		var next, first, end int64
		var buffers [ahead.Buffers][]T
		turn := 0
		for _, key := range keys {
			if _, err = fmt.Sscanf(path.Base(key), partName, &first, &end); err != nil || first > next {
				err = fmt.Errorf("%s: expected the part with row %d", key, next)
				break
			}
			if end <= next {
				continue
			}
			rows := &buffers[turn%len(buffers)]
			if *rows, err = get(ctx, l.Store, l.Schema, key, end-first, (*rows)[:0]); err != nil {
				break
			}
			if !yield((*rows)[next-first:], nil) {
				return
			}
			next, turn = end, turn+1
		}
		if err != nil {
			yield(nil, err)
		}
	})
}
