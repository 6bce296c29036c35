package archive

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// memoryStore spares these tests thousands of syncs. It calls before ahead of each request, which may fail it.
type memoryStore struct {
	store.Store
	objects map[string][]byte
	before  func() error
}

func (m *memoryStore) Put(_ context.Context, key string, data []byte) error {
	if err := m.before(); err != nil {
		return err
	}
	m.objects[key] = data
	return nil
}

func (m *memoryStore) Get(_ context.Context, key string) ([]byte, error) {
	if err := m.before(); err != nil {
		return nil, err
	}
	if m.objects[key] == nil {
		return nil, fs.ErrNotExist
	}
	return m.objects[key], nil
}

func (m *memoryStore) Delete(_ context.Context, key string) error {
	if err := m.before(); err != nil {
		return err
	}
	delete(m.objects, key)
	return nil
}

func (m *memoryStore) List(_ context.Context, folder string) ([]string, error) {
	keys := slices.Sorted(maps.Keys(m.objects))
	return slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, folder+"/") }), nil
}

// newCountingLog gives an empty archive for rows that hold their own numbers.
func newCountingLog(objects map[string][]byte) (Log[int64], *memoryStore) {
	s := &memoryStore{objects: objects, before: func() error { return nil }}
	schema := wire.Schema[int64]{wire.Number("n", func(n *int64) *int64 { return n })}
	return Log[int64]{Store: s, Folder: "rows", Schema: schema}, s
}

func counting(first, end int64) (rows []int64) {
	for n := first; n < end; n++ {
		rows = append(rows, n)
	}
	return rows
}

func readWhole(t *testing.T, l Log[int64]) (all []int64) {
	for rows, err := range l.Parts(t.Context()) {
		all = append(all, testkit.Must(rows, err)(t)...)
	}
	return all
}

func TestAnArchiveThatGrowsSlowlyKeepsFewParts(t *testing.T) {
	const step, total = 10, 40_000
	l, s := newCountingLog(map[string][]byte{})
	for first := int64(0); first < total; first += step {
		testkit.Check(t, l.Put(t.Context(), first, counting(first, first+step)))
		testkit.AtMost(t, "the number of parts", len(s.objects), int(first/PartRows)+8)
	}
	testkit.Equal(t, readWhole(t, l), counting(0, total))
}

func TestAnArchiveThatWasNeverCompactedCatchesUp(t *testing.T) {
	const step, old, total = 16, 56_000, 56_160
	l, s := newCountingLog(map[string][]byte{})
	for first := int64(0); first < old; first += step {
		testkit.Check(t, l.write(t.Context(), first, counting(first, first+step)))
	}
	for first := int64(old); first < total; first += step {
		testkit.Check(t, l.Put(t.Context(), first, counting(first, first+step)))
	}
	testkit.AtMost(t, "the number of parts", len(s.objects), 10)
	testkit.Equal(t, readWhole(t, l), counting(0, total))
}

func TestCompactionLosesNothingInACrash(t *testing.T) {
	testkit.Property(t, func(r *rapid.T) {
		l, s := newCountingLog(map[string][]byte{})
		var stored int64
		for range 20 {
			// A writer that recovers from an older snapshot stores some rows again.
			first := rapid.Int64Range(max(stored-20, 0), stored).Draw(r, "first")
			end := first + rapid.Int64Range(1, 30).Draw(r, "rows")
			requests := rapid.IntRange(0, 12).Draw(r, "requests before the crash")
			s.before = func() error {
				requests--
				if requests < 0 {
					return errors.New("crashed")
				}
				return nil
			}
			if l.Put(t.Context(), first, counting(first, end)) == nil {
				stored = max(stored, end)
			}
		}
		s.before = func() error { return nil }
		rows := readWhole(t, l)
		testkit.AtLeast(t, "the number of rows", int64(len(rows)), stored)
		testkit.Equal(t, rows, counting(0, int64(len(rows))))
	})
}

func TestAReaderGoesOnWhenItsPartsAreJoined(t *testing.T) {
	objects := map[string][]byte{}
	writer, _ := newCountingLog(objects)
	reader, readerStore := newCountingLog(objects)
	for first := range int64(3) {
		testkit.Check(t, writer.Put(t.Context(), first, counting(first, first+1)))
	}
	requests := 0
	readerStore.before = func() error {
		requests++
		if requests != 2 {
			return nil
		}
		return writer.Put(t.Context(), 3, counting(3, 4))
	}
	testkit.Equal(t, readWhole(t, reader), counting(0, 4))
	testkit.Equal(t, len(objects), 1)
}

func TestALostPartIsNamed(t *testing.T) {
	l, _ := newCountingLog(map[string][]byte{})
	testkit.Check(t, l.Put(t.Context(), 0, counting(0, 5)))
	testkit.Check(t, l.Put(t.Context(), 7, counting(7, 9)))
	var failure error
	for _, err := range l.Parts(t.Context()) {
		failure = err
	}
	testkit.Fails(t, failure, "rows lacks the part with row 5")
}

func TestTruncateKeepsWhatItTakesOut(t *testing.T) {
	l, _ := newCountingLog(map[string][]byte{})
	testkit.Check(t, l.Put(t.Context(), 0, counting(0, 5)))
	testkit.Check(t, l.Put(t.Context(), 5, counting(5, 9)))
	testkit.Check(t, l.Truncate(t.Context(), 3, "removed"))
	testkit.Equal(t, readWhole(t, l), counting(0, 3))
	l.Folder = "removed"
	var removed []int64
	for rows, err := range l.From(t.Context(), 3) {
		removed = append(removed, testkit.Must(rows, err)(t)...)
	}
	testkit.Equal(t, removed, counting(3, 9))
}
