package client

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/barcast/barcast/shared/store"
)

// A run with no network can be made again from its files in moments, so its bus and its store do not wait for the
// disk. What they hold is whole for as long as the machine stays up. So the workspace notes the machine's boot before
// it writes any of that, and throws it away after another. The results themselves are always synced.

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

// chooseSyncing drops what a power cut may have damaged, and decides whether this run waits for the disk.
func (w *workspace) chooseSyncing(ctx context.Context, costly bool) error {
	state := store.Directory(w.state)
	trusted, err := isTrusted(ctx, state)
	if err != nil {
		return err
	}
	if !trusted {
		if err := errors.Join(w.clear(), state.Delete(ctx, bootName)); err != nil {
			return err
		}
	}
	boot := currentBoot()
	w.unsynced = !costly && len(boot) > 0
	if !w.unsynced {
		return nil
	}
	return state.Put(ctx, bootName, boot)
}
