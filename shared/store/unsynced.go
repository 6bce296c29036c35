package store

import (
	"context"
	"os"
	"path/filepath"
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
