package archive

import (
	"context"
	"fmt"
	"iter"
	"path"
	"time"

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
	// Complete, if set, is closed once all parts are there. Until then Parts waits for more.
	Complete <-chan struct{}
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
		var next, first, end int64
		var buffers [ahead.Buffers][]T
		var failure error
		turn := 0
		for part, err := range l.listed(ctx) {
			if failure = err; err != nil {
				break
			}
			if _, err := fmt.Sscanf(path.Base(part.key), partName, &first, &end); err != nil || first > next && part.final {
				failure = fmt.Errorf("%s: expected the part with row %d", part.key, next)
				break
			}
			if end <= next || first > next {
				continue
			}
			rows := &buffers[turn%len(buffers)]
			if *rows, failure = get(ctx, l.Store, l.Schema, part.key, end-first, (*rows)[:0]); failure != nil {
				break
			}
			if !yield((*rows)[next-first:], nil) {
				return
			}
			next, turn = end, turn+1
		}
		if failure != nil {
			yield(nil, failure)
		}
	})
}

// An entry is a part in a listing. A listing that is not final may show a part and miss the one that was stored before it.
type entry struct {
	key   string
	final bool
}

// listed names the parts in order, and does so again each time that it looks for more.
func (l Log[T]) listed(ctx context.Context) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for began, last := time.Now(), l.Complete == nil; ; {
			keys, err := l.Store.List(ctx, l.Folder)
			if err != nil {
				yield(entry{}, err)
				return
			}
			for _, key := range keys {
				if !yield(entry{key, last}, nil) {
					return
				}
			}
			if last {
				return
			}
			select {
			case <-l.Complete:
				last = true
			case <-time.After(min(10*time.Millisecond+time.Since(began)/100, time.Second)):
			case <-ctx.Done():
				yield(entry{}, ctx.Err())
				return
			}
		}
	}
}
