package store_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func keepsTheContract(t *testing.T, s store.Store) {
	t.Run("objects", func(t *testing.T) { keepsObjects(t, s) })
	t.Run("conditions", func(t *testing.T) { refusesStaleWrites(t, s) })
	t.Run("races", func(t *testing.T) { losesNoUpdate(t, s) })
}

func keepsObjects(t *testing.T, s store.Store) {
	ctx := t.Context()
	if _, err := s.Get(ctx, "a/missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing object gave %v", err)
	}
	Equal(t, Must(s.List(ctx, "a"))(t), nil)
	for _, key := range []string{"a/b/2", "a/1", "ab/3", "a/b=2F.H1/4", "a/b-c/5", "a/1"} {
		Check(t, s.Put(ctx, key, []byte("old "+key)))
	}
	Check(t, s.Put(ctx, "a/1", []byte("new")))
	Equal(t, string(Must(s.Get(ctx, "a/1"))(t)), "new")
	Equal(t, Must(s.List(ctx, "a"))(t), []string{"a/1", "a/b-c/5", "a/b/2", "a/b=2F.H1/4"})
	Check(t, s.Delete(ctx, "a/b/2"))
	Check(t, s.Delete(ctx, "a/b/2"))
	Equal(t, Must(s.List(ctx, "a/b"))(t), nil)
	Equal(t, Must(s.List(ctx, "a"))(t), []string{"a/1", "a/b-c/5", "a/b=2F.H1/4"})
	Fails(t, s.Put(ctx, "a/../../escaped", nil), "invalid")
}

func refusesStaleWrites(t *testing.T, s store.Store) {
	const key = "series/manifest"
	ctx := t.Context()
	first := Must(s.PutIf(ctx, key, []byte("first"), store.Absent))(t)
	second := Must(s.PutIf(ctx, key, []byte("second"), first))(t)
	for _, stale := range []store.Version{store.Absent, first} {
		if _, err := s.PutIf(ctx, key, []byte("stale"), stale); !errors.Is(err, store.ErrChanged) {
			t.Errorf("a write at version %q gave %v", stale, err)
		}
	}
	data, version, err := s.GetVersion(ctx, key)
	Check(t, err)
	Equal(t, string(data), "second")
	Equal(t, version, second)
	Equal(t, Must(s.List(ctx, "series"))(t), []string{key})
}

// losesNoUpdate has writers race to append lines to one object.
func losesNoUpdate(t *testing.T, s store.Store) {
	const key, writers, lines = "race/lines", 4, 5
	ctx := t.Context()
	Check(t, s.Put(ctx, key, []byte("start")))
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for line := 0; line < lines; {
				data, version, err := s.GetVersion(ctx, key)
				if err != nil {
					return err
				}
				_, err = s.PutIf(ctx, key, fmt.Appendln(data, writer, line), version)
				if errors.Is(err, store.ErrChanged) {
					continue
				}
				if err != nil {
					return err
				}
				line++
			}
			return nil
		})
	}
	Check(t, group.Wait())
	Equal(t, strings.Count(string(Must(s.Get(ctx, key))(t)), "\n"), writers*lines)
}

func TestDirectory(t *testing.T) { keepsTheContract(t, store.Directory(t.TempDir()+"/new")) }

func TestUnsynced(t *testing.T) {
	keepsTheContract(t, store.Unsynced{Directory: store.Directory(t.TempDir() + "/new")})
}

func testS3(t *testing.T, endpoint string) {
	s3 := settings.S3Settings{S3Endpoint: endpoint}
	for _, location := range []string{"s3://bucket", "s3://bucket/some/prefix/"} {
		keepsTheContract(t, Must(store.Open(t.Context(), location, s3))(t))
	}
	_, err := store.Open(t.Context(), "s3://other", s3)
	Fails(t, err, "no such bucket")
}

func TestMinIO(t *testing.T) { testS3(t, servers.StartS3(t, "bucket")) }

func TestSeaweedFS(t *testing.T) { testS3(t, servers.StartSeaweedFS(t, "bucket")) }

func TestSealedObjectsShowDamageAndLaterFormats(t *testing.T) {
	sealed := Must(store.Seal(&[]float64{1, 2}))(t)
	Equal(t, Must(store.Unseal[[]float64]("sealed", sealed))(t), []float64{1, 2})
	for at, message := range map[int]string{0: "has format 3", 12: "is corrupt"} {
		changed := append([]byte{}, sealed...)
		changed[at]++
		_, err := store.Unseal[[]float64]("changed", changed)
		Fails(t, err, message)
	}
}

func TestThoseWhoRaceToNameAStoreAgree(t *testing.T) {
	s := store.Directory(t.TempDir())
	Equal(t, Must(store.Identity(t.Context(), s))(t), "")
	ids := make([]string, 8)
	var group errgroup.Group
	for i := range ids {
		group.Go(func() (err error) {
			ids[i], err = store.EnsureIdentity(t.Context(), s)
			return err
		})
	}
	Check(t, group.Wait())
	AtLeast(t, "the length of the id", len(ids[0]), 16)
	for _, id := range ids {
		Equal(t, id, ids[0])
	}
}
