package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// LockFile is the file that Lock makes in a folder.
const LockFile = "lock"

// Lock keeps the folder for this process.
func (d Directory) Lock() (unlock func(), err error) {
	folder := string(d)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(folder, LockFile))
	locked, err := file.TryLock()
	if !locked {
		return nil, errors.Join(fmt.Errorf("another barcast is using %s", folder), err)
	}
	return func() { _ = file.Close() }, nil // The end of the process unlocks it too.
}
