package client

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
)

// A run in this process can be made again from its files, so its bus and its store do not wait for the disk. What they
// hold is whole for as long as the machine stays up. So the workspace notes the machine's boot before it writes any of
// that, and throws it away after another. Only the trainings, which are costly, and the results are always synced.

const (
	bootName = "boot"
	// bootSource changes at each start of Linux. Elsewhere there is no such file, and everything is synced.
	bootSource = "/proc/sys/kernel/random/boot_id"
)

func currentBoot() []byte {
	boot, _ := os.ReadFile(bootSource)
	return boot
}

// isTrusted reports whether the bus and the store that lie in a state folder can be believed.
func isTrusted(ctx context.Context, state store.Directory) (bool, error) {
	noted, err := state.Get(ctx, bootName)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return bytes.Equal(noted, currentBoot()), err
}

// stopSyncing drops what a power cut may have damaged, and lets this run go on without waiting for the disk.
func (w *workspace) stopSyncing(ctx context.Context) error {
	state := store.Directory(w.state)
	trusted, err := isTrusted(ctx, state)
	if err != nil {
		return err
	}
	if !trusted {
		if err := w.keepOnlyTrainings(ctx); err != nil {
			return err
		}
	}
	boot := currentBoot()
	w.unsynced = len(boot) > 0
	if !w.unsynced {
		return state.Delete(ctx, bootName)
	}
	return state.Put(ctx, bootName, boot)
}

// syncState puts a finished run's state on the disk, so that a longer run can go on from it after any boot.
func (w *workspace) syncState(ctx context.Context) error {
	if !w.unsynced {
		return nil
	}
	state := store.Directory(w.state)
	if err := (store.Unsynced{Directory: state}).Sync(); err != nil {
		return err
	}
	return state.Delete(ctx, bootName)
}

// isOfTraining reports whether a key of the store names a training's result or its progress.
func isOfTraining(key string) bool {
	anyJob := runner.JobFolder(bus.Run{Name: "*"})
	for _, pattern := range []string{checkpoint.Folder("*") + "/*", agent.Key("*"), anyJob + "/*"} {
		if matches, _ := path.Match(pattern, key); matches { // The patterns are valid.
			return true
		}
	}
	return false
}

// A privateStore waits for the disk only with the trainings.
type privateStore struct{ store.Unsynced }

// Put implements store.Store.
func (s privateStore) Put(ctx context.Context, key string, data []byte) error {
	if isOfTraining(key) {
		return s.Directory.Put(ctx, key, data)
	}
	return s.Unsynced.Put(ctx, key, data)
}

// Delete implements store.Store, but keeps a training's note that one of its stages is done. A trainer drops those
// once the bus says that the whole training is, and this bus may be lost.
func (s privateStore) Delete(ctx context.Context, key string) error {
	if isOfTraining(key) && strings.HasSuffix(key, ".done") {
		return nil
	}
	return s.Unsynced.Delete(ctx, key)
}
