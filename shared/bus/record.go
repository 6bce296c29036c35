package bus

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/store"
)

// record is how a table's value or a job travels.
type record[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
	// Bulk is the key in the store of the part of the value that was too large for a message.
	Bulk string `json:"bulk,omitempty"`
}

// mostRecordBytes is the size above which a record's bulk goes to the store. A smaller record needs no store, so a
// small run can be halted while the store is down.
const mostRecordBytes = 256 << 10

// bulky is a value with a part that can be kept in the store.
type bulky interface {
	// storeBulk moves that part to the store, and returns its key.
	storeBulk(ctx context.Context, s store.Store) (key string, _ error)
	loadBulk(ctx context.Context, s store.Store, key string) error
}

var errNoStore = errors.New("its series are listed in the store, and this connection has none")

func encodeRecord[T any](ctx context.Context, b *Bus, value T) ([]byte, error) {
	r := record[T]{Format: store.Format, Value: value}
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	large, isBulky := any(&r.Value).(bulky)
	if !isBulky || len(data) <= min(mostRecordBytes, int(b.conn.MaxPayload())/2) {
		return data, nil
	}
	if b.Store == nil {
		return nil, errNoStore
	}
	r.Bulk, err = large.storeBulk(ctx, b.Store)
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

// bulkError is a failure to read a record's bulk, which may be there at the next try.
type bulkError struct{ error }

func (e bulkError) Unwrap() error { return e.error }

func decodeRecord[T any](ctx context.Context, b *Bus, what string, data []byte) (T, error) {
	r, err := store.FromJSON[record[T]](what, data)
	large, isBulky := any(&r.Value).(bulky)
	if err != nil || r.Bulk == "" || !isBulky {
		return r.Value, err
	}
	err = errNoStore
	if b.Store != nil {
		err = large.loadBulk(ctx, b.Store, r.Bulk)
	}
	if err != nil {
		return r.Value, bulkError{fmt.Errorf("%s: %w", what, err)}
	}
	return r.Value, nil
}

// seriesList is a run's bulk.
type seriesList struct {
	Format int               `json:"format"`
	Series []archive.History `json:"series"`
}

// storeBulk names the list by its content, so that a client which loses the race for a run's name overwrites nothing.
func (r *Run) storeBulk(ctx context.Context, s store.Store) (string, error) {
	data, err := json.Marshal(seriesList{Format: store.Format, Series: r.Series})
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	key := path.Join(r.Folder(), fmt.Sprintf("series-%x.json", sum[:8]))
	r.Series = nil
	return key, s.Put(ctx, key, data)
}

func (r *Run) loadBulk(ctx context.Context, s store.Store, key string) error {
	list, err := store.GetJSON[seriesList](ctx, s, key)
	if r.Cancelled && errors.Is(err, fs.ErrNotExist) {
		return nil // The run is half deleted, and must stay readable so that the deletion can be finished.
	}
	r.Series = list.Series
	return err
}
