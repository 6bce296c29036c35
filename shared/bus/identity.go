package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/store"
)

// An installation is one bus and one store. The bus records its store's identity, so that a process that was given
// another store, perhaps only by being started in another directory, does no work with it.

// storeKey is where the table of statuses holds that record. No run's name can begin as it does.
const storeKey = "_installation.store"

// ErrWrongStore means that a store is not the one that the bus belongs with.
var ErrWrongStore = errors.New("this is not the installation's store")

func wrongStore(s store.Store, evidence string) error {
	const advice = "give the --store that the services have had, or see `barcast runs adopt-store --help` if it is lost"
	return fault.Permanent(fmt.Errorf("%v: %w: %s; %s", s, ErrWrongStore, evidence, advice))
}

// storeIdentity is empty if the bus is new, or was last used by a release that recorded none.
func (b *Bus) storeIdentity(ctx context.Context) (id string, err error) {
	record, revision, err := b.Statuses.Get(ctx, storeKey)
	if err != nil || revision == 0 {
		return "", err
	}
	err = json.Unmarshal(record.Detail, &id)
	return id, err
}

func storeRecord(id string) Status {
	detail, _ := json.Marshal(id) // A string always encodes.
	return Status{Key: storeKey, Done: true, Detail: detail}
}

// CheckStore refuses a store that is not the installation's. Where the bus has no record of its store, it refuses one
// that lacks what the bus knows to have been stored. It writes nothing.
func (b *Bus) CheckStore(ctx context.Context, s store.Store) error {
	want, err := b.storeIdentity(ctx)
	if err != nil {
		return err
	}
	if want == "" {
		doubt := b.checkStoreContents(ctx, s)
		// A service may have recorded its store, and begun to work, while the contents were checked.
		want, err = b.storeIdentity(ctx)
		if err != nil {
			return err
		}
		if want == "" {
			return doubt
		}
	}
	got, err := store.Identity(ctx, s)
	switch {
	case err != nil:
		return err
	case got == "":
		return wrongStore(s, "it has no identity.json")
	case got != want:
		return wrongStore(s, fmt.Sprintf("its identity is %s, not %s", got, want))
	}
	return nil
}

// AdoptStore is CheckStore that also records a store that passes, if the bus has no record yet. The first one wins.
func (b *Bus) AdoptStore(ctx context.Context, s store.Store) error {
	if err := b.CheckStore(ctx, s); err != nil {
		return err
	}
	recorded, err := b.storeIdentity(ctx)
	if err != nil {
		return err
	}
	if recorded == "" {
		id, err := store.EnsureIdentity(ctx, s)
		if err != nil {
			return err
		}
		failure := b.Statuses.Replace(ctx, storeKey, 0, storeRecord(id))
		recorded, err = b.storeIdentity(ctx)
		if recorded == "" {
			return errors.Join(failure, err)
		}
	}
	return b.CheckStore(ctx, s)
}

// ReplaceStore makes a store the installation's, whatever it holds.
func (b *Bus) ReplaceStore(ctx context.Context, s store.Store) error {
	id, err := store.EnsureIdentity(ctx, s)
	if err != nil {
		return err
	}
	return b.Statuses.Put(ctx, storeKey, storeRecord(id))
}

func (b *Bus) checkStoreContents(ctx context.Context, s store.Store) error {
	statuses, err := b.stream(ctx, b.Statuses.topic(">"))
	if err != nil {
		return err
	}
	// With no record of a store, any status is from the work of an earlier release, which began with ingesting bars.
	if statuses.CachedInfo().State.LastSeq > 0 {
		if err := needFolder(ctx, s, "history"); err != nil {
			return err
		}
	}
	for change, err := range b.Runs.Changes(ctx, "*", false) {
		if err != nil {
			return err
		}
		if run := change.Value; change.Err == nil && !change.Deleted && !run.Cancelled && !run.Trains {
			if err := b.checkRunIsStored(ctx, s, run); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRunIsStored knows that bars are purged from a run's stream only once the store has a snapshot of that run.
func (b *Bus) checkRunIsStored(ctx context.Context, s store.Store, run Run) error {
	for _, history := range run.Series {
		if err := needFolder(ctx, s, path.Join("history", history.Key())); err != nil {
			return err
		}
	}
	bars, err := b.stream(ctx, run.Account(Bars))
	if IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if state := bars.CachedInfo().State; state.Msgs == state.LastSeq {
		return nil
	}
	return needFolder(ctx, s, run.Folder())
}

func needFolder(ctx context.Context, s store.Store, folder string) error {
	keys, err := s.List(ctx, folder)
	if err != nil || len(keys) > 0 {
		return err
	}
	return wrongStore(s, "it has nothing under "+folder)
}
