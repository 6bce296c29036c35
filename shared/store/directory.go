package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// Directory is a Store in a folder of the file system.
type Directory string

var openFiles = semaphore.NewWeighted(mostInFlight)

// PartialSuffix ends the name of a file that is still being written, or whose writer was killed.
const PartialSuffix = ".partial"

// String names the store in messages. It gives the whole path, since a wrong working directory is a common mistake.
func (d Directory) String() string {
	path, err := filepath.Abs(string(d))
	if err != nil {
		return string(d)
	}
	return path
}

func (d Directory) path(key string) (string, error) {
	local, err := filepath.Localize(key)
	if err != nil {
		return "", fmt.Errorf("key %q: %w", key, err)
	}
	return filepath.Join(string(d), local), nil
}

// Put implements Store.
func (d Directory) Put(ctx context.Context, key string, data []byte) error {
	if err := openFiles.Acquire(ctx, 1); err != nil {
		return err
	}
	defer openFiles.Release(1)
	return d.Write(key, whole(data))
}

func whole(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Write is Put for an object that is produced in pieces.
func (d Directory) Write(key string, produce func(io.Writer) error) error {
	return d.write(key, produce, os.Rename)
}

// write makes the file of a key durably, and has rename give it its name.
func (d Directory) write(key string, produce func(io.Writer) error, rename func(from, to string) error) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	synced := func(file *os.File) error { return fill(file, produce) }
	if err := writeWhole(path, synced, rename); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// writeWhole fills a file under a temporary name, and then has rename give it its own.
func writeWhole(path string, fill func(*os.File) error, rename func(from, to string) error) error {
	file, err := os.Create(path + "." + rand.Text()[:8] + PartialSuffix)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := rename(file.Name(), path); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// fill returns once all that was produced is on the disk.
func fill(file *os.File, produce func(io.Writer) error) error {
	w := &syncer{file: file}
	w.syncing.SetLimit(1)
	if err := produce(w); err != nil {
		return errors.Join(err, w.syncing.Wait())
	}
	return errors.Join(file.Sync(), w.syncing.Wait())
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
	s.unsynced += n
	if s.unsynced < stretch {
		return n, err
	}
	started := s.syncing.TryGo(s.file.Sync)
	if started {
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
	return syncPath(path)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Get implements Store.
func (d Directory) Get(ctx context.Context, key string) ([]byte, error) {
	if err := openFiles.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer openFiles.Release(1)
	path, err := d.path(key)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// List implements Store.
func (d Directory) List(ctx context.Context, folder string) ([]string, error) {
	if err := openFiles.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer openFiles.Release(1)
	var keys []string
	err := fs.WalkDir(os.DirFS(string(d)), folder, func(key string, entry fs.DirEntry, err error) error {
		if err != nil {
			return UnlessMissing(err)
		}
		if !entry.IsDir() && !strings.HasSuffix(key, PartialSuffix) && entry.Name() != lockName {
			keys = append(keys, key)
		}
		return nil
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

// GetVersion implements Store. A version is the hash of the content.
func (d Directory) GetVersion(ctx context.Context, key string) ([]byte, Version, error) {
	data, err := d.Get(ctx, key)
	if err != nil {
		return nil, Absent, err
	}
	return data, hashOf(data), nil
}

func hashOf(data []byte) Version { return Version(fmt.Sprintf("%x", sha256.Sum256(data))) }

// lockName is a file in each folder that PutIf has written to. It is no object.
const lockName = ".lock"

// PutIf implements Store.
func (d Directory) PutIf(ctx context.Context, key string, data []byte, was Version) (Version, error) {
	if err := d.write(key, whole(data), d.renameIf(ctx, key, was)); err != nil {
		return Absent, err
	}
	return hashOf(data), nil
}

// renameIf replaces a key's file only if that is still at a version. It locks the folder while it compares and renames.
func (d Directory) renameIf(ctx context.Context, key string, was Version) func(from, to string) error {
	return func(from, to string) error {
		lock := flock.New(filepath.Join(filepath.Dir(to), lockName), flock.SetPermissions(0o666))
		defer lock.Close()
		if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
			return err
		}
		_, version, err := d.GetVersion(ctx, key)
		if UnlessMissing(err) != nil {
			return err
		}
		if version != was {
			return fmt.Errorf("%s: %w", to, ErrChanged)
		}
		return os.Rename(from, to)
	}
}
