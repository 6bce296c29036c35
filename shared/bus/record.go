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

// mostRecordBytes is the size above which a record's bulk goes to the store.
const mostRecordBytes = 256 << 10

// bulky is a value with a part that can be kept in the store.
type bulky interface {
	// storeBulk moves that part to the store, and returns its key. It leaves a summary that takes at most some bytes.
	storeBulk(ctx context.Context, s store.Store, room int) (key string, _ error)
	// loadBulk puts the part back. With no store it leaves the summary.
	loadBulk(ctx context.Context, s store.Store, key string) error
	// abridged reports whether the value has only that summary.
	abridged() bool
}

func encodeRecord[T any](ctx context.Context, b *Bus, value T) ([]byte, error) {
	r := record[T]{Format: store.Format, Value: value}
	data, err := json.Marshal(r)
	large, isBulky := any(&r.Value).(bulky)
	if err != nil || !isBulky {
		return data, err
	}
	room := int(b.conn.MaxPayload()) * 3 / 4
	if len(data) <= min(mostRecordBytes, room) && !large.abridged() {
		return data, nil
	}
	if b.Store == nil || large.abridged() {
		return nil, errors.New("a run of so many series cannot be written without the store")
	}
	r.Bulk, err = large.storeBulk(ctx, b.Store, room)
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
	if err := large.loadBulk(ctx, b.Store, r.Bulk); err != nil {
		return r.Value, bulkError{fmt.Errorf("%s: %w", what, err)}
	}
	return r.Value, nil
}

// seriesList is a run's bulk. Its summary is the series without their parts, or nothing if even that is too large.
type seriesList struct {
	Format int               `json:"format"`
	Series []archive.History `json:"series"`
}

// storeBulk names the list by its content, so that a client which loses the race for a run's name overwrites nothing.
func (r *Run) storeBulk(ctx context.Context, s store.Store, room int) (string, error) {
	list, err := json.Marshal(seriesList{Format: store.Format, Series: r.Series})
	if err != nil {
		return "", err
	}
	listings := r.Listings()
	r.Series = nil
	for _, listing := range listings {
		r.Series = append(r.Series, archive.History{Listing: listing})
	}
	summary, err := json.Marshal(r.Series)
	if err != nil {
		return "", err
	}
	if len(summary) > room {
		r.Series = nil
	}
	sum := sha256.Sum256(list)
	key := path.Join(r.Folder(), fmt.Sprintf("series-%x.json", sum[:8]))
	return key, s.Put(ctx, key, list)
}

func (r *Run) loadBulk(ctx context.Context, s store.Store, key string) error {
	if s == nil {
		r.lacksParts = true
		return nil
	}
	list, err := store.GetJSON[seriesList](ctx, s, key)
	if r.Cancelled && errors.Is(err, fs.ErrNotExist) {
		return nil // The run is half deleted, and must stay readable so that the deletion can be finished.
	}
	r.Series = list.Series
	return err
}

func (r *Run) abridged() bool { return r.lacksParts }
