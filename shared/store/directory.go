package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Directory is a Store in a folder of the file system.
type Directory string

// PartialSuffix ends the name of a file that is still being written, or whose writer was killed.
const PartialSuffix = ".partial"

func (d Directory) path(key string) (string, error) {
	local, err := filepath.Localize(key)
	if err != nil {
		return "", fmt.Errorf("key %q: %w", key, err)
	}
	return filepath.Join(string(d), local), nil
}

// Put implements Store.
func (d Directory) Put(_ context.Context, key string, data []byte) error {
	return d.Write(key, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write is Put for an object that is produced in pieces.
func (d Directory) Write(key string, produce func(io.Writer) error) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.Create(path + "." + rand.Text()[:8] + PartialSuffix)
	if err != nil {
		return err
	}
	w := &syncer{file: file}
	w.syncing.SetLimit(1)
	if err = produce(w); err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, w.syncing.Wait())
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return syncFolder(filepath.Dir(path))
}

// syncer has the disk take a long file while it is still being produced, so that little is left for the last sync.
type syncer struct {
	file     *os.File
	unsynced int
	syncing  errgroup.Group
}

func (s *syncer) Write(data []byte) (int, error) {
	const stretch = 8 << 20
	n, err := s.file.Write(data)
	if s.unsynced += n; s.unsynced >= stretch && s.syncing.TryGo(s.file.Sync) {
		s.unsynced = 0
	}
	return n, err
}

// makeFolder is os.MkdirAll, made durable.
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Get implements Store.
func (d Directory) Get(_ context.Context, key string) ([]byte, error) {
	path, err := d.path(key)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// List implements Store.
func (d Directory) List(_ context.Context, folder string) ([]string, error) {
	var keys []string
	err := fs.WalkDir(os.DirFS(string(d)), folder, func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(key, PartialSuffix) {
			keys = append(keys, key)
		}
		return UnlessMissing(err)
	})
	slices.Sort(keys)
	return keys, err
}

// Delete implements Store.
func (d Directory) Delete(_ context.Context, key string) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	return UnlessMissing(os.Remove(path))
}

// UnlessMissing drops an error that says only that an object is not there.
func UnlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
