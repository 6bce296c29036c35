package store_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/store"
)

func keepsTheContract(t *testing.T, s store.Store) {
	ctx := t.Context()
	if _, err := s.Get(ctx, "a/missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing object gave %v", err)
	}
	Equal(t, Must(s.List(ctx, "a"))(t), nil)
	for _, key := range []string{"a/b/2", "a/1", "ab/3", "a/b=2F.H1/4", "a/1"} {
		Check(t, s.Put(ctx, key, []byte("old "+key)))
	}
	Check(t, s.Put(ctx, "a/1", []byte("new")))
	Equal(t, string(Must(s.Get(ctx, "a/1"))(t)), "new")
	Equal(t, Must(s.List(ctx, "a"))(t), []string{"a/1", "a/b/2", "a/b=2F.H1/4"})
	Check(t, errors.Join(s.Delete(ctx, "a/b/2"), s.Delete(ctx, "a/b/2")))
	Equal(t, Must(s.List(ctx, "a/b"))(t), nil)
	Fails(t, s.Put(ctx, "a/../../escaped", nil), "invalid")

	Check(t, store.PutSealed(ctx, s, "sealed", &[]float64{1, 2}))
	Equal(t, Must(store.GetSealed[[]float64](ctx, s, "sealed"))(t), []float64{1, 2})
	for at, message := range map[int]string{0: "has format 3", 12: "is corrupt"} {
		data := Must(s.Get(ctx, "sealed"))(t)
		data[at]++
		Check(t, s.Put(ctx, "changed", data))
		_, err := store.GetSealed[[]float64](ctx, s, "changed")
		Fails(t, err, message)
	}
}

func TestDirectory(t *testing.T) { keepsTheContract(t, store.Directory(t.TempDir()+"/new")) }

func TestS3(t *testing.T) {
	settings := store.S3Settings{S3Endpoint: servers.StartS3(t, "bucket")}
	for _, location := range []string{"s3://bucket", "s3://bucket/some/prefix/"} {
		keepsTheContract(t, Must(store.Open(t.Context(), location, settings))(t))
	}
	_, err := store.Open(t.Context(), "s3://other", settings)
	Fails(t, err, "no such bucket")
}
