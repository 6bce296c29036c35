package archive

import (
	"context"
	"path"

	"github.com/barcast/barcast/shared/store"
)

// Apart is a view of a store in which each series has a manifest of its own, under a name. So the same series can be
// stored as it was read in several ways. Its parts lie with all others, and a History from the view reads them from
// the store itself.
func Apart(s store.Store, name string) store.Store { return apart{s, name} }

type apart struct {
	store.Store
	name string
}

func (a apart) own(key string) string {
	if path.Base(key) != manifestName {
		return key
	}
	return path.Join(path.Dir(key), a.name+"-"+manifestName)
}

func (a apart) Get(ctx context.Context, key string) ([]byte, error) {
	return a.Store.Get(ctx, a.own(key))
}

func (a apart) GetVersion(ctx context.Context, key string) ([]byte, store.Version, error) {
	return a.Store.GetVersion(ctx, a.own(key))
}

func (a apart) PutIf(ctx context.Context, key string, data []byte, was store.Version) (store.Version, error) {
	return a.Store.PutIf(ctx, a.own(key), data, was)
}
