// Package extra keeps the outside inputs of networks, and finds their values at each bar's close.
//
// The ingest service sends those values with each bar, so the log of bars records what was known, and every later stage
// is as deterministic as without them. The features service scales them for the networks.
package extra

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

const (
	root = "inputs"
	// mostParts is how many parts a folder has before they are joined.
	mostParts = 64
	// A part is named by when it was written. A joined one takes the name of the last that it holds, with a mark.
	partSuffix = ".parquet"
	joinedMark = "_"
)

// A Folder holds the values of one source as Parquet parts, which never change. A later part's value stands in place of
// an earlier one's. Writers need no lock, since each part has a name of its own.
type Folder struct {
	store store.Store
	name  string
}

// OfSeries is the folder of the columns that came with a series' bars.
func OfSeries(s store.Store, series market.Series) Folder {
	return Of(s, settings.Source{Kind: settings.OwnColumns}, series)
}

// Of is the folder of a source. Only own columns depend on the series.
func Of(s store.Store, source settings.Source, series market.Series) Folder {
	name := path.Join(root, market.Escape(string(source.Kind)), market.Escape(source.Name))
	if source.Digest != "" {
		name = path.Join(root, "pinned", market.Escape(source.Digest))
	}
	if source.Kind == settings.OwnColumns {
		name = path.Join(name, series.Key())
	}
	return Folder{store: s, name: name}
}

// A cell is a row of a part.
type cell struct {
	column string
	market.Point
}

var cells = wire.Schema[cell]{
	wire.Text("column", 16, func(c *cell) *string { return &c.column }),
	wire.Time("time", func(c *cell) *int64 { return &c.Time }),
	wire.Number("value", func(c *cell) *float64 { return &c.Value }),
}

func (f Folder) put(ctx context.Context, key string, values market.Values) error {
	var rows []cell
	for _, column := range slices.Sorted(maps.Keys(values)) {
		for _, point := range values[column] {
			rows = append(rows, cell{column, point})
		}
	}
	if rows == nil {
		return nil
	}
	data, err := archive.Encode(cells, rows)
	if err != nil {
		return err
	}
	return f.store.Put(ctx, key, data)
}

func (f Folder) get(ctx context.Context, key string) (market.Values, error) {
	data, err := f.store.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	rows, err := archive.Decode(ctx, cells, data, nil)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("%s: %w", key, err))
	}
	values := market.Values{}
	for _, row := range rows {
		values[row.column] = append(values[row.column], row.Point)
	}
	return values, nil
}

func (f Folder) newKey() string {
	return path.Join(f.name, fmt.Sprintf("%020d-%.8s%s", time.Now().UnixNano(), rand.Text(), partSuffix))
}

// Add stores some values.
func (f Folder) Add(ctx context.Context, values market.Values) error {
	if len(values) == 0 {
		return nil
	}
	if err := f.put(ctx, f.newKey(), values); err != nil {
		return err
	}
	keys, err := f.store.List(ctx, f.name)
	if err != nil || len(keys) <= mostParts {
		return err
	}
	var all view
	if err := all.refresh(ctx, f); err != nil {
		return err
	}
	last := strings.TrimSuffix(all.keys[len(all.keys)-1], partSuffix)
	return f.supersede(ctx, all.keys, last+joinedMark+partSuffix, all.values)
}

// Replace stores some values in place of all others.
func (f Folder) Replace(ctx context.Context, values market.Values) error {
	keys, err := f.store.List(ctx, f.name)
	if err != nil {
		return err
	}
	return f.supersede(ctx, keys, f.newKey(), values)
}

func (f Folder) supersede(ctx context.Context, old []string, key string, values market.Values) error {
	if err := f.put(ctx, key, values); err != nil {
		return err
	}
	for _, key := range old {
		if err := f.store.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// Pin stores the values of a source that has a digest. It is safe to repeat.
func (f Folder) Pin(ctx context.Context, values market.Values) error {
	return f.put(ctx, path.Join(f.name, "values"+partSuffix), values)
}

// Delete removes all the values.
func (f Folder) Delete(ctx context.Context) error { return store.DeleteAll(ctx, f.store, f.name) }

// Read gives all the values.
func (f Folder) Read(ctx context.Context) (market.Values, error) {
	var all view
	err := all.refresh(ctx, f)
	return all.values, err
}

// A view is the values in some parts of a folder.
type view struct {
	keys   []string
	values market.Values
}

// refresh reads the parts that have been added. If others have changed too, it reads them all again.
func (v *view) refresh(ctx context.Context, f Folder) error {
	for {
		keys, err := f.store.List(ctx, f.name)
		if err != nil {
			return err
		}
		if v.values == nil || len(keys) < len(v.keys) || !slices.Equal(keys[:len(v.keys)], v.keys) {
			*v = view{values: market.Values{}}
		}
		err = v.read(ctx, f, keys[len(v.keys):])
		if !errors.Is(err, fs.ErrNotExist) { // That part has just been joined with others.
			return err
		}
	}
}

func (v *view) read(ctx context.Context, f Folder, keys []string) error {
	for _, key := range keys {
		values, err := f.get(ctx, key)
		if err != nil {
			return err
		}
		v.values.Add(values)
		v.keys = append(v.keys, key)
	}
	return nil
}

// Digest names some values by their content, and by any text.
func Digest(text string, values market.Values) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", text)
	for _, column := range slices.Sorted(maps.Keys(values)) {
		data := fmt.Appendf(nil, "%q %d", column, len(values[column]))
		for _, point := range values[column] {
			data = binary.LittleEndian.AppendUint64(data, uint64(point.Time))
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(point.Value))
		}
		hash.Write(data)
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}
