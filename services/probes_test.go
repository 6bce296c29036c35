package services

import (
	"context"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
)

// billedStore counts the requests that read it.
type billedStore struct {
	store.Store
	requests int
}

func (b *billedStore) Get(ctx context.Context, key string) ([]byte, error) {
	b.requests++
	return b.Store.Get(ctx, key)
}

func (b *billedStore) List(ctx context.Context, folder string) ([]string, error) {
	b.requests++
	return b.Store.List(ctx, folder)
}

func TestReadinessAsksTheStoreOnlyUntilItAnswers(t *testing.T) {
	t.Parallel()
	b := Must(bus.Embed(t.Context(), t.TempDir(), ""))(t)
	defer b.Close()
	right := store.Directory(t.TempDir())
	Check(t, b.AdoptStore(t.Context(), right))
	var p probes
	Fails(t, p.check(t.Context()), "not serving")

	billed := &billedStore{Store: store.Directory(t.TempDir())}
	p.serving.Store(&runner.Host{Bus: b, Store: billed})
	Fails(t, p.check(t.Context()), "this is not the installation's store")
	billed.Store = right
	for range 10 {
		Check(t, p.check(t.Context()))
	}
	Equal(t, billed.requests, 2)
}
