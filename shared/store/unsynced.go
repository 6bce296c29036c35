package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// Unsynced is a Directory whose writes do not wait for the disk. Its objects outlive the process, but a power cut may
// lose or damage any of them, so it is only for what can be made again.
type Unsynced struct{ Directory }

// Put implements Store.
func (u Unsynced) Put(_ context.Context, key string, data []byte) error {
	return u.put(key, data, os.Rename)
}

// PutIf implements Store.
func (u Unsynced) PutIf(ctx context.Context, key string, data []byte, was Version) (Version, error) {
	if err := u.put(key, data, u.renameIf(ctx, key, was)); err != nil {
		return Absent, err
	}
	return hashOf(data), nil
}

// Sync returns once all that has been written is on the disk.
func (u Unsynced) Sync() error {
	var group errgroup.Group
	group.SetLimit(mostInFlight)
	err := filepath.WalkDir(string(u.Directory), func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			group.Go(func() error { return syncPath(path) })
		}
		return err
	})
	return errors.Join(err, group.Wait())
}

func (u Unsynced) put(key string, data []byte, rename func(from, to string) error) error {
	path, err := u.path(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return writeWhole(path, func(file *os.File) error { return whole(data)(file) }, rename)
}
